package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// readOnlyDoor stands in front of the suite's API server, so that a test can stop its cluster.
func readOnlyDoor(t *testing.T, server string) *httptest.Server {
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	door := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Query().Has("watch") {
			t.Errorf("setup asked for %s %s", r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(door.Close)
	return door
}

func TestSetupLetsGenerateGiveWhatTheLiveArgoCDHas(t *testing.T) {
	t.Parallel()
	argo, hub := harness.ArgoCD(t), "hub-"+strings.ToLower(rand.Text()[:8])
	token, password, door := harness.PlantSecret(t), harness.PlantSecret(t), readOnlyDoor(t, argo.URL)
	names := []string{
		"HUB", hub, "CLUSTER_TOKEN", token, "REPO_PASSWORD", password, "ADMIN_TOKEN", argo.Token, "PROXY_URL", door.URL,
		"EAST_URL", argo.URL, "WEST_URL", strings.Replace(argo.URL, "127.0.0.1", "localhost", 1),
		"SPARE_URL", "https://" + harness.FreeAddress(t),
	}
	files, inGit := archiveFiles(t, "setup.txtar", names...), harness.Files{}
	for name, text := range files {
		if name, is := strings.CutPrefix(name, "repo/"); is {
			inGit[name] = text
		}
	}
	repo := harness.NewRepo(t, inGit)
	argo.Apply(t, files["argocd.yaml"])
	argo.WaitFor(t, "Widget", hub, "")
	files = archiveFiles(t, "setup.txtar", append(names,
		"REPO_URL", repo.URL, "READER_TOKEN", argo.As(t, hub, "reader").Token)...)
	argo.Apply(t, files["root.yaml"])
	argo.StartAnother(t, hub)
	var objects, applications []string
	for _, kind := range []string{"ConfigMap", "Widget"} {
		for _, cluster := range []string{"east", "west"} {
			objects = append(objects, content(argo.WaitFor(t, kind, hub+"-"+cluster, "web")))
		}
	}
	objects = append(objects, content(argo.WaitFor(t, "ApplicationSet", hub, "web")))
	for _, app := range argo.List(t, "Application", hub) {
		applications = append(applications, content(app))
	}

	kubeconfig := harness.WriteFile(t, "kubeconfig", files["kubeconfig"])
	setup := func(args ...string) harness.Result {
		return harness.Try(t, harness.Command{
			Program: harness.Bowline(t), Dir: repo.Dir, Env: []string{"KUBECONFIG=" + kubeconfig},
			Args: append([]string{"setup", "--context", "hub"}, args...),
		})
	}
	wrote := setup("--context", "east", "--context", "west")
	if wrote.ExitCode != 0 || !strings.Contains(wrote.Stderr, "the APIs of spare are not known") {
		t.Fatalf("setup exited with %d: %s", wrote.ExitCode, wrote.Stderr)
	}
	repo.Commit(t, nil)
	// Other tests add and remove definitions meanwhile, so the APIs may be behind at any time.
	argo.Patch(t, "Secret", hub, "spare", `{"metadata": {"labels": {"tier": "gone"}}}`)
	behind := setup("--check")
	if behind.ExitCode != 1 || !strings.Contains(behind.Stdout, "+      tier: gone") ||
		strings.Contains(behind.Stdout, "roots.yaml") || strings.Contains(behind.Stdout, "definitions/") ||
		repo.Git(t, "status", "--porcelain") != "" {
		t.Errorf("setup --check exited with %d:\n%s%s", behind.ExitCode, behind.Stdout, behind.Stderr)
	}
	door.Close()

	for flag, want := range map[string][]string{"--applications=false": objects, "--applications": applications} {
		got := bowlineIn(t, repo.Dir, "generate", flag, "-o", "json")
		if got.ExitCode != 0 || strings.Contains(got.Stderr, "not checked") || !strings.Contains(got.Stderr, "3.4.3") {
			t.Fatalf("generate %s exited with %d: %s", flag, got.ExitCode, got.Stderr)
		}
		var ours []string
		for line := range strings.Lines(got.Stdout) {
			ours = append(ours, content(exactJSON(t, line)))
		}
		wantSameObjects(t, "generate "+flag, ours, want)
	}

	written := wrote.Stdout + wrote.Stderr + behind.Stdout +
		harness.ReadFile(t, filepath.Join(repo.Dir, "bowline-fleet.yaml"))
	for name, text := range harness.ReadFiles(t, filepath.Join(repo.Dir, ".bowline")) {
		written += name + "\n" + text
	}
	for _, wanted := range []string{
		"kind: AppProject", "applicationsetcontroller.policy: sync", "kustomize.buildOptions: --enable-helm",
		"name: widgets." + hub,
	} {
		if !strings.Contains(written, wanted) {
			t.Errorf("the facts lack %q", wanted)
		}
	}
	for _, unwanted := range []string{token, password, argo.Token, "nobody-selects-this", "A long text"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(unwanted))
		if strings.Contains(written, unwanted) || strings.Contains(written, encoded) {
			t.Errorf("setup wrote %q", unwanted)
		}
	}
}

// content is an object without what the API server and Argo CD add to it.
func content(o harness.Object) string {
	kept := harness.Object{"kind": o.Kind(), "name": o.Name(), "namespace": o.Namespace(), "data": o["data"]}
	if o.Kind() != "ApplicationSet" {
		// Its controller spells out the empty fields.
		kept["spec"] = o["spec"]
	}
	return kept.String()
}
