package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

func TestWavesApplyReleasesInTheOrderOfTheirNeeds(t *testing.T) {
	t.Parallel()
	argo := harness.ArgoCD(t)
	repo := harness.NewRepo(t, harness.Files{
		"bowline.yaml": "helmfile: {waves: true}",
		// By name and by kind, Argo CD would apply the dependant first.
		"helmfile.yaml":  "releases: [{name: app, chart: ./app, needs: [store]}, {name: store, chart: ./store}]",
		"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"app/templates/app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}\n---\n" +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}}",
		"store/Chart.yaml": "{apiVersion: v2, name: store, version: 1.0.0}",
		// A claim is healthy only once it is bound, which the test decides.
		"store/templates/store.yaml": "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: store}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}",
	})
	app := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL})

	argo.WaitFor(t, "PersistentVolumeClaim", app.Namespace, "store")
	harness.Throughout(t, 2*time.Second, "the dependant and its hook to wait", func() error {
		for _, name := range []string{"app", "migrate"} {
			if _, err := argo.Get("ConfigMap", app.Namespace, name); err == nil {
				return fmt.Errorf("%s was applied before what it needs was healthy", name)
			}
		}
		return nil
	})
	argo.Kubectl(t, "-n", app.Namespace, "patch", "pvc", "store", "--subresource=status", "--type=merge",
		"-p", `{"status":{"phase":"Bound"}}`)
	argo.WaitFor(t, "ConfigMap", app.Namespace, "app")
	if _, err := argo.Get("ConfigMap", app.Namespace, "migrate"); err != nil {
		t.Errorf("the hook did not come before its release: %v", err)
	}
}

var echoChart = harness.Files{
	"echo/Chart.yaml": "{apiVersion: v2, name: echo, version: 1.0.0}",
	"echo/templates/echo.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, ` +
		`data: {{ set .Values "namespace" .Release.Namespace | toJson }}}`,
}

func TestAnUneditedArgoCDHelmfileApplicationSyncs(t *testing.T) {
	argo := harness.ArgoCD(t)
	argo.RestartPlugin(t, harness.Plugin{
		Args:       []string{"--compat", "argo-cd-helmfile"},
		Definition: harness.ReadFile(t, harness.Checkout("manifests", "stock", "plugin-helmfile.yaml")),
	})
	repo := harness.NewRepo(t, echoChart)
	revision := repo.Commit(t, harness.Files{"helmfile.yaml": `
environments:
  prod: {values: [{stage: production}]}
releases:
  - name: {{ requiredEnv "RELEASE" }}
    namespace: overridden
    chart: ./echo
    values: [{stage: {{ .Values.stage }}}]
  - {name: unselected, chart: ./echo}
`})
	app := argo.CreateApp(t, harness.AppSpec{
		RepoURL: repo.URL, Plugin: "helmfile",
		Env: map[string]string{
			"RELEASE": "my-frontend", "HELMFILE_GLOBAL_OPTIONS": "-e prod --selector name=$$RELEASE",
		},
		Parameters: []harness.Parameter{{Name: "HELM_TEMPLATE_OPTIONS", String: "--set from=parameter"}},
	})

	app.WaitSynced(t, revision)
	want := fmt.Sprintf(`{"from":"parameter","namespace":%q,"stage":"production"}`, app.Namespace)
	argo.WaitValue(t, "ConfigMap", app.Namespace, "my-frontend", want, "data")
	if _, err := argo.Get("ConfigMap", app.Namespace, "unselected"); err == nil {
		t.Error("the selector was not applied")
	}

	// One sidecar answers to both names, so Applications can move one at a time.
	if harness.Native() {
		moved := repo.Commit(t, harness.Files{"moved/helmfile.yaml": "releases: [{name: moved, chart: ../echo}]"})
		argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL, Path: "moved"}).WaitSynced(t, moved)
	}
}

func TestADryRunPrintsWhatArgoCDSyncs(t *testing.T) {
	t.Parallel()
	argo := harness.ArgoCD(t)
	repo := harness.NewRepo(t, echoChart)
	revision := repo.Commit(t, harness.Files{"deploy/helmfile.yaml.gotmpl": `
releases:
  - name: echo
    chart: ../echo
    values:
      - number: <var:number>
        {{- range list "ARGOCD_APP_NAME" "ARGOCD_APP_REVISION_SHORT" "ARGOCD_APP_SOURCE_PATH" "ARGOCD_APP_PARAMETERS" "PARAM_VARS_NUMBER" "TEXT" }}
        {{ . }}: {{ requiredEnv . | quote }}
        {{- end }}
`})
	app := argo.CreateApp(t, harness.AppSpec{
		RepoURL:    repo.URL,
		Path:       "deploy",
		Env:        map[string]string{"TEXT": "$ARGOCD_APP_NAMESPACE at $ARGOCD_APP_REVISION, $$5 $UNKNOWN"},
		Parameters: []harness.Parameter{{Name: "vars", Map: map[string]string{"number": "007"}}},
	})
	manifest := app.WaitSynced(t, revision).String()

	printed := harness.Run(t, harness.Command{
		Program: harness.Bowline(t), Args: []string{"generate", "-f", "-"}, Dir: repo.Dir, Stdin: manifest,
	})
	objects := harness.ParseObjects(t, printed)
	if len(objects) != 1 || !strings.Contains(objects[0].String("data", "TEXT"), revision) {
		t.Fatalf("the dry-run printed\n%s", printed)
	}
	if live := argo.WaitFor(t, "ConfigMap", app.Namespace, "echo").String("data"); live != objects[0].String("data") {
		t.Errorf("Argo CD synced %s, and the dry-run printed %s", live, objects[0].String("data"))
	}
}
