package plugin

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sirupsen/logrus"

	"github.com/bowline/bowline/internal/argocd/cmptest"
	"github.com/bowline/bowline/internal/support/waittest"
)

func TestMain(m *testing.M) {
	ServeWorker()
	logrus.SetOutput(io.Discard)
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files maps paths to their text. A text that begins with "-> " is a link's target.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range f {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o755))
		}
	}
	return root
}

func (f files) archive(t *testing.T) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	must(t, w.AddFS(os.DirFS(f.write(t))))
	must(t, w.Close())
	must(t, zipped.Close())
	return out.Bytes()
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: %s\n", name, value)
}

// helmfileWith is a repository whose one release shows the value, which may be a template.
func helmfileWith(value string) files {
	return files{
		"helmfile.yaml.gotmpl":    "releases:\n- name: web\n  chart: ./chart\n  values:\n  - value: " + value + "\n",
		"chart/Chart.yaml":        "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/cm.yaml": configMap("web", "{{ .Values.value | quote }}"),
	}
}

// chartServer serves web 1.0.0, a ConfigMap that holds the given mark.
type chartServer struct {
	url       string
	downloads atomic.Int32
	// gate, while it is locked, holds downloads back.
	gate sync.RWMutex
}

func serveChart(t *testing.T, mark string) *chartServer {
	chart := files{
		"web/Chart.yaml":        "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/cm.yaml": configMap("web", mark+"-{{ .Release.Namespace }}"),
	}.archive(t)
	s := &chartServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = fmt.Fprintf(w, "apiVersion: v1\nentries:\n  web:\n  - {apiVersion: v2, name: web, version: 1.0.0, "+
				"digest: '%x', urls: [web.tgz]}\n", sha256.Sum256(chart))
			return
		}
		s.downloads.Add(1)
		s.gate.RLock()
		defer s.gate.RUnlock()
		_, _ = w.Write(chart)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *chartServer) helmfile() files {
	return files{"helmfile.yaml": "repositories: [{name: charts, url: '" + s.url +
		"'}]\nreleases: [{name: web, chart: charts/web, version: 1.0.0}]\n"}
}

// running is a sidecar that is served by this process.
type running struct {
	Options
	t *testing.T
	// stop asks it to stop, and wait returns what Serve did.
	stop func()
	wait func() error

	mu  sync.Mutex
	log bytes.Buffer
}

func (r *running) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *running) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func newOptions(t *testing.T, operator string) Options {
	// The test's own directory has too long a name for a socket.
	sockets, err := os.MkdirTemp("", "sock")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	t.Setenv("ARGOCD_PLUGINSOCKFILEPATH", sockets)
	config := files{"config.yaml": "confinement: best-effort\n" + operator}.write(t)
	return Options{
		SocketDir: sockets,
		WorkDir:   t.TempDir(),
		CacheDir:  t.TempDir(),
		Config:    config + "/config.yaml",
		Listen:    "127.0.0.1:0",
	}
}

func start(t *testing.T, operator string) *running { return startWith(t, newOptions(t, operator)) }

// startWith fails the test if the sidecar leaves a socket or a temporary file behind.
func startWith(t *testing.T, options Options) *running {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	r := &running{Options: options, t: t, stop: stop, wait: sync.OnceValue(func() error { return <-ended })}
	options.Log = slog.New(slog.NewJSONHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.Log = options.Log
	go func() { ended <- Serve(ctx, options) }()
	t.Cleanup(func() {
		stop()
		must(t, r.wait())
		for _, dir := range []string{options.SocketDir, options.WorkDir} {
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		}
	})
	waittest.Until(t, "the sidecar serves", func() bool {
		return len(ended) > 0 || strings.Contains(r.logged(), `"serving"`)
	})
	return r
}

// get returns the status and body of one of the sidecar's pages.
func (r *running) get(path string) string {
	r.t.Helper()
	address := regexp.MustCompile(`"listen":"(.*?)"`).FindStringSubmatch(r.logged())[1]
	response, err := http.Get("http://" + address + path)
	must(r.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response.Status + "\n" + string(body)
}

func (r *running) hasMetric(line string) bool {
	return strings.Contains(r.get("/metrics"), "\n"+line+"\n")
}

// request is for an Application in the project of the same name, with that namespace as its destination.
func request(root, app string) cmptest.Request {
	return cmptest.Request{Plugin: "bowline", Root: root, Env: []string{
		"ARGOCD_APP_NAME=" + app, "ARGOCD_APP_NAMESPACE=" + app, "ARGOCD_APP_PROJECT_NAME=" + app,
		"ARGOCD_APP_SOURCE_REPO_URL=https://git.example.com/acme/deploy", "KUBE_VERSION=1.34",
	}}
}

// wantValue checks that a request gives one ConfigMap, which holds the value.
func wantValue(t *testing.T, r cmptest.Request, value string) {
	t.Helper()
	manifests, err := cmptest.Generate(t.Context(), r)
	if err != nil || len(manifests) != 1 || !strings.Contains(manifests[0], `"value":"`+value+`"`) {
		t.Errorf("got %q, %v; want the value %q", manifests, err, value)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v; want an error with %q", err, part)
		}
	}
}
