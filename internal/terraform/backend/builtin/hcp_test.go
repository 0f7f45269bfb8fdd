package builtin

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// hcpServer is Terraform Enterprise with the organization acme. Its workspace net-prod has typed
// outputs, old has untyped ones, empty has a state without any, and new has no state.
type hcpServer struct {
	// service is the name under which it announces the API.
	service string
	// unprocessed is how many lists of outputs are asked for before the state has been processed.
	// Until then the answer has the status whileProcessing, and no outputs.
	unprocessed     int32
	whileProcessing int

	host                      string
	lists, downloads, reveals atomic.Int32
}

func (h *hcpServer) start(t *testing.T) *hcpServer {
	archive := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another host")
		}
		serveState(w, r, &h.downloads)
	})
	const (
		big      = `{"id": "o-1", "attributes": {"name": "big", "detailed-type": "number", "value": 9007199254740993}}`
		password = `{"id": "o-2", "attributes": {"name": "password", "sensitive": true, "detailed-type": "string"`
	)
	lists := map[string]string{
		"net-prod": `{"data": [` + big + `], "links": {"next": "/page2"}}`,
		"old":      `{"data": [{"id": "o-3", "attributes": {"name": "big", "value": "untyped"}}]}`,
		"empty":    `{"data": []}`,
	}
	api := http.NewServeMux()
	answer := func(pattern string, text func(name string) string) {
		api.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if body := text(r.PathValue("name")); body != "" {
				_, _ = io.WriteString(w, body)
			} else {
				w.WriteHeader(http.StatusNotFound)
			}
		})
	}
	answer("/api/v2/organizations/acme/workspaces/{name}", func(name string) string {
		if lists[name] == "" && name != "new" {
			return ""
		}
		return fmt.Sprintf(`{"data": {"id": %q}}`, name)
	})
	answer("/api/v2/workspaces/{name}/current-state-version", func(name string) string {
		if lists[name] == "" {
			return ""
		}
		return fmt.Sprintf(`{"data": {"id": %q, "attributes": {"resources-processed": %t,
"hosted-state-download-url": %q}}}`,
			name, h.lists.Load() >= h.unprocessed, archive.URL+"/hunter2")
	})
	answer("/api/v2/workspaces/{name}/current-state-version-outputs", func(name string) string { return lists[name] })
	answer("/api/v2/state-versions/{name}/outputs", func(name string) string { return lists[name] })
	answer("/page2", func(string) string {
		return `{"data": [` + password + `, "value": null}}], "links": {"next": null}}`
	})
	answer("/api/v2/state-version-outputs/o-2", func(string) string {
		h.reveals.Add(1)
		return `{"data": ` + password + `, "value": "hunter2"}}}`
	})
	h.host = serve(t, func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case r.URL.Path == "/.well-known/terraform.json":
			_, _ = fmt.Fprintf(w, `{%q: "/api/v2/", "login.v1": {"client": "terraform-cli"}}`, h.service)
		case token != "token" && token != "outputs-only":
			w.WriteHeader(http.StatusUnauthorized)
		case token == "outputs-only" && strings.HasSuffix(r.URL.Path, "/current-state-version"):
			w.WriteHeader(http.StatusNotFound)
		case strings.HasSuffix(r.URL.Path, "/current-state-version-outputs") && h.lists.Add(1) <= h.unprocessed:
			w.WriteHeader(h.whileProcessing)
			_, _ = io.WriteString(w, `{"data": []}`)
		default:
			api.ServeHTTP(w, r)
		}
	}).Listener.Addr().String()
	return h
}

func startHCP(t *testing.T) *hcpServer { return (&hcpServer{service: "tfe.v2"}).start(t) }

func (h *hcpServer) source(t *testing.T, entry, settings string) source {
	t.Helper()
	return newSource(t, "{%s, config: {hostname: %q, organization: acme, %s}}", entry, h.host, settings)
}

func TestHCP(t *testing.T) {
	t.Parallel()
	h := startHCP(t)
	h.source(t, "backend: remote", "token: token, workspaces: {name: old}").
		want("", masked).want("", masked).want("other", "fixes the workspace")
	wantOneDownload(t, &h.downloads)
	h.source(t, "backend: remote", "token: outputs-only, workspaces: {prefix: net-}").
		want("prod", masked).want("", "no workspace is named")
	h.source(t, "backend: cloud", "token: token, workspaces: {tags: [net]}").
		want("net-prod", masked).want("old", masked).want("empty", "").
		want("new", "no state yet").want("absent", "no state yet")
	if h.reveals.Load() != 0 {
		t.Error("a sensitive value was fetched for nothing")
	}
	h.source(t, "backend: cloud, allowSensitive: true", "token: token, workspaces: {name: net-prod}").
		want("", masked+`"hunter2"`)
	h.source(t, "backend: cloud", "token: hunter2, workspaces: {name: old}").want("", "access denied")
}

func TestHCPJustAfterAnApply(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		unprocessed int32
		status      int
		token, want string
	}{
		"an empty list":                  {2, http.StatusOK, "token", masked},
		"processed just after the list":  {1, http.StatusOK, "token", masked},
		"a 503 for longer than a fault":  {3, http.StatusServiceUnavailable, "outputs-only", masked},
		"a token that cannot tell if so": {1, http.StatusOK, "outputs-only", "still being processed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := (&hcpServer{service: "tfe.v2", unprocessed: c.unprocessed, whileProcessing: c.status}).start(t)
			h.source(t, "backend: cloud", "token: "+c.token+", workspaces: {name: net-prod}").want("", c.want)
		})
	}
}

func TestHCPServiceDiscovery(t *testing.T) {
	t.Parallel()
	for _, service := range []string{"tfe.v2.1", "state.v2"} {
		h := (&hcpServer{service: service}).start(t)
		h.source(t, "backend: remote", "token: token, workspaces: {name: old}").want("", masked)
		h.source(t, "backend: cloud", "token: token, workspaces: {name: old}").want("", "does not serve the API")
	}
}

func TestBothSpellingsOfAWorkspaceAreJudgedAlike(t *testing.T) {
	t.Parallel()
	h := startHCP(t)
	for allowed, want := range map[string]string{
		"prod": masked, "net-prod": masked, "p*": masked, "net-*": masked, "n*": "not allowed", "dev": "not allowed",
	} {
		entry := fmt.Sprintf("backend: remote, allow: {projects: [shop], workspaces: [%q]}", allowed)
		h.source(t, entry, "token: token, workspaces: {prefix: net-}").want("prod", want).want("net-prod", want)
	}
	h.source(t, "backend: remote, workspace: prod, allow: {projects: [shop]}",
		"token: token, workspaces: {prefix: net-}").
		want("", masked).want("net-prod", masked).want("net-net-prod", "not allowed")
}

func TestHCPTokenIsFoundWhereTheCLIFindsIt(t *testing.T) {
	h := startHCP(t)
	block := func(token string) string {
		return fmt.Sprintf("credentials %q {\r\n  token = %q\r\n}\r\n", h.host, token)
	}
	right, wrong := block("token"), block("hunter2")
	login := fmt.Sprintf(`{"credentials": {"other.test": {"token": "hunter2"}, %q: {"token": "token"}}}`, h.host)
	helper := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = '--vault get %s' ] && echo '{\"token\": \"token\"}'\n", h.host)
	for name, c := range map[string]struct {
		files    map[string]string
		variable string
		want     string
	}{
		"terraformrc": {
			files: map[string]string{".terraformrc": "\ufeffplugin_cache_dir = \"$HOME/c\"\n" + right}, want: masked,
		},
		"tofurc": {files: map[string]string{".tofurc": right}, want: masked},
		"login beats terraformrc": {
			files: map[string]string{".terraformrc": wrong, ".terraform.d/credentials.tfrc.json": login}, want: masked,
		},
		"any tfrc": {
			files: map[string]string{".terraform.d/a.tfrc": right, ".terraform.d/b.txt": wrong}, want: masked,
		},
		"XDG tofurc": {files: map[string]string{"xdg/opentofu/tofurc": right}, want: masked},
		"XDG login":  {files: map[string]string{"xdg/opentofu/credentials.tfrc.json": login}, want: masked},
		"home beats XDG": {
			files: map[string]string{".terraform.d/a.tfrc": right, "xdg/opentofu/z.tfrc": wrong}, want: masked,
		},
		"one file replaces all": {
			files:    map[string]string{"ci": right, ".terraform.d/a.tfrc": wrong},
			variable: "TF_CLI_CONFIG_FILE", want: masked,
		},
		"helper": {want: masked, files: map[string]string{
			".terraformrc": `credentials_helper "vault" { args = ["--vault"] }`,
			".terraform.d/plugins/terraform-credentials-vault": helper,
		}},
		"missing helper": {
			files: map[string]string{".terraformrc": `credentials_helper "vault" {}`}, want: "helper terra",
		},
		"host block": {want: "does not serve the API", files: map[string]string{
			".terraformrc": right + fmt.Sprintf(`host %q { services = { "modules.v1" = "/m/" } }`, h.host),
		}},
		"host block with the API": {want: masked, files: map[string]string{
			".terraformrc": right + fmt.Sprintf(`host %q { services = { "tfe.v2" = "https://%[1]s/api/v2" } }`, h.host),
		}},
		"broken": {files: map[string]string{".terraformrc": `credentials "hunter2`}, want: "cannot read"},
		"none":   {want: "xdg/opentofu/tofurc"},
	} {
		t.Run(name, func(t *testing.T) {
			home := writeFiles(t, c.files)
			t.Setenv("HOME", home)
			t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "xdg"))
			if c.variable != "" {
				t.Setenv(c.variable, filepath.Join(home, "ci"))
			}
			h.source(t, "backend: cloud", "workspaces: {name: net-prod}").want("", c.want)
		})
	}
}

func TestOnlyTheCloudBlockIsPlacedByTheEnvironment(t *testing.T) {
	h := startHCP(t)
	t.Setenv("TF_CLOUD_HOSTNAME", h.host)
	t.Setenv("TF_CLOUD_ORGANIZATION", "acme")
	placed := newSource(t, "{backend: cloud, config: {token: token, workspaces: {name: old}}}")
	for settings, want := range map[string]string{
		"": masked,
		fmt.Sprintf("hostname = %q\norganization = \"acme\"", h.host): masked,
		`organization = "other"`:        "none of the operator's sources",
		`hostname = "app.terraform.io"`: "none of the operator's sources",
	} {
		placed.wantModule(shop, moduleWith(t, "cloud", settings+"\nworkspaces { name = \"old\" }"), want)
	}
	newSource(t, "{backend: remote, config: {token: token, workspaces: {name: old}}}").want("", masked)
	newSource(t, "{backend: remote, config: {organization: acme, token: token, workspaces: {name: old}}}").
		want("", "does not read TF_CLOUD_HOSTNAME")
	newSource(t, "{backend: remote, config: {organization: acme, workspaces: {name: old}}}").
		want("", "there is no token for app.terraform.io")
}
