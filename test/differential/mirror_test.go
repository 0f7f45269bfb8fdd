package differential

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// mirror is a chart repository, an OCI registry, a git server and a web server on loopback.
// The first segment of a repository's path, or of an OCI name, chooses a shelf of charts.
type mirror struct {
	http, https, host string
	// env makes a program trust the mirror, and sends any other request to a proxy that fails the test.
	env []string
	mux *http.ServeMux

	shelves map[string][]chart
	gitRoot string
}

type chart struct {
	metadata harness.Object
	archive  string
}

func startMirror(t *testing.T) *mirror {
	git, err := exec.LookPath("git")
	check(t, err)
	m := &mirror{mux: http.NewServeMux(), shelves: map[string][]chart{}, gitRoot: harness.TempDir(t)}
	m.mux.HandleFunc("/", m.serveRepository)
	m.mux.HandleFunc("/v2/", m.serveRegistry)
	m.mux.Handle("/git/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/git", Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + m.gitRoot, "GIT_HTTP_EXPORT_ALL=1"},
	})
	plain, secure := httptest.NewServer(m.mux), httptest.NewUnstartedServer(m.mux)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a program tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	for _, server := range []*httptest.Server{plain, secure, proxy} {
		t.Cleanup(server.Close)
	}
	m.http, m.https, m.host = plain.URL, secure.URL, secure.Listener.Addr().String()
	ca := harness.WriteFile(t, "ca.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	m.env = []string{
		"SSL_CERT_FILE=" + ca, "SSL_CERT_DIR=" + filepath.Dir(ca), "no_proxy=127.0.0.1", "GIT_ALLOW_PROTOCOL=http:file",
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		m.env = append(m.env, name+"="+proxy.URL)
	}
	return m
}

// publish packages a chart. It must come before any request.
func (m *mirror) publish(t testing.TB, shelf string, files harness.Files) chart {
	metadata := harness.ParseObjects(t, files["Chart.yaml"])[0]
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		check(t, archive.WriteHeader(&tar.Header{
			Name: metadata.String("name") + "/" + name, Mode: 0o644, Size: int64(len(files[name])),
		}))
		_, err := io.WriteString(archive, files[name])
		check(t, err)
	}
	check(t, archive.Close())
	check(t, zipped.Close())
	c := chart{metadata, packed.String()}
	m.shelves[shelf] = append(m.shelves[shelf], c)
	return c
}

// publishGit serves files as the branches main and master and the tag v1, and returns the repository's URL.
func (m *mirror) publishGit(t testing.TB, name string, files harness.Files) string {
	repo := harness.NewRepo(t, files)
	repo.Git(t, "branch", "master")
	repo.Git(t, "tag", "v1")
	repo.Git(t, "clone", "--quiet", "--bare", ".", filepath.Join(m.gitRoot, name+".git"))
	return m.gitURL(name)
}

func (m *mirror) gitURL(name string) string { return m.http + "/git/" + name + ".git" }

func (m *mirror) serveRepository(w http.ResponseWriter, r *http.Request) {
	shelf, _, _ := strings.Cut(r.URL.Path[1:], "/")
	entries := map[string][]harness.Object{}
	for _, c := range m.shelves[shelf] {
		name := c.metadata.String("name")
		file := name + "-" + c.metadata.String("version") + ".tgz"
		if file == path.Base(r.URL.Path) {
			_, _ = io.WriteString(w, c.archive)
			return
		}
		entry := maps.Clone(c.metadata)
		entry["urls"], entry["digest"] = []string{file}, strings.TrimPrefix(digest(c.archive), "sha256:")
		entries[name] = append(entries[name], entry)
	}
	if path.Base(r.URL.Path) != "index.yaml" {
		http.NotFound(w, r)
		return
	}
	_ = json.NewEncoder(w).Encode(harness.Object{"apiVersion": "v1", "entries": entries})
}

const manifestType = "application/vnd.oci.image.manifest.v1+json"

func digest(blob string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))) }

func (c chart) config() string { return c.metadata.String() }

func (c chart) manifest() string {
	describe := func(kind, blob string) string {
		return fmt.Sprintf(`{"mediaType":"application/vnd.cncf.helm.%s","digest":%q,"size":%d}`,
			kind, digest(blob), len(blob))
	}
	return fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
		manifestType, describe("config.v1+json", c.config()), describe("chart.content.v1.tar+gzip", c.archive))
}

// serveRegistry answers /v2/SHELF/.../NAME/{tags,manifests,blobs}/REFERENCE.
func (m *mirror) serveRegistry(w http.ResponseWriter, r *http.Request) {
	segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	if len(segments) < 5 {
		return
	}
	name, reference := segments[len(segments)-3], segments[len(segments)-1]
	var tags []string
	for _, c := range m.shelves[segments[1]] {
		if c.metadata.String("name") != name {
			continue
		}
		tag := strings.ReplaceAll(c.metadata.String("version"), "+", "_")
		tags = append(tags, tag)
		for i, blob := range []string{c.manifest(), c.config(), c.archive} {
			if reference != tag && reference != digest(blob) {
				continue
			}
			if i == 0 {
				w.Header().Set("Content-Type", manifestType)
			}
			w.Header().Set("Docker-Content-Digest", digest(blob))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(blob))
			return
		}
	}
	if reference != "list" || len(tags) == 0 {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(harness.Object{"name": name, "tags": tags})
}
