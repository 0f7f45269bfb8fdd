package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}

func archiveOf(t testing.TB, version, description string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	files := tar.NewWriter(zipped)
	text := fmt.Sprintf("apiVersion: v2\nname: web\nversion: %s\ndescription: %s\n", version, description)
	must(t, files.WriteHeader(&tar.Header{Name: "web/Chart.yaml", Size: int64(len(text)), Mode: 0o644}))
	_, err := io.WriteString(files, text)
	must(t, errors.Join(err, files.Close(), zipped.Close()))
	return out.Bytes()
}

// server records what it answers, and asks for a password if it has one.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	password string
	files    map[string][]byte
	answers  []string
	// spoil, if set, changes a file on its way and leaves its ETag, as a faulty proxy does.
	spoil func([]byte) []byte
}

func newServer(t testing.TB, handler http.Handler) *server {
	s := &server{files: map[string][]byte{"/charts/index.yaml": []byte("apiVersion: v1\nentries:\n  web:\n")}}
	if handler == nil {
		handler = http.HandlerFunc(s.serveFile)
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		answer := httptest.NewRecorder()
		if _, password, _ := r.BasicAuth(); password != s.password {
			answer.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			answer.WriteHeader(http.StatusUnauthorized)
		} else {
			handler.ServeHTTP(answer, r)
		}
		s.answers = append(s.answers, fmt.Sprint(answer.Code, " ", filepath.Base(r.URL.Path)))
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) serveFile(w http.ResponseWriter, r *http.Request) {
	data, ok := s.files[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if strings.HasSuffix(r.URL.Path, "index.yaml") {
		data = append(slices.Clip(data), "generated: 2026-01-01T00:00:00Z\n"...)
	}
	w.Header().Set("ETag", `"`+digestOf(data)+`"`)
	if s.spoil != nil {
		data = s.spoil(data)
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func (s *server) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

// publish lists the archive under base, which is empty for a relative URL.
func (s *server) publish(t testing.TB, version, base string) []byte {
	archive := archiveOf(t, version, s.URL)
	s.change(func() {
		s.files["/charts/web-"+version+".tgz"] = archive
		s.files["/charts/index.yaml"] = fmt.Appendf(s.files["/charts/index.yaml"],
			"  - name: web\n    version: %s\n    urls: [%sweb-%s.tgz]\n", version, base, version)
	})
	return archive
}

// list adds an entry to the index as it is given.
func (s *server) list(entry string) {
	s.change(func() { s.files["/charts/index.yaml"] = append(s.files["/charts/index.yaml"], entry...) })
}

func (s *server) ref(version string) host.ChartRef {
	return host.ChartRef{Repo: s.URL + "/charts", Name: "web", Version: version}
}

// wantAnswers checks the answers since the last call.
func (s *server) wantAnswers(t *testing.T, want string) {
	t.Helper()
	s.change(func() {
		if got := strings.Join(s.answers, ", "); got != want {
			t.Errorf("the server answered [%s], want [%s]", got, want)
		}
		s.answers = nil
	})
}

type silent struct{}

func (silent) Step(string, string) func() { return func() {} }
func (silent) Warn(string)                {}

// machine is a cache directory and an operator's file. Each render is as if in a new process.
type machine struct {
	dir string
	op  config.Operator
}

func (m *machine) render(project string) *Session {
	return NewStore().Session(diskcache.New(m.dir, 1<<20),
		access.NewBroker().For(&m.op, config.Caller{Project: project}), silent{})
}

func (m *machine) giveShopThePassword(t *testing.T, url string) {
	file := filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(file, []byte("hunter2"), 0o600))
	m.op.Repositories = []config.Repository{
		{URL: url, Username: "ci", PasswordFile: file, Allow: &config.Allow{Projects: []string{"shop"}}},
	}
}

func pull(t *testing.T, s *Session, ref host.ChartRef) ([]byte, error) {
	chart, err := s.ResolveChart(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	return s.ChartArchive(t.Context(), chart.Digest)
}

func wantChart(t *testing.T, s *Session, ref host.ChartRef, want []byte) {
	t.Helper()
	if got, err := pull(t, s, ref); err != nil || !bytes.Equal(got, want) {
		t.Errorf("version %q: got another archive, or %v", ref.Version, err)
	}
}

func TestPinnedChartNeedsNoNetworkOnceCached(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	one, two := repo.publish(t, "1.0.0", ""), repo.publish(t, "v2.0.0", repo.URL+"/charts/")
	for _, want := range []string{"200 index.yaml, 200 web-1.0.0.tgz, 200 web-v2.0.0.tgz", ""} {
		s := m.render("shop")
		wantChart(t, s, repo.ref("1.0.0"), one)
		wantChart(t, s, repo.ref("2.0.0"), two)
		repo.wantAnswers(t, want)
		if hits, misses := s.Counts(); hits+misses != 2 || (hits == 2) != (want == "") {
			t.Errorf("%d hits and %d misses", hits, misses)
		}
	}
}

func TestUnpinnedChartIsRevalidated(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	first := repo.publish(t, "1.0.0", "")
	wantChart(t, m.render("shop"), repo.ref("1.0"), first)
	repo.wantAnswers(t, "200 index.yaml, 200 web-1.0.0.tgz")
	s := m.render("shop")
	wantChart(t, s, repo.ref("1.0"), first)
	wantChart(t, s, repo.ref(""), first)
	repo.wantAnswers(t, "304 index.yaml")

	patch, candidate := repo.publish(t, "1.0.1", ""), repo.publish(t, "2.0.0-rc.1", "")
	wantChart(t, m.render("shop"), repo.ref("1.0"), patch)
	devel := repo.ref("")
	wantChart(t, m.render("shop"), devel, patch)
	devel.Devel = true
	wantChart(t, m.render("shop"), devel, candidate)

	repo.Close()
	_, err := pull(t, m.render("shop"), repo.ref("1.0"))
	wantError(t, err, "cannot fetch")
}

func TestSimultaneousRendersDownloadOnce(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archive := repo.publish(t, "1.0.0", "")
	var renders sync.WaitGroup
	for range 20 {
		renders.Go(func() { wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive) })
	}
	renders.Wait()
	repo.change(func() {
		repo.answers = slices.DeleteFunc(repo.answers, func(a string) bool { return a == "304 index.yaml" })
	})
	repo.wantAnswers(t, "200 index.yaml, 200 web-1.0.0.tgz")
}

func TestOneNameInTwoRepositories(t *testing.T) {
	m := machine{dir: t.TempDir()}
	for range 2 {
		repo := newServer(t, nil)
		wantChart(t, m.render("shop"), repo.ref("1.0.0"), repo.publish(t, "1.0.0", ""))
	}
}

func TestCachedPrivateChartStaysPrivate(t *testing.T) {
	private, public, m := newServer(t, nil), newServer(t, nil), machine{dir: t.TempDir()}
	archive := private.publish(t, "1.0.0", "")
	private.password = "hunter2"
	public.publish(t, "1.0.0", private.URL+"/charts/")
	m.giveShopThePassword(t, private.URL)
	for _, ref := range []host.ChartRef{
		private.ref("1.0.0"), public.ref("1.0.0"), {Repo: private.URL + "/charts/web-1.0.0.tgz"},
	} {
		wantChart(t, m.render("shop"), ref, archive)
		_, err := pull(t, m.render("other"), ref)
		wantError(t, err, "allow.projects")
	}
	_, err := m.render("other").ChartArchive(t.Context(), digestOf(archive))
	wantError(t, err, "did not resolve")

	own := private.ref("1.0.0")
	own.Access = host.Access{Username: "me", Password: "hunter2"}
	wantChart(t, m.render("other"), own, archive)
	own.Access.Password = "guess"
	_, err = pull(t, m.render("other"), own)
	wantError(t, err, "did not accept the credentials that the repository gave")

	m.op.Network.Anonymous = []string{}
	_, err = pull(t, m.render("shop"), public.ref("1.0.0"))
	wantError(t, err, "network.anonymous")
}

func TestOwnCredentialsReachAnotherHostOnlyIfPassed(t *testing.T) {
	repo, storage, m := newServer(t, nil), newServer(t, nil), machine{dir: t.TempDir()}
	repo.publish(t, "1.0.0", storage.URL+"/charts/")
	archive := storage.publish(t, "1.0.0", "")
	repo.password, storage.password = "hunter2", "hunter2"
	ref := repo.ref("1.0.0")
	ref.Access = host.Access{Username: "me", Password: "hunter2"}
	_, err := pull(t, m.render("shop"), ref)
	wantError(t, err, "401")
	ref.Access.PassCredentials = true
	wantChart(t, m.render("shop"), ref, archive)
}

func TestAnyCorruptEntryIsFetchedAgain(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archive := repo.publish(t, "1.0.0", "")
	render := func() {
		wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive)
		wantChart(t, m.render("shop"), repo.ref("1.x"), archive)
	}
	render()
	files, err := filepath.Glob(filepath.Join(m.dir, "*"))
	must(t, err)
	for subset := range 1 << len(files) {
		for n, file := range files {
			if subset>>n&1 == 1 {
				must(t, os.WriteFile(file, []byte("something else entirely"), 0o600))
			}
		}
		render()
	}
}

func TestUnwritableCacheCostsOneDownload(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: filepath.Join(os.DevNull, "cache")}
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), repo.publish(t, "1.0.0", ""))
	repo.wantAnswers(t, "200 index.yaml, 200 web-1.0.0.tgz")
}

func TestChartRepublishedAfterItsArchiveWasLost(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	repo.publish(t, "1.0.0", "")
	s := m.render("shop")
	chart, err := s.ResolveChart(t.Context(), repo.ref("1.0.0"))
	must(t, err)
	s.cache.Delete(archiveKey(chart.Digest))
	again := archiveOf(t, "1.0.0", "again")
	repo.change(func() { repo.files["/charts/web-1.0.0.tgz"] = again })
	_, err = s.ChartArchive(t.Context(), chart.Digest)
	wantError(t, err, "published again")
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), again)
}

func TestWhatIsNotAChartIsNeverStored(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archive := repo.publish(t, "1.0.0", "")
	for _, data := range [][]byte{[]byte("<html>Sign in</html>"), archive[:len(archive)-5], {}} {
		repo.change(func() { repo.files["/charts/web-1.0.0.tgz"] = data })
		_, err := pull(t, m.render("shop"), repo.ref("1.0.0"))
		wantError(t, err, "not a whole chart archive")
	}
	repo.change(func() { repo.files["/charts/web-1.0.0.tgz"] = archive })
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive)
}

func TestArchiveByURL(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archive := repo.publish(t, "1.0.0", "")
	for _, want := range []string{"200 web-1.0.0.tgz", "304 web-1.0.0.tgz"} {
		chart, err := m.render("shop").ResolveChart(t.Context(), host.ChartRef{
			Repo: repo.URL + "/charts/web-1.0.0.tgz",
		})
		if err != nil || chart != (host.Chart{Name: "web", Version: "1.0.0", Digest: digestOf(archive)}) {
			t.Errorf("got %+v, %v", chart, err)
		}
		repo.wantAnswers(t, want)
	}
}

func TestErrorsNameTheFix(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	repo.publish(t, "1.0.0", "")
	repo.publish(t, "3.0.0", "file:///etc/")
	for want, ref := range map[string]host.ChartRef{
		"did you mean web?":           {Repo: repo.URL + "/charts/", Name: "wep"},
		"the newest are 3.0.0, 1.0.0": repo.ref("2.x"),
		"neither a version":           repo.ref("latest"),
		`scheme "file"`:               repo.ref("3.0.0"),
		"404 Not Found":               {Repo: repo.URL + "/other?token=hunter2", Name: "web"},
		"downloader plugins":          {Repo: "s3://bucket", Name: "web"},
	} {
		_, err := pull(t, m.render("shop"), ref)
		wantError(t, err, want)
	}
}

func BenchmarkWarmResolve(b *testing.B) {
	repo, m := newServer(b, nil), machine{dir: b.TempDir()}
	repo.publish(b, "1.0.0", "")
	for b.Loop() {
		_, err := m.render("shop").ResolveChart(b.Context(), repo.ref("1.0.0"))
		must(b, err)
	}
}
