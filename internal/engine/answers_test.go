package engine

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/terraform/sources"
)

func TestMain(m *testing.M) {
	ServeWorker(nil)
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a checkout, an operator's file, a state and a chart repository, with an engine that renders from them.
type world struct {
	*testing.T
	root, outside, url string
	env                argocd.Env
	operator           *config.Operator
	engine             *Engine
	log                lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(data)
}

const echo = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {
  values: {{ toJson .Values | quote }}, chart: {{ .Chart.Version }}, kube: {{ .Capabilities.KubeVersion }},
  api: "{{ .Capabilities.APIVersions.Has "example.com/v1" }}"}}`

func newWorld(t *testing.T) *world {
	w := &world{T: t, root: t.TempDir(), outside: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		// Without a time, a changed index is never taken for the one before.
		data, err := os.ReadFile(filepath.Join(w.outside, "charts", r.URL.Path))
		if err != nil {
			out.WriteHeader(http.StatusNotFound)
		}
		_, _ = out.Write(data)
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	w.env = argocd.Env{argocd.AppName: "shop", argocd.AppProject: "shop", argocd.AppNamespace: "shop"}
	w.publish(0)
	w.setOutput(0)
	w.setPolicy("shop", "")
	w.write("chart/Chart.yaml", "{apiVersion: v2, name: own, version: 1.0.0}")
	w.write("chart/templates/echo.yaml", echo)
	w.write("chart/values.yaml", "host: <tf:infra.host>")
	w.write("helmfile/values.yaml", "read: 0")
	w.write("helmfile/parts/first.yaml", "releases: [{name: first, chart: ../../chart}]")
	w.write("helmfile/helmfile.yaml.gotmpl", `repositories: [{name: shared, url: `+w.url+`}]
helmfiles: [parts/*.yaml]
releases:
- {name: remote, chart: shared/remote, version: ^1}
- name: own
  chart: ../chart
  namespace: own
  missingFileHandler: Info
  values:
  - values.yaml
  - optional.yaml
  - ../linked.yaml
  - {variable: "{{ env "COLOUR" }}", marked: {{ isFile "marker" }}, var: "<var:size | default 'none'>"}
  {{- if isFile "stamped" }}
  - {revision: "{{ env "ARGOCD_APP_REVISION" }}"}
  {{- end }}
`)
	w.write("kustomize/kustomization.yaml",
		"resources: [../plain/a.yaml]\nconfigMapGenerator: [{name: g, files: [../linked.yaml]}]")
	w.write("plain/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {host: <tf:infra.host>}}")
	w.write("targets/0.yaml", "target: 0")
	w.write("targets/1.yaml", "target: 1")
	w.link("linked.yaml", "targets/0.yaml")
	w.link("chosen", "plain")

	var err error
	w.engine, err = New(Options{
		Config: func() *config.Operator { return w.operator }, CacheDir: t.TempDir(),
		Log: slog.New(slog.NewTextHandler(&w.log, nil)), Server: &Server{WorkDir: t.TempDir()},
	})
	must(t, err)
	t.Cleanup(w.engine.Close)
	return w
}

// write gives every file the same time, so that only its content can tell a change.
func (w *world) write(name, text string) {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(w.root, name)
	}
	must(w.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(w.T, os.WriteFile(path, []byte(text), 0o600))
	must(w.T, os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
}

func (w *world) toggle(name, text string) {
	if os.Remove(filepath.Join(w.root, name)) != nil {
		w.write(name, text)
	}
}

func (w *world) link(name, target string) {
	_ = os.Remove(filepath.Join(w.root, name))
	must(w.T, os.Symlink(target, filepath.Join(w.root, name)))
}

func (w *world) publish(minor int) {
	dir := filepath.Join(w.outside, "charts")
	_, err := chartutil.Save(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "remote", Version: fmt.Sprintf("1.%d.0", minor)},
		Templates: []*chart.File{{Name: "templates/echo.yaml", Data: []byte(echo)}},
	}, dir)
	must(w.T, err)
	index, err := repo.IndexDirectory(dir, w.url)
	must(w.T, err)
	must(w.T, index.WriteFile(filepath.Join(dir, "index.yaml"), 0o600))
}

func (w *world) setOutput(n int) {
	w.write(filepath.Join(w.outside, "outputs.json"), fmt.Sprintf(`{"host": {"type": "string", "value": "db-%d"},
		"password": {"type": "string", "sensitive": true, "value": "hunter2-%[1]d"}}`, n))
}

func (w *world) setPolicy(project, more string) {
	file := filepath.Join(w.outside, "config.yaml")
	w.write(file, fmt.Sprintf("confinement: best-effort\nsources: {infra: {backend: local, config: {path: %q}, "+
		"allowSensitive: true, allow: {projects: [%s]}}}\n%s", filepath.Join(w.outside, "outputs.json"), project, more))
	var err error
	w.operator, err = config.Load(file)
	must(w.T, err)
}

// render returns the objects or the error as text, and whether they came from the cache of answers.
func (w *world) render(job Job) (answer string, hit bool) {
	w.log.Reset()
	job.Root, job.Dir, job.Env = w.root, filepath.Join(w.root, job.Dir), maps.Clone(w.env)
	got, err := w.engine.Render(w.Context(), job)
	w.engine.writing.Wait()
	return fmt.Sprint(string(manifest.Stream(got.Objects)), err), strings.Contains(w.log.String(), "answerCached=true")
}

func TestCachedAnswerEqualsAFreshOne(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 2))
	changes := map[string]func(n int){
		"a file": func(n int) { w.write("helmfile/values.yaml", fmt.Sprint("read: ", n%10)) },
		"a template": func(n int) {
			w.write("chart/templates/echo.yaml", strings.Replace(echo, "kube", fmt.Sprint("kube", n), 1))
		},
		"a missing file": func(int) { w.toggle("helmfile/optional.yaml", "optional: true") },
		"a file's being": func(int) { w.toggle("helmfile/marker", "") },
		"a glob": func(int) {
			w.toggle("helmfile/parts/second.yaml", "releases: [{name: second, chart: ../../chart}]")
		},
		"a listing": func(int) {
			w.toggle("plain/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: b}}")
		},
		"a link":          func(int) { w.link("linked.yaml", fmt.Sprintf("targets/%d.yaml", random.IntN(2))) },
		"a link's target": func(n int) { w.write("targets/0.yaml", fmt.Sprint("target: ", n)) },
		"a linked folder": func(int) { w.link("chosen", []string{"plain", "kustomize"}[random.IntN(2)]) },
		"a variable":      func(n int) { w.env["ARGOCD_ENV_COLOUR"] = fmt.Sprint(n) },
		"a parameter": func(n int) {
			w.env[argocd.AppParameters] = fmt.Sprintf(`[{"name": "namespace", "string": "n%d"}]`, n%3)
		},
		"the version": func(n int) { w.env[argocd.KubeVersion] = fmt.Sprintf("1.%d.0", 30+n%5) },
		"an API":      func(int) { w.env[argocd.KubeAPIVersions] = []string{"", "example.com/v1"}[random.IntN(2)] },
		"an output":   w.setOutput,
		"a chart":     w.publish,
		"the policy": func(int) {
			w.setPolicy("shop", []string{"", "helmfile: {namespace: destination}"}[random.IntN(2)])
		},
		"the revision": func(int) { w.toggle("helmfile/stamped", "") },
		"nothing read": func(n int) { w.write("targets/unread.yaml", fmt.Sprint(n)) },
	}
	names, hits := slices.Sorted(maps.Keys(changes)), map[string]int{}
	for n := 1; n <= 4*len(names); n++ {
		if n%len(names) == 0 {
			random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		}
		name := names[n%len(names)]
		changes[name](n)
		w.env[argocd.AppRevision] = fmt.Sprint(n)
		for _, dir := range []string{"helmfile", "chart", "kustomize", "plain", "chosen"} {
			got, hit := w.render(Job{Request: render.Request{Dir: dir}, Trust: Person})
			if want, _ := w.render(Job{Request: render.Request{Dir: dir}, Trust: Person, Fresh: true}); got != want ||
				!strings.HasSuffix(got, "<nil>") {
				t.Fatalf("after a change of %s, %s gave (cached: %v)\n%s\nand afresh\n%s", name, dir, hit, got, want)
			}
			if hit {
				hits[dir]++
			}
		}
	}
	if len(hits) != 5 {
		t.Errorf("some renderer never got a cached answer: %v", hits)
	}
}

func TestCachedAnswerHidesNoChoiceThatIsOwed(t *testing.T) {
	w := newWorld(t)
	expect := func(dir, want string, wantHit bool) {
		t.Helper()
		got, hit := w.render(Job{Request: render.Request{Dir: dir}})
		if hit != wantHit || !strings.Contains(got, want) {
			t.Errorf("%s gave (cached: %v) %s, want %s", dir, hit, got, want)
		}
	}
	w.setPolicy("shop", "helmfile: {namespace: release}")
	expect("helmfile", "db-0", false)
	expect("helmfile", "db-0", true)
	w.setPolicy("shop", "")
	expect("helmfile", "Set helmfile.namespace", false)
	w.toggle("helmfile/bowline.yaml", "")
	expect("helmfile", "db-0", false)
	w.toggle("helmfile/bowline.yaml", "")
	expect("helmfile", "Set helmfile.namespace", false)

	w.write("plain/sub/deep/notes.yaml", "kind: note")
	expect("plain", "db-0", false)
	for _, name := range []string{"plain/new/b.yaml", "plain/sub/deep/b.yaml", "plain/sub/deep/notes.yaml"} {
		expect("plain", "db-0", true)
		w.write(name, "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}")
		expect("plain", "Set recurse", false)
		w.write(name, "kind: note")
		_, _ = w.render(Job{Request: render.Request{Dir: "plain"}})
	}
}

func TestCachedAnswerObeysThePolicy(t *testing.T) {
	w := newWorld(t)
	w.write("helmfile/bowline.yaml", "")
	first, _ := w.render(Job{Request: render.Request{Dir: "helmfile"}})
	if again, hit := w.render(Job{Request: render.Request{Dir: "helmfile"}}); !hit || again != first ||
		!strings.Contains(first, "db-0") {
		t.Fatalf("a confined render gave %s, and then (cached: %v) %s", first, hit, again)
	}
	w.setPolicy("bank", "")
	if got, hit := w.render(Job{Request: render.Request{Dir: "helmfile"}}); hit ||
		!strings.Contains(got, "may not use it") {
		t.Errorf("once its access was withdrawn it got %s", got)
	}
}

func (w *world) setLock(host string) {
	w.write("plain/bowline.yaml", "lock: true")
	w.write("plain/bowline.lock",
		"{version: 1, sources: [{source: infra, outputs: {host: "+host+"}, sensitive: [password]}]}")
}

func TestCachedAnswerFollowsTheLockAndNotTheState(t *testing.T) {
	w := newWorld(t)
	expect := func(after, want string, wantHit bool) {
		t.Helper()
		got, hit := w.render(Job{Request: render.Request{Dir: "plain"}})
		if hit != wantHit || !strings.Contains(got, want) {
			t.Errorf("after %s it got (cached: %v) %s", after, hit, got)
		}
	}
	expect("the start", "db-0", false)
	w.setLock("locked-1")
	expect("locking", "locked-1", false)
	w.setOutput(1)
	expect("an apply", "locked-1", true)
	w.setLock("locked-2")
	expect("a promotion", "locked-2", false)
	must(t, os.Remove(filepath.Join(w.outside, "outputs.json")))
	expect("the loss of the state", "locked-2", true)
	for _, rule := range []string{"applications", "destinations", "revisions", "paths", "outputs"} {
		w.setPolicy("shop], "+rule+": [other", "")
		expect("a change of allow."+rule, "allow."+rule, false)
		w.setPolicy("shop", "")
		expect("its undoing", "locked-2", true)
	}
	w.setOutput(1)
	w.setLock("db-1")
	w.write("plain/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a: <tf:infra.password>}}")
	expect("the use of a secret", "hunter2-1", false)
	w.setOutput(2)
	expect("a new secret and host", "bowline.lock is behind the state in host", false)
}

func TestCachedAnswerTellsTheWatcherWhatWasLocked(t *testing.T) {
	reports := make(chan string, 2)
	watcher := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		reports <- string(body)
	}))
	t.Cleanup(watcher.Close)
	t.Setenv("BOWLINE_WATCH_URL", watcher.URL)
	t.Setenv("BOWLINE_WATCH_TOKEN", "token")
	w := newWorld(t)
	w.setLock("locked")
	for _, wantHit := range []bool{false, true} {
		_, hit := w.render(Job{Request: render.Request{Dir: "plain"}})
		if report := <-reports; hit != wantHit || !strings.Contains(report, `"locked":[{"source":"infra"`) ||
			!strings.Contains(report, `"host"`) || strings.Contains(report, `"uses"`) {
			t.Errorf("cached: %v, with the report %s", hit, report)
		}
	}
}

func TestCachedAnswerFollowsTheKeysOfASensitiveOutput(t *testing.T) {
	w := newWorld(t)
	w.write("one/s.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: s},
  stringData: {a: "<tf:infra.db.replica | default 'none'>"}}`)
	for _, step := range []struct{ key, want string }{{"primary", "none"}, {"replica", "hunter2"}} {
		w.write(filepath.Join(w.outside, "outputs.json"),
			fmt.Sprintf(`{"db": {"type": ["map", "string"], "sensitive": true, "value": {%q: "hunter2"}}}`, step.key))
		if got, _ := w.render(Job{
			Request: render.Request{Dir: "one"}, Trust: Person,
		}); !strings.Contains(got, step.want) {
			t.Errorf("with the key %s it gave %s", step.key, got)
		}
	}
}

func TestAnswersThatAreNotKept(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.outside, "values.yaml"), "{}")
	w.link("out.yaml", filepath.Join(w.outside, "values.yaml"))
	w.write("hidden/Chart.yaml", "{apiVersion: v2, name: hidden, version: 1.0.0}")
	w.write("hidden/templates/s.yaml",
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ toJson .Values | quote }}}}")
	for entry, kept := range map[string]bool{
		"{a: b}":                                              true,
		"{a: {{ randAlpha 5 }}}":                              true,
		"{a: <tf:infra.password>}":                            false,
		`{a: {{ date "15:04" "" | quote }}}`:                  false,
		"{a: {{ now | quote }}}":                              false,
		`{a: {{ exec "echo" list | quote }}}`:                 false,
		`{a: "{{ expandenv "$ARGOCD_APP_REVISION_SHORT" }}"}`: false,
		"../out.yaml":                                         false,
		filepath.Join(w.outside, "values.yaml"):               false,
	} {
		w.write("one/helmfile.yaml.gotmpl", "releases: [{name: one, chart: ../hidden, values: ["+entry+"]}]")
		w.render(Job{Request: render.Request{Dir: "one"}, Trust: Person})
		if got, hit := w.render(Job{Request: render.Request{Dir: "one"}, Trust: Person}); hit != kept ||
			!strings.HasSuffix(got, "<nil>") {
			t.Errorf("with %s, cached is %v: %s", entry, hit, got)
		}
	}
}

func TestASourceThatOnlyAnOldAnswerUsedDoesNotCountAsUsed(t *testing.T) {
	w := newWorld(t)
	w.write("branch/bowline.yaml", "sources: {extra: {file: extra.json}}")
	w.write("branch/extra.json", `{"name": {"value": "extra"}}`)
	w.write("branch/helmfile.yaml.gotmpl", `values: [{host: <tf:infra.host>, name: <tf:extra.name>}]
---
releases: [{chart: ../chart, name: {{ if eq .Values.host "db-0" }}{{ .Values.name }}{{ else }}plain{{ end }} }]`)
	usesExtra := func() bool {
		request := render.Request{Root: w.root, Dir: filepath.Join(w.root, "branch"), Env: w.env}
		answer, err := w.engine.Render(t.Context(), Job{Request: request, Trust: Person})
		must(t, err)
		w.engine.writing.Wait()
		return slices.ContainsFunc(answer.Uses, func(use sources.Use) bool {
			return use.Ref.File != "" && (use.Whole || len(use.Names) > 0)
		})
	}
	if !usesExtra() {
		t.Fatal("the first render does not use it")
	}
	if w.setOutput(1); usesExtra() {
		t.Error("the second render still uses it")
	}
}
