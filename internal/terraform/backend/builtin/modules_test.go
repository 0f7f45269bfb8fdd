package builtin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

var person, shop = config.Caller{Person: true}, config.Caller{Project: "shop"}

// rootModule is a repository whose directory infra is a root module.
type rootModule struct {
	repo          string
	workspace     string
	backendConfig []string
}

func moduleWith(t *testing.T, kind, settings string) rootModule {
	if kind != "cloud" {
		kind = fmt.Sprintf("backend %q", kind)
	}
	code := "terraform {\n" + kind + " {\n" + settings + "\n}\n}\n"
	return rootModule{repo: writeFiles(t, map[string]string{"infra/main.tf": code})}
}

func (m rootModule) with(backendConfig ...string) rootModule {
	m.backendConfig = backendConfig
	return m
}

func (s source) wantModule(caller config.Caller, m rootModule, want string) {
	s.t.Helper()
	ref := outputs.Ref{Name: "m", Module: "infra", Workspace: m.workspace, BackendConfig: m.backendConfig}
	s.wantIn(sources.Scope{Caller: caller, Root: m.repo, Dir: m.repo}, ref, want)
}

// unrelatedSource is for a person whose module fits none of the operator's sources.
func unrelatedSource(t *testing.T) source { return newSource(t, "{backend: local}") }

// servePaths answers with a state whose one output is the path that was asked for.
func servePaths(t *testing.T) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"version": 4, "outputs": {"path": {"value": %q}}}`, r.URL.Path)
	}).URL
}

const noSource = "none of the operator's sources"

func TestAnEmptyWorkspacePrefixIsAPlaceOfItsOwn(t *testing.T) {
	t.Parallel()
	url := servePaths(t)
	s3 := func(more, settings string) source {
		return newSource(t, "{backend: s3, %s config: {endpoint: %q, use_path_style: true, region: r, "+
			"bucket: b, key: k, access_key: a, secret_key: s, %s}}", more, url, settings)
	}
	usual := moduleWith(t, "s3", "bucket = \"b\"\nkey = \"k\"")
	usual.workspace = "prod"
	empty := usual.with("workspace_key_prefix=")
	s3("", "").wantModule(shop, usual, `path="/b/env:/prod/k"`)
	s3("", "").wantModule(shop, empty, noSource)
	s3("", "workspace_key_prefix: null, assume_role: null").wantModule(shop, usual, `path="/b/env:/prod/k"`)
	s3("", "workspace_key_prefix: ").wantModule(shop, empty, `path="/b/prod/k"`)
	s3("", "workspace_key_prefix: ''").wantModule(shop, usual, noSource)
	s3("", "workspace_key_prefix: ''").wantModule(shop, empty, `path="/b/prod/k"`)
	s3("modules: {workspace_key_prefix: ['*']},", "").wantModule(shop, empty, `path="/b/prod/k"`)
}

func TestAModuleIsMatchedWithThePlaceThatASourceReallyReads(t *testing.T) {
	url := servePaths(t)
	t.Setenv("TF_HTTP_ADDRESS", url+"/variable")
	open := moduleWith(t, "http", "")
	byVariable := newSource(t, "{backend: http}")
	byVariable.wantModule(shop, open, `path="/variable"`)
	byVariable.wantModule(shop, open.with("address="+url+"/variable"), `path="/variable"`)
	byVariable.wantModule(shop, open.with("address="+url+"/other"), noSource)
	byFile := newSource(t, "{backend: http, configFiles: {address: %q}}", writeFile(t, url+"/file\n"))
	byFile.wantModule(shop, open.with("address="+url+"/file"), `path="/file"`)
	byFile.wantModule(shop, open.with("address="+url+"/variable"), noSource)

	t.Setenv("CONSUL_HTTP_ADDR", url)
	consul, module := newSource(t, "{backend: consul, config: {path: p}}"), moduleWith(t, "consul", `path = "p"`)
	consul.wantModule(shop, module, `path="/v1/kv/p"`)
	consul.wantModule(shop, module.with("address="+strings.TrimPrefix(url, "https://")), `path="/v1/kv/p"`)
	consul.wantModule(shop, module.with("address=other.test:8500"), noSource)

	newCluster(t).putSecret("tfstate-default-net", nil, "tfstate", state)
	t.Setenv("KUBE_NAMESPACE", "apps")
	cluster := newSource(t, "{backend: kubernetes, config: {secret_suffix: net}}")
	module = moduleWith(t, "kubernetes", `secret_suffix = "net"`)
	cluster.wantModule(shop, module, masked)
	cluster.wantModule(shop, module.with("namespace=apps"), masked)
	cluster.wantModule(shop, module.with("namespace=default"), noSource)
}

func TestOnlyAVariableThatIsUsedNeedsAValue(t *testing.T) {
	t.Parallel()
	url := servePaths(t)
	address := fmt.Sprintf("address = %q\n", url+"/a")
	operator, own := newSource(t, "{backend: http, config: {address: %q}}", url+"/a"), unrelatedSource(t)
	own.wantModule(person, moduleWith(t, "http", address+"lock_address = var.lock"), `path="/a"`)
	secret := moduleWith(t, "http", address+"headers = { Accept = \"*/*\", Token = var.token }")
	operator.wantModule(shop, secret, `path="/a"`)
	own.wantModule(person, secret, "headers.Token in infra/main.tf:4 is not a plain value")
	own.wantModule(person, secret.with(`headers={Token="t"}`), `path="/a"`)
	operator.wantModule(shop, moduleWith(t, "http", "address = local.address"), "address in infra/main.tf:3")

	s3 := newSource(t, "{backend: s3, config: {endpoint: %q, use_path_style: true, region: r, bucket: b, key: k, "+
		"access_key: a, secret_key: s}}", url)
	for endpoints, want := range map[string]string{
		fmt.Sprintf("{ s3 = %q, dynamodb = var.locks }", url): `path="/b/k"`,
		"{ s3 = var.server }": "endpoints.s3 in",
		"local.endpoints":     "endpoints in",
	} {
		s3.wantModule(shop, moduleWith(t, "s3", "bucket = \"b\"\nkey = \"k\"\nendpoints = "+endpoints), want)
	}
	own.wantModule(person, moduleWith(t, "local", "path = var.path"), "path in infra/main.tf:3")
	own.wantModule(person, moduleWith(t, "local", "workspace_dir = var.dir"), "no state yet")
}

func TestBackendConfigIsHCLForACollectionAndOtherwiseText(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		_, _ = fmt.Fprintf(w, `{"version": 4, "outputs": {"got": {"value": %q}}}`, r.Header.Get("Token")+password)
	}).URL
	own, module := unrelatedSource(t), moduleWith(t, "http", fmt.Sprintf("address = %q\nusername = \"u\"", url))
	for item, want := range map[string]string{
		`headers={Token = "a=b"}`:   `got="a=b"`,
		`headers= {"Token": "t"}`:   `got="t"`,
		`headers=null`:              `got=""`,
		`password={a = [1]}`:        `got="{a = [1]}"`,
		`headers={Token = "hunter2`: "headers in backendConfig is not a plain value",
		`headers=hunter2`:           "headers must be an object",
		`headers=["hunter2"]`:       "headers must be an object",
	} {
		own.wantModule(person, module.with(item), want)
	}
	s3 := moduleWith(t, "s3", "bucket = \"b\"\nkey = \"k\"")
	own.wantModule(person, s3.with("assume_role=arn"), "assume_role must be an object")
	own.wantModule(person, s3.with(`assume_role={role_arn = ["arn"]}`), "assume_role.role_arn must be a single value")
	own.wantModule(person, s3.with(`assume_role=[{role_arn = "a"}, {role_arn = "b"}]`), "assume_role in backendConfig")
}

func TestAFileInABlockIsRelativeToWhereTheBlockIs(t *testing.T) {
	c := newCluster(t)
	c.putSecret("tfstate-default-net", nil, "tfstate", state)
	module := moduleWith(t, "kubernetes", "secret_suffix = \"net\"\nnamespace = \"apps\"")
	if err := os.Rename(os.Getenv("KUBECONFIG"), filepath.Join(module.repo, "infra", "kubeconfig")); err != nil {
		t.Fatal(err)
	}
	unrelatedSource(t).wantModule(person, module.with("config_path=kubeconfig"), masked)
	unrelatedSource(t).wantModule(person, module.with(`config_paths=["absent", "./kubeconfig"]`), masked)
	// Each file that a test writes is in a directory of its own, all side by side.
	beside := filepath.Join("..", filepath.Base(module.repo), "infra", "kubeconfig")
	newSource(t, "{backend: kubernetes, config: {secret_suffix: net, namespace: apps, config_path: %q}}", beside).
		want("", masked)

	for _, c := range [][4]string{
		{"s3", "assume_role_with_web_identity.web_identity_token_file", "jwt", "/m/jwt"},
		{"s3", "shared_credentials_file", "~/.aws/ci", "~/.aws/ci"},
		{"azurerm", "client_secret_file_path", "../secret", "/secret"},
		{"consul", "ca_file", "/etc/ca.pem", "/etc/ca.pem"},
		{"gcs", "credentials", "key.json", "/m/key.json"},
		{"gcs", "credentials", `{"type": "t"}`, `{"type": "t"}`},
		{"gcs", "encryption_key", customerKey, customerKey},
		{"kubernetes", "exec.command", "./login", "/m/login"},
		{"kubernetes", "exec.command", "aws", "aws"},
		{"pg", "conn_str", "postgres://h/d?sslrootcert=ca.pem&a=b", "postgres://h/d?sslrootcert=%2Fm%2Fca.pem&a=b"},
		{"pg", "conn_str", "host=h sslkey='my key' sslrootcert=system", "host=h sslkey='/m/my key' sslrootcert=system"},
	} {
		kind, _ := backend.Lookup(c[0])
		if got := kind.InDir(backend.Settings{}.With(c[1], c[2]), "/m").Text(c[1]); got != c[3] {
			t.Errorf("%s of %s is %s, want %s", c[1], c[0], got, c[3])
		}
	}
}

func TestKubernetesProxyURL(t *testing.T) {
	secret, _ := json.Marshal(map[string]map[string][]byte{"data": {"tfstate": gzipped([]byte(state))}})
	direct := httptest.NewServer(http.NotFoundHandler())
	defer direct.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.RequestURI, direct.URL) {
			_, _ = w.Write(secret)
		}
	}))
	defer proxy.Close()
	const entry = "{backend: kubernetes, config: {secret_suffix: net, host: %q, proxy_url: %q}}"
	newSource(t, entry, direct.URL, "").want("", "no state yet")
	newSource(t, entry, direct.URL, proxy.URL).want("", masked)
	newSource(t, entry, direct.URL, "u:hunter2").want("", "proxy_url must look like")
	t.Setenv("KUBE_PROXY_URL", proxy.URL)
	newSource(t, entry, direct.URL, "").want("", masked)
}
