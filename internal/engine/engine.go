// Package engine is the one entry through which every command renders. It gives a render its host
// and its policy, and runs it here for a person and in a confined worker for anyone else.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine/heap"
	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
)

// Options configure an Engine.
type Options struct {
	// Config is called once for each render.
	Config   func() *config.Operator
	CacheDir string
	// Log gets warnings.
	Log *slog.Logger
	// Terminal, if set, is told of long downloads.
	Terminal io.Writer
	// Server, if set, is for an engine that will serve many renders.
	Server *Server
}

// Server is what a long-running engine has besides: a worker started ahead of need, metrics, and a
// line in the log for each render.
type Server struct {
	// WorkDir holds the workers' temporary files.
	WorkDir string
	Metrics prometheus.Registerer
}

// Job is one render.
type Job struct {
	// Root is the top of the checkout and Dir the Application's directory inside it. Both are absolute.
	Root, Dir string
	Env       argocd.Env
	Flags     render.Flags
	Compat    string
	// StandIns maps a source's name to a file that is read in its place.
	StandIns map[string]string
	// Person is someone on their own machine: no policy applies, and the render runs in this process.
	Person bool
	// Prefetch only fetches what a render would need, and gives no objects.
	Prefetch bool
	// Fresh renders every release anew for the sake of a comparison, and keeps none.
	Fresh bool
	// Unpack, if set, fills Root once a worker is free for the job. It is not for a Person's job.
	Unpack func(context.Context, render.Policy) error
}

// Engine renders. Its methods may be called concurrently.
type Engine struct {
	options    Options
	hosts      *local.Shared
	pool       *worker.Pool
	metrics    *metrics
	unconfined sync.Once
}

// New returns an engine, which must be closed. A program that renders for anyone but a Person calls
// ServeWorker first.
func New(options Options) (*Engine, error) {
	hosts, err := local.New(local.Options{CacheDir: options.CacheDir, Log: options.Log})
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, hosts: hosts, pool: &worker.Pool{}}
	var registry prometheus.Registerer
	if server := options.Server; server != nil {
		if err := e.checkConfinement(options.Config()); err != nil {
			return nil, err
		}
		registry, e.pool.Dir = server.Metrics, server.WorkDir
		e.pool.KeepSpare()
	}
	e.metrics = newMetrics(registry, e.pool)
	return e, nil
}

// Close waits for the workers to be cleared away and the watcher to be told. No render may be in hand.
func (e *Engine) Close() {
	e.pool.Close()
	e.hosts.Flush()
}

// Render gives all of a job's objects, or an error written for people.
func (e *Engine) Render(ctx context.Context, job Job) ([]manifest.Object, error) {
	operator := e.options.Config()
	caller := config.Caller{Person: job.Person, App: job.Env[argocd.AppName], Project: job.Env[argocd.AppProject], Repo: job.Env[argocd.AppRepoURL]}
	t := task{Prefetch: job.Prefetch, Request: render.Request{
		Root: job.Root, Dir: job.Dir, Env: job.Env, Flags: job.Flags, Compat: job.Compat,
		Policy: render.Policy{Person: job.Person, Grant: operator.Granted(caller), ForceDestination: operator.Helmfile.ForcesDestination()},
	}}

	log := e.options.Log
	if e.options.Server != nil {
		log = log.With("app", caller.App, "project", caller.Project, "revision", job.Env[argocd.AppRevision])
	}
	progress := newProgress(log, e.metrics)
	if e.options.Terminal != nil {
		defer progress.announce(e.options.Terminal)()
	}
	scope := local.Render{Caller: caller, Root: job.Root, Dir: job.Dir, StandIns: job.StandIns, Fresh: job.Fresh, Progress: progress}
	// The watcher hears only of renders that Argo CD will sync.
	if !job.Person && !job.Prefetch && !job.Fresh {
		scope.Env = job.Env
	}
	h := e.hosts.Host(operator, scope)
	defer h.Close()

	var objects []manifest.Object
	var err error
	if job.Person {
		heap.ForRender(0)
		objects, err = t.run(ctx, h)
	} else {
		objects, err = e.inWorker(ctx, operator, job, t, h, progress)
	}
	if e.options.Server != nil {
		e.report(progress, h.Counts(), len(objects), err)
	}
	return objects, err
}

func (e *Engine) inWorker(ctx context.Context, operator *config.Operator, job Job, t task, h host.Host, progress *progress) ([]manifest.Object, error) {
	if err := e.checkConfinement(operator); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, operator.Limits.RenderTimeout())
	defer cancel()

	policy := t.Request.Policy
	admitted := progress.Step("queue", "")
	objects, err := e.pool.Run(ctx, worker.Job{
		Task: encoded, Root: job.Root, Env: grantedEnv(policy.Grant), Trusted: policy.Grant.Commands,
		Capacity: worker.CapacityFor(operator.Limits),
		Prepare: func(ctx context.Context) error {
			admitted()
			if job.Unpack == nil {
				return nil
			}
			done := progress.Step("unpack", "")
			err := job.Unpack(ctx, policy)
			if err == nil {
				done()
			}
			return err
		},
	}, h)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &timeoutError{progress.elapsed(), progress.inHand()}
	case errors.Is(err, worker.ErrMemory), errors.Is(err, worker.ErrCrashed):
		return nil, fmt.Errorf("%w%s", err, progress.inHand())
	}
	return objects, err
}
