package access

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host"
)

var (
	shop     = config.Caller{App: "web", Project: "shop"}
	stranger = config.Caller{App: "web", Project: "other"}
	forShop  = &config.Allow{Projects: []string{"shop"}}
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func login(t *testing.T, url, user string) config.Repository {
	return config.Repository{
		URL: url, Username: user, PasswordFile: write(t, t.TempDir(), "password", "\ufeffhunter2\r\n"), Allow: forShop,
	}
}

func clientFor(caller config.Caller, repositories ...config.Repository) *Client {
	return NewBroker().For(&config.Operator{Repositories: repositories}, caller)
}

func routeTo(t *testing.T, c *Client, url string) *Route {
	t.Helper()
	route, err := c.Route(url, host.Access{})
	if err != nil {
		t.Fatal(err)
	}
	return route
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}

func TestLongestPrefixOnPathBoundaries(t *testing.T) {
	c := clientFor(shop, login(t, "https://h.example/acme", "acme"), login(t, "https://h.example/acme/deep/", "deep"),
		login(t, "ssh://h.example/acme/repo.git", "ssh"), login(t, "oci://docker.io/acme", "hub"))
	for url, want := range map[string]string{
		"https://h.example/acme":                   "acme",
		"https://H.example.:443/acme/index.yaml":   "acme",
		"https://h.example/acme.git":               "acme",
		"https://h.example/acme/deep/x":            "deep",
		"https://h.example/acme/deeper":            "acme",
		"git@h.example:acme/repo":                  "ssh",
		"oci://index.docker.io/acme/web":           "hub",
		"https://own:pw@h.example/acme":            "own",
		"https://h.example/acme-other":             "",
		"https://h.example/acme.git/../other":      "",
		"https://h.example/acme/../other":          "",
		"https://h.example/acme/%2e%2e/other":      "",
		"https://h.example/acme/%252e%252e/other":  "",
		"https://h.example/acme/..;/other":         "",
		"https://h.example:8443/acme":              "",
		"http://h.example/acme":                    "",
		"oci://h.example/acme":                     "",
		"https://h.example.evil.example/acme":      "",
		"https://evil.example/h.example/acme":      "",
		"https://evil.example/?https://h.example/": "",
	} {
		route := routeTo(t, c, url)
		if route.Username != want || (route.Password == "hunter2") != (want != "" && want != "own") {
			t.Errorf("%s: logs in as %q, want %q", url, route.Username, want)
		}
	}
}

func TestAllowDecidesWhoGetsCredentials(t *testing.T) {
	entry := login(t, "https://h.example", "ci")
	granted := routeTo(t, clientFor(shop, entry), "https://h.example/x")
	for caller, advice := range map[config.Caller]string{
		stranger: "allow.projects", {Generator: true}: "allow.generator",
	} {
		route := routeTo(t, clientFor(caller, entry), "https://h.example/x")
		if route.Password != "" || route.Identity == granted.Identity {
			t.Errorf("%+v has the credentials, or their identity", caller)
		}
		wantError(t, route.StatusError(401), advice)
		wantError(t, route.StatusError(404), advice)
	}
	wantError(t, granted.StatusError(401), "did not accept the credentials of repositories[0]")
	wantError(t, routeTo(t, clientFor(shop), "oci://r.example/a").StatusError(401),
		"url: oci://r.example, username, passwordFile")
}

func TestRepositoryCannotWeakenTheOperatorsConnection(t *testing.T) {
	route, err := clientFor(shop, login(t, "oci://h.example", "ci")).Route("oci://h.example/x", host.Access{
		SkipTLSVerify: true, PlainHTTP: true, CA: []byte("theirs"),
	})
	if err != nil || route.Password == "" || route.SkipTLSVerify || route.PlainHTTP || route.CA != nil {
		t.Errorf("got %+v, %v", route, err)
	}
}

func TestAnonymousHostsCanBeLimited(t *testing.T) {
	op := &config.Operator{
		Network:      config.Network{Anonymous: []string{"*.public.example"}},
		Repositories: []config.Repository{login(t, "https://h.example/acme", "ci")},
	}
	c := NewBroker().For(op, shop)
	routeTo(t, c, "https://charts.public.example")
	routeTo(t, c, "https://h.example/acme/x")
	routeTo(t, NewBroker().For(op, config.Caller{Person: true}), "oci://h.example/other")
	_, err := c.Route("https://me:hunter2@h.example/other", host.Access{})
	wantError(t, err, "network.anonymous")
	_, err = NewBroker().For(op, stranger).Route("https://h.example/acme/x", host.Access{})
	wantError(t, err, "allow.projects")
}

func TestBadURLsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"file:///etc/hunter2":             "not supported",
		"ext::sh -c hunter2":              "not supported",
		"h.example/hunter2":               "not supported",
		"https://u:hunter2@h.example/%zz": "not valid",
		"ssh://-oProxyCommand=hunter2/x":  "no valid host",
		"https:///hunter2":                "no valid host",
		strings.Repeat("hunter2", 2000):   "longer than",
	} {
		_, err := clientFor(shop).Route(url, host.Access{})
		wantError(t, err, want)
	}
}

func TestMissingCredentialFileIsAnError(t *testing.T) {
	entry := config.Repository{
		URL: "https://h.example", Username: "ci", PasswordFile: filepath.Join(t.TempDir(), "absent"), Allow: forShop,
	}
	_, err := clientFor(shop, entry).Route("https://h.example", host.Access{})
	wantError(t, err, "cannot read the credentials of repositories[0]")
	_, err = NewBroker().Routes(entry)
	wantError(t, err, "absent")
}

func TestArgoCDSecrets(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"charts/url": "r.example/acme", "charts/enableOCI": "true", "charts/username": "oci", "charts/password": "p\n",
		"git/url": "git@g.example:acme", "git/sshPrivateKey": "key",
		"scoped/url": "https://g.example/billing", "scoped/project": "billing", "scoped/username": "billing",
		"..data/url": "https://g.example", "..data/username": "hidden", "README": "not a Secret",
	} {
		write(t, dir, name, text)
	}
	entry := config.Repository{ArgoCDSecretsDir: dir, Allow: &config.Allow{Projects: []string{"shop", "billing"}}}
	c := clientFor(shop, entry)
	if route := routeTo(t, c, "oci://r.example/acme/web"); route.Username != "oci" || route.Password != "p" {
		t.Errorf("registry: %+v", route.Credentials)
	}
	if route := routeTo(t, c, "ssh://git@g.example/acme/app.git"); string(route.SSHKey) != "key" {
		t.Errorf("git: %+v", route.Credentials)
	}
	for project, want := range map[string]string{"billing": "billing", "shop": "", "other": ""} {
		if got := routeTo(t, clientFor(config.Caller{Project: project}, entry), "https://g.example/billing").
			Username; got != want {
			t.Errorf("project %s logs in as %q", project, got)
		}
	}
	entry.URL = "oci://r.example/acme/web"
	if c := clientFor(shop, entry); routeTo(t, c, "oci://r.example/acme/db").logsIn() ||
		!routeTo(t, c, entry.URL).logsIn() {
		t.Error("url does not narrow the Secrets")
	}
}

func TestArgoCDSwitchesAndInheritedLogins(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"oci/url": "r.example", "oci/enableOCI": "True", "oci/insecureOCIForceHttp": "1", "oci/username": "oci",
		"odd/url": "odd.example", "odd/enableOCI": "yes", "odd/username": "odd",
		"all/url": "https://g.example", "all/username": "all",
		"team/url": "https://g.example/team", "team/username": "team",
		"theirs/url": "https://g.example/team/apps", "theirs/username": "theirs", "theirs/project": "billing",
		"web/url": "https://g.example/team/apps/web", "web/insecure": "T",
	} {
		write(t, dir, name, text)
	}
	c := clientFor(shop, config.Repository{ArgoCDSecretsDir: dir, Allow: forShop})
	if route := routeTo(t, c, "oci://r.example/web"); route.Username != "oci" || !route.PlainHTTP {
		t.Errorf("registry: %+v", route.Credentials)
	}
	wantError(t, routeTo(t, c, "oci://odd.example/web").StatusError(401), "enableOCI is neither true nor false")
	if route := routeTo(t, c, "https://g.example/team/apps/web.git"); route.Username != "team" || !route.SkipTLSVerify {
		t.Errorf("a Secret without a login: %+v", route.Credentials)
	}
}

func TestRefusalOutsideAnEntryNamesTheURLThatWouldCoverIt(t *testing.T) {
	entry, archive := login(t, "https://h.example/helm/charts", "ci"), "https://h.example/helm/files/web.tgz"
	route := routeTo(t, clientFor(shop, entry), archive)
	if route.logsIn() {
		t.Error("the login reaches past its entry")
	}
	wantError(t, route.StatusError(401), "lies outside repositories[0]")
	wantError(t, route.StatusError(401), "shorten that url to https://h.example/helm")
	wantError(t, routeTo(t, clientFor(stranger, entry), archive).StatusError(401), "add an entry")
}

func TestHelmLoginInAKeychain(t *testing.T) {
	dir := t.TempDir()
	helper := write(t, dir, "docker-credential-test", `#!/bin/sh
read -r server
case $server in
h.example | https://index.docker.io/v1/) echo '{"Username": "keychain", "Secret": "pw"}' ;;
*) echo "credentials not found in native keychain"; exit 1 ;;
esac
`)
	if err := os.Chmod(helper, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	write(t, dir, "config.json", registryConfig(map[string]string{"d.example": "docker"}))
	t.Setenv("HELM_REGISTRY_CONFIG", write(t, dir, "helm.json", `{"auths": {}, "credsStore": "test"}`))
	users := map[string]string{"h.example/web": "keychain", "acme/web": "keychain", "d.example/web": "docker"}
	for image, want := range users {
		if got := userFor(t, clientFor(config.Caller{Person: true}), image); got != want {
			t.Errorf("%s: logs in as %q, want %q", image, got, want)
		}
	}
}

func userFor(t *testing.T, c *Client, image string) string {
	t.Helper()
	ref, route, err := c.Image(image)
	if err != nil {
		t.Fatal(err)
	}
	authenticator, err := keychain{route}.Resolve(ref.Context())
	if err != nil {
		t.Fatal(err)
	}
	login, err := authenticator.Authorization()
	if err != nil {
		t.Fatal(err)
	}
	return login.Username
}

func registryConfig(users map[string]string) string {
	var auths []string
	for registry, user := range users {
		auths = append(auths,
			fmt.Sprintf(`%q: {"auth": %q}`, registry, base64.StdEncoding.EncodeToString([]byte(user+":pw"))))
	}
	return `{"auths": {` + strings.Join(auths, ",") + `}}`
}

func TestMountedRegistryConfig(t *testing.T) {
	file := write(t, t.TempDir(), ".dockerconfigjson", registryConfig(map[string]string{
		"https://index.docker.io/v1/": "hub", "r.example": "all", "r.example/team": "team",
	}))
	entry := config.Repository{RegistryConfigFile: file, Allow: forShop}
	for image, want := range map[string]string{
		"acme/web:1": "hub", "r.example/web:1": "all", "r.example/team/web:1": "team", "other.example/web": "",
	} {
		if got := userFor(t, clientFor(shop, entry), image); got != want {
			t.Errorf("%s: logs in as %q, want %q", image, got, want)
		}
		if got := userFor(t, clientFor(stranger, entry), image); got != "" {
			t.Errorf("%s: another project logs in as %q", image, got)
		}
	}
}

func TestOnlyAPersonHasTheirOwnLogins(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, dir, "docker/config.json",
		registryConfig(map[string]string{"d.example": "docker", "h.example": "docker"}))))
	t.Setenv("HELM_REGISTRY_CONFIG",
		write(t, dir, "registry.json", registryConfig(map[string]string{"h.example": "helm"})))
	t.Setenv("HELM_REPOSITORY_CONFIG",
		write(t, dir, "repositories.yaml", "repositories: [{name: a, url: 'https://c.example/a', username: a}, "+
			"{name: b, url: 'https://c.example/b', username: b}]"))
	for caller, want := range map[config.Caller]string{
		{Person: true}: "docker,helm,b,", shop: ",,,", {Generator: true}: ",,,",
	} {
		c := clientFor(caller)
		got := strings.Join([]string{
			userFor(t, c, "d.example/web"), userFor(t, c, "h.example/web"),
			routeTo(t, c, "https://c.example/b/index.yaml").Username, routeTo(t, c, "https://other.example/b").Username,
		}, ",")
		if got != want {
			t.Errorf("%+v logs in as %s, want %s", caller, got, want)
		}
	}
}
