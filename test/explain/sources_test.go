package explain

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func want(t *testing.T, got harness.Result, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(got.Stdout) {
			t.Errorf("want %s in\n%.3000s%s", pattern, got.Stdout, got.Stderr)
		}
	}
}

func TestSecretsAreTracedAndMasked(t *testing.T) {
	keys := harness.TempDir(t)
	run := func(program string, args ...string) string {
		return harness.Run(t, harness.Command{Program: program, Args: args, Dir: keys})
	}
	run("age-keygen", "-o", "key.age")
	harness.WriteFiles(t, keys, harness.Files{"plain.yaml": "user: Qm83hYb81cXn\npassword: Fk29sLw07aQe\n"})
	recipient := strings.TrimSpace(run("age-keygen", "-y", "key.age"))
	repo := harness.NewRepo(t, harness.Files{
		"bowline.yaml": "sources: {infra: {file: outputs.json, allowSensitive: true}}",
		"outputs.json": `{"token": {"type": "string", "sensitive": true, "value": "Zt63pRd55kLm"}}`,
		"helmfile.yaml": "releases:\n- {name: web, chart: ./web, secrets: [secrets.yaml], values: [\n" +
			"  {token: '<tf:infra.token>', key: 'ref+envsubst://$KEY'}]}",
		"secrets.yaml":    run("sops", "encrypt", "--age", recipient, "plain.yaml"),
		"web/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/values.yaml": "password: changeme",
		"web/templates/all.yaml": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: web},
 data: {url: "db://{{ .Values.password }}@db", key: {{ .Values.key }}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {token: {{ b64enc .Values.token }}}}`,
	})
	for _, asked := range [][3]string{
		{"ConfigMap/web", "data.url", `set by +secrets.yaml:2 +password: \*+\n +beats +web/values.yaml:1 .*\*$`},
		{"ConfigMap/web", "data.key", `set by +helmfile.yaml:3 `},
		{"Secret/web", "data.token", `set by +helmfile.yaml:3 .*\n +from +Terraform +.* token of outputs.json$`},
		{"Secret/web", "", `^data.token: \*\*\*$`},
	} {
		got := harness.Try(t, harness.Command{
			Program: harness.Bowline(t), Dir: repo.Dir, Args: []string{"explain", ".", asked[0], asked[1]},
			Env: []string{"SOPS_AGE_KEY_FILE=" + keys + "/key.age", "KEY=Hv71wNc44sTu"},
		})
		want(t, got, asked[2])
		if regexp.MustCompile("Qm83|Fk29|Zt63|WnQ2|Hv71|changeme").MatchString(got.Stdout + got.Stderr) {
			t.Errorf("a secret shows: %+v", got)
		}
	}
}

func TestFilesAtAURL(t *testing.T) {
	served := harness.TempDir(t)
	harness.WriteFiles(t, served, harness.Files{
		"env/values.yaml": "\ufeff# Saved on Windows.\r\nsize: large\r\n",
		"map.yaml":        "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {size: huge}}",
	})
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	values := server.URL + "/env/values.yaml"
	repo := harness.NewRepo(t, harness.Files{
		"app.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web},
 spec: {source: {path: web, helm: {valueFiles: ['` + values + `?token=Jd82mQx1']}}}}`,
		"helmfile/helmfile.yaml":  "releases: [{name: web, chart: ../web, values: ['" + values + "']}]",
		"base/kustomization.yaml": "resources: ['" + server.URL + "/map.yaml']",
		"web/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/values.yaml":         "size: small",
		"web/templates/map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, " +
			"data: {size: {{ .Values.size }}}}",
	})
	layers := `set by +values.yaml:2 in ` + server.URL + `/env/ +size: large\n +beats +web/values.yaml:1 `
	for app, pattern := range map[string]string{
		"-f app.yaml web": layers, "./helmfile": layers, "./base": `set by +map.yaml:1 in ` + server.URL + `/ `,
	} {
		args := strings.Fields("explain " + app + " ConfigMap/web data.size")
		want(t, harness.Try(t, harness.Command{Program: harness.Bowline(t), Dir: repo.Dir, Args: args}), pattern)
	}
}

// The chart is a packaged one, in a native source and as a dependency of the plugin's.
func TestARealChartsValues(t *testing.T) {
	charts := harness.ServeCorpus(t)
	files := func(native, umbrella string) harness.Files {
		return harness.Files{
			"apps.yaml": `
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: native}, spec: {destination: {namespace: a},
 source: {repoURL: '` + charts + `', chart: nginx, targetRevision: 22.1.1, helm: {valuesObject: {
  replicaCount: 3, ` + native + `}}}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: umbrella}, spec: {destination: {namespace: b},
 source: {path: umbrella, plugin: {name: bowline}}}}`,
			"umbrella/Chart.yaml": "{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: " +
				"[{name: nginx, version: 22.1.1, repository: '" + charts + "'}]}",
			"umbrella/values.yaml": "nginx: {replicaCount: 2}\n" + umbrella,
		}
	}
	repo, cache := harness.NewRepo(t, files("", "")), harness.TempDir(t)
	run := func(args ...string) harness.Result {
		args = append(args, "-f", "apps.yaml", "--cache-dir", cache)
		return harness.Try(t, harness.Command{Program: harness.Bowline(t), Dir: repo.Dir, Args: args})
	}
	want(t, run("explain", "native", "Deployment/native-nginx", "spec.replicas"),
		`set by +apps.yaml:4 .*\n +beats +values.yaml:\d+ in the chart nginx 22.1.1 +replicaCount: 1$`)
	want(t, run("explain", "umbrella", "Deployment/umbrella-nginx", "spec.replicas"),
		`set by +umbrella/values.yaml:1 .*\n +beats +values.yaml:\d+ in the chart nginx 22.1.1 +replicaCount: 1$`)

	harness.WriteFiles(t, repo.Dir, files(
		"service: {tpye: NodePort}, ingress: {hostname: a.example.com}, pdb: {create: false}",
		"revisionHistoryLimit: 3\n"))
	got := run("diff", "-o", "json")
	want(t, got, `value service.tpye, .* reads is service.type,`,
		`value revisionHistoryLimit, .* reads is nginx.revisionHistoryLimit,`)
	if count := strings.Count(got.Stdout, `"unused-value"`); count != 2 {
		t.Errorf("got %d findings", count)
	}
}
