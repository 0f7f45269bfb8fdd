package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLockReadsEachSourceOnceForAFleet(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	reads := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		reads[r.URL.Path]++
		_, _ = fmt.Fprintf(w, `{"version": 4, "outputs": {"host": {"value": "db-%d"}}}`, reads[r.URL.Path])
	}))
	defer server.Close()
	dir, files := t.TempDir(), map[string]string{
		"config.yaml": fmt.Sprintf(`sources: {infra: {backend: http, config: {address: "%s/{stack}"}}}`, server.URL),
	}
	for i := range 200 {
		files["apps.yaml"] += fmt.Sprintf(`---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a%d}, spec: {project: default,
  destination: {name: in-cluster, namespace: a%[1]d}, source: {repoURL: "https://example.com/a", path: a%[1]d}}}
`, i)
		files[fmt.Sprint("a", i, "/bowline.yaml")] = fmt.Sprintf("{lock: true, sources: {infra: {stack: s%d}}}", i%2)
		files[fmt.Sprint("a", i, "/c.yaml")] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: <tf:infra.host>}}"
	}
	writeFiles(t, dir, files)
	printed, err := shell(t, dir, `bowline lock -f apps.yaml --config config.yaml >first.txt
		bowline lock -f apps.yaml --config config.yaml --check || test $? = 1`)
	mu.Lock()
	defer mu.Unlock()
	if err != nil || strings.Count(printed, `host: "db-1" -> "db-2"`) != 200 ||
		fmt.Sprint(reads) != "map[/s0:2 /s1:2]" {
		t.Errorf("two runs read %v: %v\n%.2000s", reads, err, printed)
	}
}

// usesOfAnOutput are the ways in which a helmfile's values can reach the output @.
var usesOfAnOutput = []string{
	`{@: "<tf:infra.@ | default 'none' | raw>"}`,
	`{@: "<tf:infra.@ | default 'none' | json | base64>"}`,
	`{@: "<tf:infra.@ | default 'none' | raw>"}, {@: {merged: over}}`,
	`{@: {merged: under}}, {@: "<tf:infra.@ | default 'none' | raw>"}, {@: {more: 1}}`,
	`{@: {{ hasKey .Values.tf.infra "@" }}}`,
	`{@: {{ .Values.tf.infra | get "@" "none" | toJson | sha256sum | quote }}}`,
	`{@: {{ .Values.env_@ | toJson | sha256sum | quote }}}`,
	`{@: {{ len .Values.tf.infra }}}`,
	`{@: "{{ range $name, $_ := .Values.tf.infra }}{{ $name }}{{ end }}"}`,
	`{@: {{ if .Values.tf.infra }}some{{ else }}none{{ end }}}`,
	`{@: {{ empty .Values.tf.infra }}}`,
}

func TestALockedRenderEqualsTheLiveOneThatWroteTheLock(t *testing.T) {
	t.Parallel()
	values := []string{
		`"db.internal"`, `"007"`, `"yes"`, `""`, `"a: b\n# c\r\n"`, `"{{ x }}"`, `"<tf:infra.a>"`, `"é\u2028\ufeff"`,
		`0`, `1.50`, `9007199254740993`, `1e21`, `true`, `false`, `null`, `[]`, `{}`, `["1", 1, null]`,
		`{"z": {"on": 0.1}, "a": ["x"], "<<": "y"}`,
	}
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	files := map[string]string{
		"config.yaml":      `sources: {infra: {backend: local, config: {path: "states/{stack}.json"}}}`,
		"chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/c.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, " +
			"data: {values: {{ toJson .Values | quote }}}}",
	}
	const cases = 66
	for i := range cases {
		state, environment, uses := map[string]json.RawMessage{}, "", []string{}
		for n, name := range []string{"a", "b", "c"} {
			if random.IntN(5) > 0 {
				state[name] = json.RawMessage(`{"value": ` + values[random.IntN(len(values))] + "}")
			}
			// Each way comes up alone as well, so that no other can make up for it.
			if use := usesOfAnOutput[(i+n*random.IntN(99))%len(usesOfAnOutput)]; n < 1+i/len(usesOfAnOutput)%3 {
				uses = append(uses, strings.ReplaceAll(use, "@", name))
				if strings.Contains(use, "env_") {
					environment += fmt.Sprintf(`env_%s: "<tf:infra.%[1]s | default 'none' | raw>", `, name)
				}
			}
		}
		encoded, _ := json.Marshal(map[string]any{"version": 4, "outputs": state})
		files[fmt.Sprint("states/s", i, ".json")] = string(encoded)
		files[fmt.Sprint("a", i, "/bowline.yaml")] = fmt.Sprintf("sources: {infra: {stack: s%d}}", i)
		files[fmt.Sprint("a", i, "/helmfile.yaml.gotmpl")] = fmt.Sprintf(
			"environments: {default: {values: [{%s}]}}\n---\nreleases: [{name: a%d, chart: ../chart, values: [%s]}]",
			environment, i, strings.Join(uses, ", "))
		files["apps.yaml"] += fmt.Sprintf(`---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a%d}, spec: {project: default,
  destination: {name: in-cluster}, source: {repoURL: "https://example.com/a", path: a%[1]d,
  plugin: {parameters: [{name: lock, string: "false"}]}}}}
`, i)
	}
	files["locked.yaml"] = strings.ReplaceAll(files["apps.yaml"], `"false"`, `"true"`)
	writeFiles(t, dir, files)
	printed, err := shell(t, dir, `bowline generate -f apps.yaml --config config.yaml >live.txt
		bowline lock -f locked.yaml --config config.yaml >lock.txt
		rm -r states
		bowline generate -f locked.yaml >locked.txt
		diff live.txt locked.txt
		grep -c '^kind: ConfigMap' locked.txt`)
	if err != nil || !strings.HasSuffix(printed, fmt.Sprintln(cases)) {
		t.Errorf("%v\n%s", err, printed)
	}
}
