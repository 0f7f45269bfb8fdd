//go:debug x509usefallbackroots=1

package builtin

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// These tests meet servers written from each service's API documents. Those with real servers are in test/e2e.

const state = `{"version": 4, "outputs": {"big": {"value": 9007199254740993, "type": "number"},
	"password": {"value": "hunter2", "type": "string", "sensitive": true}}}`

// masked is how state reads without allowSensitive.
const masked = "big=9007199254740993 password="

// TestMain trusts the test servers' certificate, and keeps every SDK
// from a developer's credentials and from metadata servers.
func TestMain(m *testing.M) {
	server, roots := httptest.NewTLSServer(nil), x509.NewCertPool()
	roots.AddCert(server.Certificate())
	x509.SetFallbackRoots(roots)
	server.Close()
	path, temp := os.Getenv("PATH"), os.TempDir()
	os.Clearenv()
	// Go uses no proxy for loopback, so this gets, and refuses, only what would leave the machine.
	outside := httptest.NewServer(http.NotFoundHandler())
	defer outside.Close()
	for name, value := range map[string]string{
		"PATH": path, "TMPDIR": temp, "HOME": "/nonexistent", "HTTP_PROXY": outside.URL, "HTTPS_PROXY": outside.URL,
		"AWS_EC2_METADATA_DISABLED": "true", "GCE_METADATA_HOST": outside.Listener.Addr().String(),
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeFiles returns a new directory with these files, all of which may be run.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// source is the entry "infra" of an operator's file, with a reader that lasts from one read to the next.
type source struct {
	t      *testing.T
	op     *config.Operator
	reader *sources.Reader
}

func newSource(t *testing.T, format string, args ...any) source {
	t.Helper()
	op, err := config.Load(writeFile(t, "sources:\n  infra: "+fmt.Sprintf(format, args...)))
	if err != nil {
		t.Fatal(err)
	}
	if entry := op.Sources["infra"]; entry.Allow == nil {
		entry.Allow = &config.Allow{Projects: []string{"*"}, Workspaces: []string{"*"}}
		op.Sources["infra"] = entry
	}
	return source{t, op, sources.NewReader(slog.New(slog.DiscardHandler))}
}

// want checks that a workspace reads as NAME=VALUE pairs, or fails with a text, and returns the source.
func (s source) want(workspace, want string) source {
	s.t.Helper()
	return s.wantRef(outputs.Ref{Workspace: workspace}, want)
}

func (s source) wantRef(ref outputs.Ref, want string) source {
	s.t.Helper()
	ref.Name = "infra"
	return s.wantIn(sources.Scope{Caller: shop}, ref, want)
}

func (s source) wantIn(scope sources.Scope, ref outputs.Ref, want string) source {
	s.t.Helper()
	set, err := s.reader.Session(s.op, scope).Outputs(s.t.Context(), ref)
	if err != nil {
		if want == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			s.t.Errorf("got the error %v, want %s", err, want)
		}
		return s
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(set.Outputs)) {
		pairs = append(pairs, name+"="+string(set.Outputs[name].Value))
	}
	if got := strings.Join(pairs, " "); got != want {
		s.t.Errorf("got %s, want %s", got, want)
	}
	return s
}
