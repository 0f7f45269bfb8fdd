//go:build e2e

package remote

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host"
)

// gitServer is git's own HTTP backend behind TLS. What is under /private needs a password.
type gitServer struct {
	*httptest.Server
	root    string
	entries []config.Repository
	packs   atomic.Int32
}

func newGitServer(t *testing.T) *gitServer {
	program, err := exec.LookPath("git")
	must(t, err)
	s := &gitServer{root: t.TempDir()}
	backend := &cgi.Handler{
		Path: program,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + s.root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("want ")) {
			s.packs.Add(1)
		}
		_, password, _ := r.BasicAuth()
		if rest, moved := strings.CutPrefix(r.RequestURI, "/renamed/"); moved {
			http.Redirect(w, r, "/public/"+rest, http.StatusMovedPermanently)
		} else if strings.HasPrefix(r.URL.Path, "/private") && password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	ca := save(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	s.entries = []config.Repository{
		{URL: s.URL, CAFile: ca, Allow: &config.Allow{Projects: []string{"*"}}},
		{URL: s.URL + "/private", CAFile: ca, Username: "ci", PasswordFile: save(t, "hunter2"), Allow: forShop},
	}
	return s
}

func (s *gitServer) git(t *testing.T, repo string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = filepath.Join(s.root, repo), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *gitServer) commit(t *testing.T, repo, name, text string) string {
	must(t, os.MkdirAll(filepath.Join(s.root, repo), 0o700))
	must(t, os.WriteFile(filepath.Join(s.root, repo, name), []byte(text), 0o600))
	s.git(t, repo, "init", "--initial-branch=main")
	s.git(t, repo, "add", name)
	s.git(t, repo, "commit", "-m", name)
	return s.git(t, repo, "rev-parse", "HEAD")
}

func readTree(t *testing.T, f *Fetcher, url, revision, name string) (string, error) {
	got, err := f.Fetch(t.Context(), host.RemoteRef{URL: url, Git: true, Revision: revision})
	if err != nil {
		return "", err
	}
	for files := tar.NewReader(bytes.NewReader(got.Data)); ; {
		header, err := files.Next()
		if err != nil {
			return "", errors.New("the tree has no " + name)
		}
		if header.Name == name {
			text, err := io.ReadAll(files)
			return string(text), err
		}
	}
}

func wantFile(t *testing.T, f *Fetcher, url, revision, name, want string) {
	t.Helper()
	if got, err := readTree(t, f, url, revision, name); err != nil || got != want {
		t.Errorf("%s at %q: got %q, %v; want %q", name, revision, got, err, want)
	}
}

func TestGitRevisions(t *testing.T) {
	s := newGitServer(t)
	s.commit(t, "public", ".gitattributes", "a.yaml export-ignore\n")
	first := s.commit(t, "public", "a.yaml", "first")
	s.git(t, "public", "tag", "-a", "-m", "tag", "v1")
	s.git(t, "public", "branch", "feature/main")
	s.commit(t, "public", "a.yaml", "second")
	for revision, want := range map[string]string{
		"": "second", "main": "second", "v1": "first", "feature/main": "first", "refs/tags/v1": "first", first: "first",
		first[:8]: "first",
	} {
		wantFile(t, fetcher(t.TempDir(), shop, s.entries...), s.URL+"/public", revision, "a.yaml", want)
	}
	f := fetcher(t.TempDir(), shop, s.entries...)
	wantFile(t, f, s.URL+"/renamed", "", "a.yaml", "second")
	for _, revision := range []string{"absent", "abcdef12", strings.Repeat("a", 40)} {
		_, err := readTree(t, f, s.URL+"/public", revision, "a.yaml")
		wantError(t, err, "no such branch, tag or commit")
	}
	_, err := readTree(t, f, s.URL+"/absent", "", "a.yaml")
	wantError(t, err, "404")
}

func TestGitCommitsAreCachedAndBranchesFollowed(t *testing.T) {
	s := newGitServer(t)
	f, url := fetcher(t.TempDir(), shop, s.entries...), s.URL+"/private"
	first := s.commit(t, "private", "a.yaml", "first")
	wantFile(t, f, url, "main", "a.yaml", "first")
	downloaded := s.packs.Load()
	wantFile(t, f, url, "main", "a.yaml", "first")
	if downloaded == 0 || s.packs.Load() != downloaded {
		t.Error("an unchanged branch was downloaded again")
	}
	s.commit(t, "private", "a.yaml", "second")
	wantFile(t, f, url, "main", "a.yaml", "second")

	other := fetcher("", stranger, s.entries...)
	other.Cache = f.Cache
	_, err := readTree(t, other, url, first, "a.yaml")
	wantError(t, err, "401 Unauthorized; repositories[1] in the operator's file was not used")
	s.Close()
	wantFile(t, f, url, first, "a.yaml", "first")
}

func TestEachSubmoduleMeetsThePolicy(t *testing.T) {
	s, cache := newGitServer(t), t.TempDir()
	inner := s.commit(t, "private", "a.yaml", "inner")
	s.commit(t, "public", "top.yaml", "top")
	s.git(t, "public", "update-index", "--add", "--cacheinfo", "160000,"+inner+",vendor/lib")
	top := s.commit(t, "public", ".gitmodules", "[submodule \"a.b\"]\npath = vendor/lib\nurl = ../private\n")
	wantFile(t, fetcher(cache, shop, s.entries...), s.URL+"/public", top, "vendor/lib/a.yaml", "inner")
	wantFile(t, fetcher(cache, shop, s.entries...), s.URL+"/public", top, "top.yaml", "top")
	wantFile(t, fetcher(cache, shop, s.entries...), s.URL+"/public", top, "vendor/lib/.git/", "")
	_, err := readTree(t, fetcher(cache, stranger, s.entries...), s.URL+"/public", top, "top.yaml")
	wantError(t, err, "(submodule vendor/lib)")
}

func TestOnlyAPersonHasTheirGitConfiguration(t *testing.T) {
	s, person := newGitServer(t), config.Caller{Person: true}
	s.commit(t, "private", "a.yaml", "text")
	t.Setenv("GIT_DIR", t.TempDir())
	t.Setenv("GIT_SSL_CAINFO", s.entries[0].CAFile)
	t.Setenv("GIT_CONFIG_GLOBAL",
		save(t, "[credential]\nhelper = \"!f() { echo username=me; echo password=hunter2; }; f\"\n"))
	wantFile(t, fetcher(t.TempDir(), person), s.URL+"/private", "", "a.yaml", "text")
	wantFile(t, fetcher(t.TempDir(), person), filepath.Join(s.root, "private"), "", "a.yaml", "text")
	_, err := readTree(t, fetcher(t.TempDir(), shop, s.entries[0]), s.URL+"/private", "", "a.yaml")
	wantError(t, err, "add an entry to repositories")
}
