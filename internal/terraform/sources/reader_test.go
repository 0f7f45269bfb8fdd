package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/bowline/bowline/internal/config"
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
	op := &config.Operator{Sources: map[string]config.Source{"infra": {Backend: "http", Config: backend.Settings{"address": {Text: address}}}}}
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
		if !strings.Contains(got, step.want) || outputs.KindOf(err) != step.kind || len(script.answers) > 0 || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, with %d answers left", step.name, got, len(script.answers))
		}
		if again, againErr := session.Outputs(t.Context(), outputs.Ref{Name: "other", From: "infra"}); outputs.KindOf(againErr) != step.kind || err == nil && outcome(again, againErr) != got {
			t.Errorf("%s: under another name, one session got %s", step.name, outcome(again, againErr))
		}
	}
}

// gated is a backend whose reads wait until the test lets them go.
type gated struct {
	reads atomic.Int32
	open  chan struct{}
}

func (g *gated) Read(context.Context, backend.Request) (*backend.State, error) {
	g.reads.Add(1)
	<-g.open
	return &backend.State{Body: io.NopCloser(strings.NewReader(stateWith("shared")))}, nil
}

func TestSimultaneousRendersShareOneFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := &gated{open: make(chan struct{})}
		backend.Register(backend.Kind{Name: "gated", Open: func(context.Context, backend.Settings) (backend.Backend, error) { return gate, nil }})
		op, reader := &config.Operator{Sources: map[string]config.Source{"infra": {Backend: "gated"}}}, newReader()
		read := func(ctx context.Context) (*outputs.Set, error) {
			return reader.Session(op, Scope{Caller: person}).Outputs(ctx, outputs.Ref{Name: "infra"})
		}
		var renders sync.WaitGroup
		impatient, giveUp := context.WithCancel(t.Context())
		renders.Go(func() {
			if _, err := read(impatient); !errors.Is(err, context.Canceled) {
				t.Errorf("the render that gave up got %v", err)
			}
		})
		synctest.Wait()
		for range 20 {
			renders.Go(func() {
				if got := outcome(read(t.Context())); !strings.Contains(got, "db_host=shared") {
					t.Errorf("got %s", got)
				}
			})
		}
		giveUp()
		synctest.Wait()
		close(gate.open)
		renders.Wait()
		if n := gate.reads.Load(); n != 1 {
			t.Errorf("%d reads", n)
		}
	})
}
