package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine/answers"
	"github.com/bowline/bowline/internal/engine/heap"
	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/engine/worker/entry"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/reads"
)

// Render gives all of a job's objects, or an error written for people. Even after an error, the answer says what the
// render read.
func (e *Engine) Render(ctx context.Context, job Job) (Answer, error) {
	operator := e.options.Config()
	variables, err := e.complete(&job, operator)
	if err != nil {
		return Answer{}, err
	}
	base := attempt{job: job, operator: operator, variables: variables}
	if job.Checkouts != nil && job.mayUseAnswers() {
		base.key = answers.KeyOf(job.Request, job.Native, job.Checkouts)
		// The other side of a comparison waits here, and then finds this one's answer.
		base.place = e.memory.Enter(base.key)
		defer base.place.Leave()
	}
	return sharing(job.Native != nil, func(shared bool) (Answer, error) {
		a := base
		a.shared = shared
		return e.try(ctx, &a)
	})
}

// sharing runs work in the worker that the run shares, if it may. When that worker is killed and the guilty job cannot
// be told from the others, each runs again in a worker of its own, where only the guilty one fails.
func sharing[T any](mayShare bool, work func(shared bool) (T, error)) (T, error) {
	result, err := work(mayShare)
	if errors.Is(err, worker.ErrInterrupted) {
		return work(false)
	}
	return result, err
}

// complete gives a job its policy and seed, and returns the variables that it would get in a worker.
func (e *Engine) complete(job *Job, operator *config.Operator) (variables map[string]string, err error) {
	if job.Native != nil {
		// Argo CD gives such a source nothing but its repositories, so no grant applies.
		job.Native = new(*job.Native)
		job.Native.Seed, job.Native.Trial = e.nativeSeedFor(*job), job.Trial.forRender()
		return nil, nil
	}
	job.Request.Trial = job.Trial.forRender()
	grant := operator.Granted(job.caller())
	if job.Trust == Confined {
		grant = config.Grant{}
	}
	grant.Env = slices.Concat(grant.Env, job.AllowEnv)
	job.Policy = render.Policy{
		Person: job.Trust.IsPerson(), Grant: local.GrantOf(grant), HelmfileNamespace: operator.Helmfile.Namespace,
	}
	if job.Trust == Confined && job.Policy.HelmfileNamespace == "" {
		// The job is a person's, who may not have the file in which the operator chose.
		job.Policy.HelmfileNamespace = "release"
	}
	if job.Seed, err = e.seedFor(*job, operator); job.Trust == Person {
		return inputs.Environment(), err
	}
	return grantedEnv(grant), err
}

// try makes one attempt at a job, with a host of its own.
func (e *Engine) try(ctx context.Context, a *attempt) (answer Answer, err error) {
	job, log := &a.job, &reads.Log{}
	job.Reads, a.progress = log, newProgress(e.logFor(*job), e.metrics)
	if e.options.Terminal != nil {
		defer a.progress.announce(e.options.Terminal)()
	}
	scope := job.scope(a.progress)
	// The watcher hears only of renders that Argo CD will sync.
	if job.Trust == Policy && job.Native == nil && !job.Prefetch && !job.Fresh && job.Trial == nil {
		scope.Env = job.Env
	}
	a.host = e.hosts.Host(a.operator, scope)
	defer a.host.Close()

	if job.Trust == Person || job.Native != nil && job.Trust.IsPerson() {
		answer.Objects, err = e.inProcess(ctx, a)
	} else {
		answer.Objects, err = e.inWorker(ctx, a)
	}
	if a.slot != nil {
		a.slot.Close(a.host)
	}
	if err == nil && a.recorder != nil && ctx.Err() == nil {
		e.writing.Go(a.slot.Keep(a.recorder, log.Record(), answer.Objects))
	}
	if e.options.Server != nil {
		e.report(a, len(answer.Objects), err)
	}
	answer.Uses = a.host.Uses()
	for _, use := range answer.Uses {
		if use.Ref.File != "" {
			log.Path(inputs.Join(job.Dir, use.Ref.File))
		} else if use.Ref.Module != "" {
			log.Unobserved()
		}
	}
	answer.Reads = log.Record()
	return answer, err
}

func (e *Engine) inProcess(ctx context.Context, a *attempt) ([]manifest.Object, error) {
	if a.find(ctx) {
		return a.hit.Objects, nil
	}
	if a.job.Native == nil {
		heap.ForRender(0)
		return render.Run(ctx, a.job.Request, a.renderHost())
	}
	e.rendering <- struct{}{}
	defer func() { <-e.rendering }()
	return untilDone(ctx, func() ([]manifest.Object, error) {
		return e.native.Render(ctx, *a.job.Native, a.renderHost(), a.job.Reads)
	})
}

// observedHost is a host that also receives a worker's record of what it read.
type observedHost struct {
	host.Host
	log  *reads.Log
	told bool
}

func (h *observedHost) Observed(record reads.Record) {
	h.told = true
	h.log.Add(record)
}

// errAnswered ends a job that needs no worker after all.
var errAnswered = errors.New("the answer is in the cache")

func (e *Engine) inWorker(ctx context.Context, a *attempt) ([]manifest.Object, error) {
	job, h := a.job, &observedHost{log: a.job.Reads}
	admitted := a.progress.Step("queue", "")
	work := worker.Job{Task: func(ctx context.Context) ([]byte, error) {
		admitted()
		if job.Unpack != nil {
			done := a.progress.Step("unpack", "")
			if err := job.Unpack(ctx, job.Policy); err != nil {
				return nil, err
			}
			done()
		}
		if a.find(ctx) {
			return nil, errAnswered
		}
		if h.Host = a.renderHost(); job.Native != nil {
			return entry.Native(*job.Native)
		}
		return entry.Plugin(job.Request)
	}}
	if job.Native == nil {
		work.Root, work.Read = job.Root, job.Policy.Grant.Read
		work.Env, work.Trusted = a.variables, job.Policy.Grant.Commands
	} else {
		work.Shared, work.Read = a.shared, job.readable(a.shared)
	}
	objects, err := e.run(ctx, e.pool, a.operator, a.progress, work, h)
	if errors.Is(err, errAnswered) {
		return a.hit.Objects, nil
	} else if !h.told {
		// A worker that is killed takes its record with it.
		job.Reads.Unobserved()
	}
	return objects, err
}

// run has a worker do a job, within the operator's limits.
func (e *Engine) run(
	ctx context.Context, pool *worker.Pool, operator *config.Operator, progress *progress, job worker.Job, h host.Host,
) ([]manifest.Object, error) {
	if err := e.checkConfinement(operator); err != nil {
		return nil, err
	}
	job.Capacity = worker.CapacityFor(operator.Limits)
	if e.options.Server != nil {
		// Argo CD is waiting, so the time in the queue counts.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, operator.Limits.RenderTimeout())
		defer cancel()
	} else {
		// A command's render does not fail for having to wait its turn.
		job.Timeout, job.Capacity.Queue = operator.Limits.RenderTimeout(), math.MaxInt
	}
	objects, err := pool.Run(ctx, job, h)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &timeoutError{progress.elapsed(), progress.unfinishedSteps()}
	case errors.Is(err, worker.ErrMemory), errors.Is(err, worker.ErrCrashed):
		return nil, fmt.Errorf("%w%s", err, progress.unfinishedSteps())
	}
	return objects, err
}
