// Package engine is the one entry through which every command renders. It gives a render its host
// and its policy, and runs it here for a person and in a confined worker for anyone else.
//
// It is on the host's side. It starts workers and chooses which variables they get, and leaves the network to the
// host.
package engine

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine/answers"
	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/engine/worker/entry"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/draws"
	"github.com/bowline/bowline/internal/render/native"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Options configure an Engine.
type Options struct {
	// Config is called once for each render.
	Config   func() *config.Operator
	CacheDir string
	// Downloads is local.Options.Downloads.
	Downloads string
	// Log gets warnings.
	Log *slog.Logger
	// NameApplications adds the Application's name to each warning.
	NameApplications bool
	// Terminal, if set, is told of long downloads.
	Terminal io.Writer
	// Server, if set, is for an engine that will serve many renders.
	Server *Server
}

// Server holds what only a long-running engine has: a worker started ahead of need, metrics, and a line in the log
// for each render.
type Server struct {
	// WorkDir holds the workers' temporary files.
	WorkDir string
	Metrics prometheus.Registerer
}

// Job is one render.
type Job struct {
	// Request is what the render is told. The engine fills in its Policy, Seed, Trial and Reads.
	render.Request
	// Given is read in place of the states that it names.
	Given sources.Given
	// WorkingTree has the state files that git ignores, if Root lacks them.
	WorkingTree sources.WorkingTree
	Trust       Trust
	// AllowEnv names variables that the content gets besides those of its grant.
	AllowEnv []string
	// Native, if set, makes this a render of Argo CD's own, of which Request has only the Application's variables.
	Native *native.Request
	// Checkouts, if set, are those that the render may read, its own first. They must not change while the engine is in
	// use, which then remembers the answer, and gives it to any job whose checkouts and outputs would yield the same.
	Checkouts reads.Checkouts
	// RunDirs hold the checkouts of the run's other jobs, as far as they are known. Native sources share a worker,
	// which must be replaced whenever a job's checkout lies outside what it was confined to.
	RunDirs []string
	// Fresh renders every release anew for the sake of a comparison, and keeps none.
	Fresh bool
	// Trial, if set, renders what would be if some inputs were otherwise.
	Trial *Trial
	// ForArgoCD is set if Argo CD will sync the answer. No other job draws from the operator's seed.
	ForArgoCD bool
	// ComparedAt is the same for the sides of a comparison, which then share the clock, every draw and
	// every certificate.
	ComparedAt time.Time
	// Relock, if set, gives live outputs in place of locked ones, and is told what was used.
	Relock *sources.Relock
	// Unpack, if set, fills Root once a worker is free for the job. It is not for a Person's job.
	Unpack func(context.Context, render.Policy) error
}

// Engine renders. Its methods may be called concurrently.
type Engine struct {
	options Options
	hosts   *local.Shared
	pool    *worker.Pool
	// filters has the workers of Filter.
	filters    *worker.Pool
	metrics    *metrics
	unconfined sync.Once
	// ownSeed lasts as long as the engine. The one for comparisons lasts as long as the answers in the cache.
	ownSeed      []byte
	comparedSeed func() []byte
	// writing counts the answers that are on their way to the cache.
	writing sync.WaitGroup
	memory  answers.Memory
	// native renders a Person's native sources, and rendering holds a token for each that is in hand.
	native    native.Renderer
	rendering chan struct{}
}

// ServeWorker returns at once unless an engine started this process as a worker. Then it renders
// and exits. It is the first call in main, and in the TestMain of tests that render for an Application. The filter, if
// the program has one, is what Engine.Filter calls.
func ServeWorker(filter entry.Filter) { entry.Serve(filter) }

// New returns an engine, which must be closed. A program that renders for anyone but a Person calls
// ServeWorker first.
func New(options Options) (*Engine, error) {
	hosts, err := local.New(local.Options{CacheDir: options.CacheDir, Downloads: options.Downloads, Log: options.Log})
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, hosts: hosts, pool: &worker.Pool{}, ownSeed: draws.NewSeed()}
	e.filters = &worker.Pool{Whole: true}
	// Renders also wait, for the charts that theirs depend on.
	e.rendering = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	e.comparedSeed = sync.OnceValue(func() []byte { return hosts.KeepSeed(options.Config(), draws.NewSeed()) })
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

// Close waits for the workers to be cleared away and the watcher to be told. No render may be in progress.
func (e *Engine) Close() {
	e.pool.Close()
	e.filters.Close()
	e.writing.Wait()
	e.hosts.Flush()
}

// Answer is a job's objects, and what they were made from.
type Answer struct {
	Objects []manifest.Object
	Reads   reads.Record
	Uses    []sources.Use
}

// Expect starts a worker for the first native source or ApplicationSet, so that it need not wait for one.
func (e *Engine) Expect(trust Trust) {
	if !trust.IsPerson() {
		e.pool.StartAhead()
	}
}

// readable lists what the worker of a native source or an ApplicationSet may read.
func (job Job) readable(shared bool) (dirs []string) {
	if shared {
		dirs = slices.Clone(job.RunDirs)
	}
	if job.Native != nil {
		dirs = slices.AppendSeq(append(dirs, job.Native.Root), maps.Values(job.Native.Refs))
	}
	return dirs
}

// Downloads returns the directory of that option.
func (e *Engine) Downloads() string { return e.options.Downloads }

func (job Job) caller() config.Caller {
	caller := config.CallerOf(job.Env)
	caller.Person = job.Trust.IsPerson()
	return caller
}

func (job Job) scope(progress host.Progress) local.Render {
	return local.Render{Fresh: job.Fresh, Progress: progress, Scope: sources.Scope{
		Caller: job.caller(), Confined: job.Trust == Confined, Root: job.Root, Dir: job.Dir,
		Given: job.Given, WorkingTree: job.WorkingTree, Relock: job.Relock,
	}}
}

func (e *Engine) logFor(job Job) *slog.Logger {
	log, env := e.options.Log, job.Env
	switch {
	case e.options.Server != nil:
		return log.With("app", env[argocd.AppName], "project", env[argocd.AppProject],
			"revision", env[argocd.AppRevision])
	case e.options.NameApplications:
		return log.With("app", env.Name())
	}
	return log
}
