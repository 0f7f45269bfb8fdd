package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// eventsOf returns the messages of an Application's Events with a reason, found by UID as Argo CD's UI does.
func eventsOf(t *testing.T, argo *harness.Argo, app *harness.App, reason string) []string {
	t.Helper()
	uid := app.Get(t).String("metadata", "uid")
	var messages []string
	for _, event := range argo.List(t, "Event", harness.ArgoNamespace) {
		if event.String("involvedObject", "uid") == uid && event.String("reason") == reason {
			messages = append(messages, event.String("message"))
		}
	}
	return messages
}

// watchers runs `bowline watch` with the rights that the manifests give it, and has the plugin report to it.
type watchers struct {
	argo                         *harness.Argo
	address, token, webhookToken string
}

func newWatchers(t *testing.T, argo *harness.Argo, pluginEnv ...string) watchers {
	w := watchers{argo, harness.FreeAddress(t), harness.PlantSecret(t), rand.Text()}
	argo.Apply(t, harness.ReadFile(t, harness.Checkout("manifests", "watch", "rbac.yaml")))
	argo.RestartPlugin(t,
		harness.Plugin{Env: append(pluginEnv, "BOWLINE_WATCH_URL=http://"+w.address, "BOWLINE_WATCH_TOKEN="+w.token)})
	return w
}

func (w watchers) start(t *testing.T, address, interval string) *harness.Process {
	p := harness.Start(t, harness.Command{
		Name:    "bowline-watch",
		Program: harness.Bowline(t),
		Args:    []string{"watch", "--listen", address, "--interval", interval, "--config", w.argo.ConfigFile},
		Env: []string{
			"KUBECONFIG=" + w.argo.KubeconfigFor(t, harness.ArgoNamespace, "bowline-watch"),
			"BOWLINE_WATCH_TOKEN=" + w.token, "BOWLINE_WEBHOOK_TOKEN=" + w.webhookToken,
		},
	})
	t.Cleanup(p.Stop)
	p.WaitHealthy(t, "http://"+address+"/readyz")
	return p
}

func (w watchers) request(t *testing.T, method, url string) string {
	t.Helper()
	req, _ := http.NewRequest(method, url, nil)
	req.Header.Set("Authorization", "Bearer "+w.webhookToken)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 || strings.Contains(string(body), "planted") {
		t.Fatalf("%s answered %s: %s", url, resp.Status, body)
	}
	return string(body)
}

const watchedModule = `
variable "host" {}
variable "password" { sensitive = true }
variable "size" { default = 1 }
resource "terraform_data" "db" { input = var.size }
output "host" { value = var.host }
output "password" {
  value     = var.password
  sensitive = true
}`

// watchedRepo has one directory for each renderer, whose ConfigMap gets an output and whose Deployment uses it.
func watchedRepo(t *testing.T, source, other string) *harness.Repo {
	configMap := func(value string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {host: " + value + "}\n"
	}
	const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: app}}]}]}
`
	host, settings := "'<tf:"+source+".host>'", "rollout: true"
	return harness.NewRepo(t, harness.Files{
		"plain/bowline.yaml":           settings,
		"plain/config.yaml":            configMap(host),
		"plain/app.yaml":               deployment,
		"kustomize/bowline.yaml":       settings,
		"kustomize/config.yaml":        configMap(host),
		"kustomize/app.yaml":           deployment,
		"kustomize/kustomization.yaml": "resources: [config.yaml, app.yaml]",
		"helmfile/bowline.yaml":        settings,
		"helmfile/helmfile.yaml": "releases: [{name: app, chart: ./chart, values: [{host: " +
			host + "}]}]",
		"helmfile/chart/Chart.yaml":            "{apiVersion: v2, name: app, version: 1.0.0}",
		"helmfile/chart/templates/app.yaml":    deployment,
		"helmfile/chart/templates/config.yaml": configMap("{{ quote .Values.host }} "),
		"other/config.yaml":                    configMap("'<tf:" + other + ".host>'"),
		"secret/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: app}, " +
			"stringData: {password: '<tf:" + source + ".password>'}}",
		"other/bowline.yaml":   settings,
		"secret/bowline.yaml":  settings,
		"preview/config.yaml":  configMap("'<tf:stage.host>'"),
		"preview/bowline.yaml": "sources: {stage: {from: " + source + ", workspace: 'pr-<var:number>'}}",
	})
}

func TestAChangedOutputReachesTheClusterWithoutACommit(t *testing.T) {
	argo, minio := harness.ArgoCD(t), harness.StartMinIO(t)
	source, other := harness.UniqueName(t), harness.UniqueName(t)
	repo := watchedRepo(t, source, other)
	argo.Configure(t, fmt.Sprintf(
		`sources:
  %s: {backend: s3, config: %s, allowSensitive: true, allow: {repos: [%[3]q], workspaces: [default, "pr-*"]}}
  %s: {backend: local, config: {path: %q}, allow: {repos: [%[3]q]}}`,
		source,
		minio.Backend("infra"),
		repo.URL,
		other,
		harness.WriteFile(t, "other.json", `{"host": {"value": "other"}}`),
	))
	infra, password := newRootModule(t, "terraform", "s3", minio.Backend("infra"),
		watchedModule), "password="+harness.PlantSecret(t)
	infra.apply(t, "host=one", password)

	w := newWatchers(t, argo)
	watcher := w.start(t, w.address, "1s")
	create := func(path string) *harness.App {
		return argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL, Path: path})
	}
	renderers := []*harness.App{create("plain"), create("kustomize"), create("helmfile")}
	bystander, secret := create("other"), create("secret")
	manual := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL, Path: "plain", NoSelfHeal: true})
	waitHost := func(host string, apps ...*harness.App) {
		t.Helper()
		for _, app := range apps {
			argo.WaitValue(t, "ConfigMap", app.Namespace, "app", host, "data", "host")
		}
	}
	template := func(app *harness.App) string {
		return argo.WaitFor(t, "Deployment", app.Namespace, "app").String("spec", "template")
	}
	wantRefreshes := func(count int, apps ...*harness.App) error {
		for _, app := range apps {
			if events := eventsOf(t, argo, app, "OutputsChanged"); len(events) != count {
				return fmt.Errorf("%s has the Events %q, want %d", app.Name, events, count)
			}
		}
		return nil
	}
	templates := map[*harness.App]string{}
	for _, app := range append(renderers, bystander, secret, manual) {
		app.WaitSynced(t, repo.Head(t))
	}
	for _, app := range renderers {
		templates[app] = template(app)
	}

	t.Log("an apply that changes no output")
	infra.apply(t, "host=one", password, "size=2")
	harness.Throughout(t, 3*time.Second, "no refresh",
		func() error { return wantRefreshes(0, append(renderers, secret, manual)...) })

	t.Log("an apply that changes one")
	infra.apply(t, "host=two", password)
	applied := time.Now()
	waitHost("two", renderers...)
	for _, app := range renderers {
		harness.Eventually(t, "a new pod template", func() error {
			if template(app) == templates[app] {
				return fmt.Errorf("%s has the old one", app.Name)
			}
			return nil
		})
	}
	t.Logf("with a poll each second, all three renderers were live %v after the apply", time.Since(applied))
	manual.WaitOutOfSync(t)
	waitHost("one", manual)
	harness.Eventually(t, "one refresh each", func() error { return wantRefreshes(1, append(renderers, manual)...) })
	if event := eventsOf(t, argo, manual, "OutputsChanged")[0]; !strings.Contains(event, "with the next commit") ||
		!strings.HasSuffix(event, "changed: host.") {
		t.Errorf("the Event is %q", event)
	}
	if err := wantRefreshes(0, secret); err != nil {
		t.Error(err)
	}

	t.Log("an ApplicationSet's child whose workspace does not exist yet")
	preview := argo.App(harness.UniqueName(t))
	preview.Namespace = preview.Name
	argo.Apply(t, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %[1]s}
spec:
  generators: [{list: {elements: [{number: "7"}]}}]
  template:
    metadata: {name: %[1]s}
    spec:
      project: default
      source: {repoURL: %q, path: preview, plugin: {name: bowline, parameters: [{name: vars, map: {number: "{{number}}"}}]}}
      destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
      syncPolicy: {automated: {selfHeal: true}, syncOptions: [CreateNamespace=true]}`, preview.Name, repo.URL))
	t.Cleanup(func() { argo.Delete(t, "ApplicationSet", harness.ArgoNamespace, preview.Name) })
	preview.WaitError(t, "no state yet")
	infra.run(t, "workspace", "new", "pr-7")
	infra.apply(t, "host=seven", password)
	waitHost("seven", preview)
	infra.run(t, "workspace", "select", "default")

	t.Log("a sensitive output that changes while the watcher is down")
	watcher.Stop()
	rotated := harness.PlantSecret(t)
	infra.apply(t, "host=two", "password="+rotated)
	leader := harness.FreeAddress(t)
	w.start(t, leader, "1h")
	harness.Eventually(t, "the Secret's refresh", func() error { return wantRefreshes(1, secret) })
	argo.WaitValue(t, "Secret", secret.Namespace, "app", base64.StdEncoding.EncodeToString([]byte(rotated)), "data",
		"password")

	t.Log("a webhook to the replica that does not lead")
	w.start(t, w.address, "1h")
	infra.apply(t, "host=three", "password="+rotated)
	w.request(t, http.MethodPost, "http://"+w.address+"/api/v1/applied")
	waitHost("three", renderers...)
	for address, want := range map[string]string{
		leader: "bowline_watch_leader 1", w.address: "bowline_watch_leader 0",
	} {
		if metrics := w.request(t, http.MethodGet, "http://"+address+"/metrics"); !strings.Contains(metrics, want) {
			t.Errorf("no %q in %s", want, metrics)
		}
	}
	if err := wantRefreshes(0, bystander); err != nil {
		t.Error(err)
	}
	for _, configMap := range argo.List(t, "ConfigMap", harness.ArgoNamespace) {
		if strings.Contains(configMap.String(), "planted") {
			t.Errorf("a secret is in %s", configMap)
		}
	}
}

func TestAProjectWithoutPermissionGetsNoValue(t *testing.T) {
	t.Parallel()
	argo, source := harness.ArgoCD(t), harness.UniqueName(t)
	state := harness.WriteFile(t, "outputs.json", fmt.Sprintf(`{"host": {"value": %q}}`, harness.PlantSecret(t)))
	argo.Configure(
		t,
		fmt.Sprintf("sources: {%s: {backend: local, config: {path: %q}, allow: {projects: [platform]}}}", source,
			state),
	)
	repo := harness.NewRepo(
		t,
		harness.Files{
			"bowline.yaml": "",
			"app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {host: \"<tf:" + source +
				".host | default 'x'>\"}}",
		},
	)
	app := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL})
	want := `project "default" may not use it`
	if harness.ArgoVersion() == "2.14" {
		want = "which Argo CD sends only from 3.0 on"
	}
	app.WaitError(t, want)
	if _, err := argo.Get("ConfigMap", app.Namespace, "app"); err == nil ||
		strings.Contains(app.Get(t).String(), "planted") {
		t.Error("the Application got something")
	}
}
