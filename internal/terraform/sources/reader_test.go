package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/waittest"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// scripted is an http backend that gives the next of its answers to each request.
type scripted struct {
	mu      sync.Mutex
	answers []http.HandlerFunc
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.answers) == 0 {
		w.WriteHeader(http.StatusTeapot)
		return
	}
	answer := s.answers[0]
	s.answers = s.answers[1:]
	answer(w, r)
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hunter2", code) }
}

func version(host string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", host)
		_, _ = fmt.Fprint(w, stateWith(host))
	}
}

func TestEveryReadAsksTheServer(t *testing.T) {
	t.Parallel()
	script := &scripted{}
	server := httptest.NewServer(script)
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "/state?token=hunter2"
	op := &config.Operator{Sources: map[string]config.Source{"infra": {Backend: "http",
		Config: backend.Settings{"address": {Text: address}}}}}
	unchanged := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == "one" {
			w.WriteHeader(http.StatusNotModified)
		}
	}
	broken := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		_, _ = fmt.Fprint(w, stateWith("broken"))
	}
	reader := newReader()
	for _, step := range []struct {
		name    string
		answers []http.HandlerFunc
		want    string
		kind    error
	}{
		{"first", []http.HandlerFunc{version("one")}, "db_host=one", nil},
		{"unchanged", []http.HandlerFunc{unchanged}, "db_host=one", nil},
		{"down", slices.Repeat([]http.HandlerFunc{status(503)}, 3), "503", outputs.ErrUnreachable},
		{"passing faults", []http.HandlerFunc{status(429), broken, version("two")}, "db_host=two", nil},
		{"revoked", []http.HandlerFunc{status(403), status(403)}, "403", outputs.ErrDenied},
		{"deleted", []http.HandlerFunc{status(404)}, "does not exist", outputs.ErrNoState},
		{"empty", []http.HandlerFunc{status(204)}, "does not exist", outputs.ErrNoState},
	} {
		script.answers = step.answers
		session := reader.Session(op, Scope{Caller: person})
		set, err := session.Outputs(t.Context(), outputs.Ref{Name: "infra"})
		got := outcome(set, err)
		if !strings.Contains(got, step.want) || outputs.KindOf(err) != step.kind || len(script.answers) > 0 ||
			strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, with %d answers left", step.name, got, len(script.answers))
		}
		if again, againErr := session.Outputs(t.Context(), outputs.Ref{Name: "other",
			From: "infra"}); outputs.KindOf(againErr) != step.kind || err == nil && outcome(again, againErr) != got {
			t.Errorf("%s: under another name, one session got %s", step.name, outcome(again, againErr))
		}
	}
}

func TestFailedReadsLeaveNoConnectionsOpen(t *testing.T) {
	var open atomic.Int64
	// A body that is left unread would close its connection anyway.
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.Start()
	defer server.Close()
	op := &config.Operator{Sources: map[string]config.Source{"infra": {Backend: "http",
		Config: backend.Settings{"address": {Text: server.URL}}}}}
	reader := newReader()
	for range 20 {
		_, err := reader.Session(op, Scope{Caller: person}).Outputs(t.Context(), outputs.Ref{Name: "infra"})
		if !errors.Is(err, outputs.ErrDenied) {
			t.Fatal(err)
		}
	}
	waittest.Until(t, "all connections are closed", func() bool {
		runtime.GC()
		return open.Load() == 0
	})
}

// readFunc is a backend that a test scripts.
type readFunc func() string

func (f readFunc) Read(context.Context, backend.Request) (*backend.State, error) {
	return &backend.State{Body: io.NopCloser(strings.NewReader(stateWith(f())))}, nil
}

// scriptedSource returns a function that reads, in a session of its own, from the backend.
func scriptedSource(scripted backend.Backend) func(context.Context) (*outputs.Set, error) {
	open := func(context.Context, backend.Settings) (backend.Backend, error) { return scripted, nil }
	backend.Register(backend.Kind{Name: "scripted", Secret: []string{"password"}, Open: open})
	source := config.Source{Backend: "scripted", Config: backend.Settings{"password": {Text: "hunter2"}}}
	op, reader := &config.Operator{Sources: map[string]config.Source{"infra": source}}, newReader()
	return func(ctx context.Context) (*outputs.Set, error) {
		return reader.Session(op, Scope{Caller: person}).Outputs(ctx, outputs.Ref{Name: "infra"})
	}
}

func TestRendersShareOnlyAReadThatBeganAfterThem(t *testing.T) {
	for name, firstReadTakes := range map[string]time.Duration{"slow": maxQueueTime / 2, "stuck": readTimeout} {
		synctest.Test(t, func(t *testing.T) {
			var reads atomic.Int32
			read := scriptedSource(readFunc(func() string {
				if reads.Add(1) > 1 {
					time.Sleep(time.Millisecond)
					return "new"
				}
				time.Sleep(firstReadTakes)
				return "old"
			}))
			var renders sync.WaitGroup
			impatient, giveUp := context.WithCancel(t.Context())
			renders.Go(func() {
				if _, err := read(impatient); !errors.Is(err, context.Canceled) {
					t.Errorf("%s: the render that gave up got %v", name, err)
				}
			})
			synctest.Wait()
			giveUp()
			began := time.Now()
			for range 20 {
				time.Sleep(time.Millisecond)
				renders.Go(func() {
					if got := outcome(read(t.Context())); !strings.Contains(got, "db_host=new") {
						t.Errorf("%s: got %s", name, got)
					}
				})
			}
			renders.Wait()
			if n, waited := reads.Load(), time.Since(began); n != 2 || waited > 2*maxQueueTime {
				t.Errorf("%s: %d reads in %v", name, n, waited)
			}
			time.Sleep(firstReadTakes)
		})
	}
}

func TestAPanicInABackendIsAnError(t *testing.T) {
	reads := 0
	read := scriptedSource(readFunc(func() string {
		if reads++; reads == 1 {
			panic("cannot parse hunter2")
		}
		return "db"
	}))
	if got := outcome(read(t.Context())); !strings.HasSuffix(got, "internal error: cannot parse ***") {
		t.Errorf("got %s", got)
	}
	if got := outcome(read(t.Context())); !strings.Contains(got, "db_host=db") {
		t.Errorf("the next read got %s", got)
	}
}

// processing is a backend that has its state ready only from some time on.
type processing struct{ until time.Time }

func (p processing) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	if time.Now().Before(p.until) {
		return nil, backend.ErrProcessing
	}
	return readFunc(func() string { return "db" }).Read(ctx, r)
}

func TestAStateThatIsBeingProcessedIsWaitedFor(t *testing.T) {
	for takes, want := range map[time.Duration]string{
		30 * time.Second: "db_host=db", time.Hour: "still being processed",
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			got := outcome(scriptedSource(processing{began.Add(takes)})(t.Context()))
			if !strings.Contains(got, want) || time.Since(began) > readTimeout {
				t.Errorf("got %s after %v", got, time.Since(began))
			}
		})
	}
}
