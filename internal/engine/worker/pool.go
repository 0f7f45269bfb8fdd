// Package worker evaluates repository content in a child process that is confined, can be killed,
// and reaches the world only through its parent. A process serves one render and is never reused, unless
// the jobs of one run ask to share it.
//
// The parent's side starts and kills processes, makes their temporary directories, and reads /proc and the cgroup's
// files. Neither side uses the network.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bowline/bowline/internal/engine/confine"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/version"
)

// The ways in which a pool, and not the render itself, fails a job. It also returns its context's error.
var (
	ErrBusy    = errors.New("too many renders at once")
	ErrMemory  = errors.New("the render needed too much memory")
	ErrCrashed = errors.New("the render's process ended without an answer")
	// ErrInterrupted is for a Shared job whose worker ended, perhaps through another's fault. Run it again unshared.
	ErrInterrupted = errors.New("the render's process was ended while it served other renders")
)

// Job is one render.
type Job struct {
	// Task gives what is handed to the worker's Render. It is called once the job has left the queue, and an error
	// ends the job before any worker hears of it.
	Task func(context.Context) ([]byte, error)
	// Root and Read are all that the worker may read, besides its own TMPDIR.
	Root string
	Read []string
	// Env is the worker's whole environment, besides TMPDIR and HOME.
	Env map[string]string
	// Trusted leaves the worker unconfined.
	Trusted bool
	// Shared lets a job run in one worker with others, which can then read its files. It has no Root,
	// no Env and no trust.
	Shared   bool
	Capacity Capacity
	// Timeout, if set, is how long the job may take once it has left the queue.
	Timeout time.Duration
}

func (job Job) start() message {
	return message{Op: opStart, Start: &start{
		Version: version.Number, Root: job.Root, Read: job.Read, Env: job.Env,
		Trusted: job.Trusted, Strict: canConfine(), Memory: job.Capacity.Memory,
	}}
}

var canConfine = sync.OnceValue(func() bool { return confine.Check() == nil })

func (job Job) loans() *loans { return &loans{room: int64(job.Capacity.Memory) / 4} }

// Pool runs jobs in workers. Its exported fields are set before the first job.
type Pool struct {
	// Dir holds the workers' temporary directories; empty means the system's.
	Dir string
	// Whole starts this program as the worker, for jobs that need what the slim one leaves out.
	Whole bool

	queue queue
	// held is the memory of all running workers.
	held atomic.Int64
	// pending counts workers that are being started ahead of need, or cleared away.
	pending sync.WaitGroup

	mu sync.Mutex
	// spare yields the worker started ahead of need, or nil if that failed. It is nil in a pool that keeps none.
	spare chan *process

	sharing sync.Mutex
	// shared is the worker that takes the next Shared job.
	shared *shared
	// ahead yields the process that StartAhead started, until the first Shared job takes it.
	ahead chan *process
}

// KeepSpare has the pool keep one worker started from now on, so that a job does not wait for one.
func (p *Pool) KeepSpare() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare == nil {
		p.spare = p.startSpare()
	}
}

// StartAhead starts the worker for Shared jobs, so that the first does not wait for it.
func (p *Pool) StartAhead() {
	p.sharing.Lock()
	defer p.sharing.Unlock()
	if p.ahead == nil && p.shared == nil {
		p.ahead = p.startSpare()
	}
}

func (p *Pool) startSpare() chan *process {
	spare := make(chan *process, 1)
	p.pending.Go(func() {
		// A failure comes again, and is reported, when a job starts a worker of its own.
		worker, _ := p.startProcess()
		spare <- worker
	})
	return spare
}

// await returns the process that a channel of startSpare's yields, or nil.
func await(spare chan *process) *process {
	if spare == nil {
		return nil
	}
	return <-spare
}

// Load counts the jobs that have a worker and those that wait for one.
func (p *Pool) Load() (running, waiting int) { return p.queue.load() }

// Run waits for a place and has a worker do the job, with h as its host. When ctx ends, the worker
// and its commands are killed.
func (p *Pool) Run(ctx context.Context, job Job, h host.Host) ([]manifest.Object, error) {
	if err := p.queue.enter(ctx, job.Capacity); err != nil {
		return nil, err
	}
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, job.Timeout)
		defer cancel()
	}
	task, err := job.Task(ctx)
	if err != nil {
		p.queue.leave()
		return nil, err
	}
	if job.Shared {
		defer p.queue.leave()
		return p.runShared(ctx, job, task, h)
	}
	worker, err := p.begin(ctx, job, task)
	if err != nil {
		p.queue.leave()
		return nil, err
	}
	objects, err := p.supervise(ctx, worker, job, h)
	// The answer does not wait for the worker to be cleared away, but the next job does.
	p.pending.Go(func() {
		worker.end()
		p.queue.leave()
	})
	return objects, err
}

// begin returns a worker that has been sent the job.
func (p *Pool) begin(ctx context.Context, job Job, task []byte) (*process, error) {
	send := func(worker *process) error {
		defer context.AfterFunc(ctx, worker.end)()
		return worker.wire.send(job.start(), task)
	}
	if worker := p.takeSpare(); worker != nil {
		if send(worker) == nil {
			return worker, nil
		}
		// It was killed while it waited, which is no fault of this job.
		worker.end()
	}
	worker, err := p.newProcess()
	if err != nil {
		return nil, err
	}
	if send(worker) != nil {
		return nil, cmp.Or(ctx.Err(), worker.exitCause())
	}
	return worker, nil
}

func (p *Pool) newProcess() (*process, error) {
	worker, err := p.startProcess()
	if err != nil {
		return nil, fmt.Errorf("cannot start a process for the render: %w", err)
	}
	return worker, nil
}

func (p *Pool) takeSpare() *process {
	p.mu.Lock()
	spare := p.spare
	if spare == nil {
		p.mu.Unlock()
		return nil
	}
	p.spare = p.startSpare()
	p.mu.Unlock()
	return <-spare
}

func (p *Pool) supervise(ctx context.Context, worker *process, job Job, h host.Host) ([]manifest.Object, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, worker.end)()
	go func() {
		if err := p.watchMemory(ctx, worker.pid(), job, func() {}); err != nil {
			cancel(err)
		}
	}()

	lent := job.loans()
	result, err := dispatch(ctx, worker.wire, h, lent)
	switch {
	case err == nil && (result.Error == nil || ctx.Err() == nil):
		return lent.result(result)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, worker.exitCause()
}

// Close ends the idle workers and waits until every worker is cleared away. No job may be running.
func (p *Pool) Close() {
	p.sharing.Lock()
	if p.shared != nil {
		p.shared.retire()
	}
	p.mu.Lock()
	idle := []chan *process{p.spare, p.ahead}
	p.spare, p.ahead = nil, nil
	p.mu.Unlock()
	p.sharing.Unlock()
	for _, spare := range idle {
		if worker := await(spare); worker != nil {
			worker.end()
		}
	}
	p.pending.Wait()
}
