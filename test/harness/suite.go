// Package harness runs Kubernetes, Argo CD, Bowline and the servers around them as processes on
// loopback, for the end-to-end tests. ../README.md shows how to use it.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// isolatedVariable is set in the processes that are in the suite's own network namespace.
const isolatedVariable = "BOWLINE_TEST_ISOLATED"

const isolationAdvice = "allow user namespaces on Linux, " +
	"or set ISOLATE=no to let Argo CD's controller serve its metrics on every address of this machine"

func isolationDeclined() bool { return os.Getenv("ISOLATE") == "no" }

// suite is what the tests of one binary share.
var suite struct {
	dir      string
	watchdog *watchdog
}

// Main runs a package's tests and then stops what they started. Call it from TestMain.
func Main(m *testing.M) {
	if dir := os.Getenv(watchdogVariable); dir != "" {
		cleanUpAfter(os.Stdin, dir)
		return
	}
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The name is short because a socket's path must fit 107 bytes.
	if suite.dir, err = os.MkdirTemp("", "e2e"); err != nil {
		return err
	}
	if err := os.Mkdir(logDir(), 0o755); err != nil {
		return err
	}
	if err := os.Setenv("PATH", Tools("bin")+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	if suite.watchdog, err = startWatchdog(suite.dir); err != nil {
		return err
	}
	code := m.Run()
	err = findPlanted()
	suite.watchdog.finish()
	switch {
	case err != nil:
		return fmt.Errorf("%w; the logs are in %s", err, logDir())
	case code != 0:
		return fmt.Errorf("the logs are in %s", logDir())
	}
	return os.RemoveAll(suite.dir)
}

func logDir() string { return filepath.Join(suite.dir, "logs") }

// Checkout returns a path inside the Bowline repository.
func Checkout(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(elements...))
}

// Tools returns a path inside the directory that `make tools` fills.
func Tools(elements ...string) string {
	return filepath.Join(cmp.Or(os.Getenv("TOOLS"), Checkout(".tools")), filepath.Join(elements...))
}

// TempDir returns a new directory with a short path. Unlike t.TempDir it lasts until the suite
// ends, so a shared process that still reads it does not fail.
func TempDir(t testing.TB) string {
	t.Helper()
	if suite.dir == "" {
		t.Fatal("the harness is not running: call harness.Main from TestMain")
	}
	dir, err := os.MkdirTemp(suite.dir, "")
	check(t, err)
	return dir
}

// shared is a value that the first test to ask for it makes, and all later ones use.
type shared[T any] struct {
	mu    sync.Mutex
	tried string
	value *T
}

func (s *shared[T]) get(t testing.TB, start func(testing.TB) *T) *T {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tried == "" {
		s.tried = t.Name()
		s.value = start(t)
	}
	if s.value == nil {
		t.Fatalf("a shared %T did not start: see %s", s.value, s.tried)
	}
	return s.value
}

// started returns the value if a test has made it, and otherwise nil.
func (s *shared[T]) started() *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value
}

var bowline shared[string]

// Bowline returns the path of the binary under test: $BOWLINE, or else a fresh `make build`.
func Bowline(t testing.TB) string {
	t.Helper()
	return *bowline.get(t, func(t testing.TB) *string {
		path := os.Getenv("BOWLINE")
		if path == "" {
			Run(t, Command{Program: "make", Args: []string{"build"}, Dir: Checkout(), Env: os.Environ()})
			path = Checkout("bin", "bowline")
		}
		return &path
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
