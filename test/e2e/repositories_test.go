package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// privateServer is a Gitea that wants TLS and a login for everything: its chart repository, its
// OCI registry, and git over HTTPS and ssh.
type privateServer struct {
	*harness.Process
	dir, address, sshAddress, password string
	client                             *http.Client
}

const privateServerSettings = `RUN_USER = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[2]s
[server]
PROTOCOL = https
CERT_FILE = %[2]s/cert.pem
KEY_FILE = %[2]s/key.pem
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]s
ROOT_URL = https://127.0.0.1:%[3]s/
LOCAL_ROOT_URL = https://127.0.0.1:%[3]s/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_LISTEN_PORT = %[4]s
SSH_SERVER_HOST_KEYS = %[2]s/host-key
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[service]
REQUIRE_SIGNIN_VIEW = true
[repository]
ENABLE_PUSH_CREATE_USER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = warn
`

func startPrivateServer(t *testing.T) *privateServer {
	s := &privateServer{
		dir:        harness.TempDir(t),
		address:    harness.FreeAddress(t),
		sshAddress: harness.FreeAddress(t),
		password:   harness.PlantSecret(t),
	}
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"host-key", "user-key"} {
		s.run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	}
	harness.WriteFiles(t, s.dir, harness.Files{
		"app.ini": fmt.Sprintf(privateServerSettings, account.Username, s.dir, harness.Port(s.address),
			harness.Port(s.sshAddress)),
		"known_hosts": fmt.Sprintf("[127.0.0.1]:%s %s", harness.Port(s.sshAddress), s.read(t, "host-key.pub")),
		"password":    s.password + "\n",
	})
	gitea := func(args ...string) harness.Command {
		return harness.Command{
			Program: "gitea",
			Dir:     s.dir,
			Args:    append([]string{"--config", s.dir + "/app.ini"}, args...),
			Env:     []string{"USER=" + account.Username},
		}
	}
	harness.Run(t, gitea("cert", "--host", "127.0.0.1", "--ca", "--ecdsa-curve", "P256"))
	harness.Run(t, gitea("migrate"))
	harness.Run(t, gitea("admin", "user", "create", "--username", "acme", "--password", s.password,
		"--email", "acme@example.com", "--must-change-password=false"))
	s.Process = harness.Start(t, gitea("web"))
	s.WaitListening(t, s.address)
	s.WaitListening(t, s.sshAddress)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.read(t, "cert.pem")))
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	s.post(t, "/api/v1/user/keys", "application/json",
		fmt.Sprintf(`{"title": "test", "key": %q}`, s.read(t, "user-key.pub")))
	return s
}

func (s *privateServer) read(t *testing.T, name string) string {
	return harness.ReadFile(t, filepath.Join(s.dir, name))
}

func (s *privateServer) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return harness.Run(t, harness.Command{Program: program, Args: args, Dir: s.dir, Env: s.personalLogins()})
}

func (s *privateServer) personalLogins() []string {
	return []string{
		"HELM_CONFIG_HOME=" + s.dir + "/helm", "SSL_CERT_FILE=" + s.dir + "/cert.pem",
		"SOPS_AGE_KEY_FILE=" + s.dir + "/key.age",
	}
}

func (s *privateServer) post(t *testing.T, path, contentType, body string) {
	t.Helper()
	resp, err := s.client.Post("https://acme:"+s.password+"@"+s.address+path, contentType, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if err := resp.Body.Close(); err != nil || resp.StatusCode != http.StatusCreated {
		t.Fatalf("POST %s: %s, %v", path, resp.Status, err)
	}
}

// publish puts a chart in the repository and the registry with Helm itself, and values in git.
func (s *privateServer) publish(t *testing.T) {
	harness.WriteFiles(t, s.dir, harness.Files{
		"web/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.2.3}",
		"web/values.yaml": "from: chart",
		"web/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n" +
			"data:\n  found: {{ .Values.from }}-{{ .Chart.Version }}\n" +
			"  monitored: {{ .Capabilities.APIVersions.Has \"monitoring.coreos.com/v1\" | quote }}\n",
	})
	s.run(t, "helm", "package", "web")
	s.post(t, "/api/packages/acme/helm/api/charts", "application/octet-stream", s.read(t, "web-1.2.3.tgz"))
	s.run(t, "helm", "repo", "add", "mine", "https://"+s.address+"/api/packages/acme/helm", "--username", "acme",
		"--password", s.password, "--repository-cache", s.dir+"/index")
	s.run(t, "helm", "registry", "login", s.address, "--username", "acme", "--password", s.password)
	s.run(t, "helm", "push", "web-1.2.3.tgz", "oci://"+s.address+"/acme")
	repo := harness.NewRepo(t, harness.Files{
		"values.yaml":             "from: git",
		"base/kustomization.yaml": "configMapGenerator: [{name: base, literals: [found=base]}]",
	})
	repo.Git(t, "-c", "http.sslCAInfo="+s.dir+"/cert.pem", "push",
		"--quiet", "https://acme:"+s.password+"@"+s.address+"/acme/shared.git", "main")
}

func TestPrivateRepositories(t *testing.T) {
	t.Parallel()
	s := startPrivateServer(t)
	s.publish(t)
	s.run(t, "age-keygen", "-o", "key.age")
	harness.WriteFiles(t, s.dir, harness.Files{"plain.yaml": "from: sops"})
	encrypted := s.run(t, "sops", "encrypt",
		"--age", strings.TrimSpace(s.run(t, "age-keygen", "-y", "key.age")), "plain.yaml")
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		const text = "apiVersion: v1\n" +
			"entries:\n  web: [{name: web, version: 1.2.3, urls: ['oci://%s/acme/web:1.2.3']}]\n"
		_, _ = fmt.Fprintf(w, text, s.address)
	}))
	defer index.Close()
	fill := strings.NewReplacer("$INDEX", index.URL, "$HOST", s.address, "$SSH", s.sshAddress, "$DIR", s.dir).Replace
	config := harness.WriteFile(t, "config.yaml", fill(`
repositories:
- {url: "https://$HOST", caFile: $DIR/cert.pem, allow: {projects: ["*"]}}
- {url: "https://$HOST/api/packages/acme/helm", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/password, allow: {projects: [shop]}}
- {url: "https://$HOST/acme/shared", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/password, allow: {projects: [shop]}}
- {registryConfigFile: $DIR/helm/registry/config.json, caFile: $DIR/cert.pem, allow: {projects: [shop]}}
- {url: "oci://$HOST", caFile: $DIR/cert.pem, allow: {projects: [other]}}
- {url: "ssh://$SSH/acme", sshKeyFile: $DIR/user-key, knownHostsFile: $DIR/known_hosts, allow: {projects: [shop]}}
sops:
- {ageKeyFile: $DIR/key.age, allow: {projects: [shop]}}
`))
	const release, fromAcme = "releases: [{name: web, chart: ./web, ", "\nreleases: [{name: web, " +
		"chart: acme/web, version: "
	cache := harness.TempDir(t)
	generate := func(t *testing.T, dir string, env []string, args ...string) harness.Result {
		return harness.Try(t, harness.Command{
			Program: harness.Bowline(t),
			Env:     env,
			Args:    append([]string{"generate", dir, "--cache-dir", cache}, args...),
		})
	}
	var pinned []string
	for name, c := range map[string]struct {
		file, text, want string
		pinned, personal bool
	}{
		"chart repository": {
			"helmfile.yaml",
			`repositories: [{name: acme, url: "https://$HOST/api/packages/acme/helm"}]` + fromAcme + "1.2.3}]",
			"chart-1.2.3", true, true,
		},
		"OCI tag": {"helmfile.yaml", `releases: [{name: web, chart: "oci://$HOST/acme/web", version: 1.2.3}]`,
			"chart-1.2.3", true, true},
		"OCI range": {
			"helmfile.yaml", `repositories: [{name: acme, url: "$HOST/acme", oci: true}]` + fromAcme + "~1.2}]",
			"chart-1.2.3", false, true,
		},
		"index into OCI": {"helmfile.yaml", `repositories: [{name: acme, url: "$INDEX"}]` + fromAcme + "~1.2}]",
			"chart-1.2.3", false, true},
		"git over HTTPS": {
			"helmfile.yaml", release + `values: ["git::https://$HOST/acme/shared.git@values.yaml?ref=main"]}]`,
			"git-1.2.3", false, false,
		},
		"git over ssh": {
			"helmfile.yaml", release + `values: ["git::ssh://git@$SSH/acme/shared.git@values.yaml?ref=main"]}]`,
			"git-1.2.3", false, false,
		},
		"remote base": {"kustomization.yaml", `resources: ["https://$HOST/acme/shared.git//base?ref=main"]`,
			"base", false, false},
		"sops": {"helmfile.yaml", release + `secrets: [secrets.yaml]}]`, "sops-1.2.3", false, true},
	} {
		dir := harness.TempDir(t)
		harness.WriteFiles(t, dir, harness.Files{c.file: fill(c.text), "secrets.yaml": encrypted})
		harness.WriteFiles(t, dir+"/web", harness.ReadFiles(t, s.dir+"/web"))
		if c.pinned {
			pinned = append(pinned, dir)
		}
		t.Run(name, func(t *testing.T) {
			if got := generate(t, dir, nil, "--config", config,
				"--project", "shop"); !strings.Contains(got.Stdout, "found: "+c.want) {
				t.Errorf("the project with the credentials got %+v", got)
			}
			if c.personal {
				if got := generate(t, dir, s.personalLogins()); !strings.Contains(got.Stdout, "found: "+c.want) {
					t.Errorf("a person with their own logins got %+v", got)
				}
			}
			// It is in the cache by now, and the process has logins of its own.
			got := generate(t, dir, s.personalLogins(), "--config", config, "--project", "other")
			if got.ExitCode == 0 || got.Stdout != "" || !strings.Contains(got.Stderr, "allow.projects") {
				t.Errorf("another project got %+v", got)
			}
		})
	}

	for _, dir := range pinned {
		got := generate(t, dir, []string{"KUBE_API_VERSIONS=monitoring.coreos.com/v1"}, "--config", config,
			"--project", "shop")
		wantLines(t, got, 0, `monitored: "true"`)
	}
	for name, text := range harness.ReadFiles(t, cache) {
		if strings.Contains(text, "sops-1.2.3") || strings.Contains(text, s.password) {
			t.Errorf("the cache's %s holds a decrypted value or a password", name)
		}
	}

	t.Run("doctor", func(t *testing.T) {
		doctor := harness.Command{Program: harness.Bowline(t), Args: []string{"doctor", "--config",
			harness.WriteFile(t, "config.yaml", fill(`
repositories:
- {url: "https://$HOST/api/packages/acme/helm", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/password}
- {url: "https://$HOST/acme/shared", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/password}
- {url: "oci://$HOST/acme", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/password}
- {url: "oci://$HOST/acme", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/plain.yaml}
- {url: "https://$HOST/api/packages/acme/helm", caFile: $DIR/cert.pem, username: acme, passwordFile: $DIR/plain.yaml}
- {url: "https://$HOST/api/packages/acme/helm", username: acme, passwordFile: $DIR/password}
`))}}
		wantLines(t, harness.Try(t, doctor), 1, `ok .*\[0\].*a chart repository`, `ok .*\[1\].*a git repository`,
			`ok .*\[2\].*accepts the login`,
			`FAIL .*\[3\].*401.*did not accept`, `FAIL .*\[4\].*401.*did not accept`, `FAIL .*\[5\].*set caFile`)
	})

	s.Stop()
	for _, dir := range pinned {
		if got := generate(t, dir, nil, "--config", config,
			"--project", "shop"); !strings.Contains(got.Stdout, "found: chart-1.2.3") {
			t.Errorf("a pinned chart, with the server stopped: %+v", got)
		}
	}
}

func TestValsReferenceNeedsAGrantForItsPath(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"path": %q}`, r.URL.Path)
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	config := harness.WriteFile(t, "config.yaml",
		`grants: [{vals: ["httpjson://`+address+`/shop/*?insecure=true"], allow: {projects: [shop]}}]`)
	generate := func(path, project string) harness.Result {
		dir := harness.TempDir(t)
		harness.WriteFiles(t, dir, harness.Files{
			"helmfile.yaml": `releases: [{name: web, chart: ./web, values: [{found: "ref+httpjson://` +
				address + path + `?insecure=true#/path"}]}]`,
			"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
			"web/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n" +
				"data:\n  found: {{ .Values.found }}\n",
		})
		return bowlineIn(t, dir, "generate", "--config", config, "--project", project)
	}
	wantLines(t, generate("/shop/db", "shop"), 0, "found: /shop/db")
	wantLines(t, generate("/other/db", "shop"), 1, "grants.vals")
	wantLines(t, generate("/shop/db", "other"), 1, "grants.vals")
}

func TestValuesFromS3(t *testing.T) {
	t.Parallel()
	minio, dir := harness.StartMinIO(t), harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"tf/main.tf.json": `{"terraform": {"backend": {"s3": ` + minio.Backend("values.json") +
			`}}, "output": {"a": {"value": "from-s3"}}}`,
		"helmfile.yaml": `releases: [{name: web, chart: ./web, values: ["s3://` + minio.Bucket +
			`/values.json"]}]`,
		"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n" +
			"data:\n  found: {{ .Values.outputs.a.value }}\n",
	})
	// OpenTofu is the S3 client at hand, and its state does for a values file.
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		harness.Run(t, harness.Command{Program: "tofu", Args: args, Dir: dir + "/tf"})
	}
	config := harness.WriteFile(t, "config.yaml", fmt.Sprintf(
		`repositories: [{url: "s3://%s", endpoint: %q, username: %s, passwordFile: %q, allow: {projects: [shop]}}]`,
		minio.Bucket, minio.URL, minio.AccessKey, harness.WriteFile(t, "key", minio.SecretKey)))
	wantLines(t, harness.Try(t, harness.Command{
		Program: harness.Bowline(t),
		Env:     []string{"AWS_ENDPOINT_URL=" + minio.URL},
		Args:    []string{"generate", dir, "--config", config, "--project", "shop"},
	}), 0, "found: from-s3")
}
