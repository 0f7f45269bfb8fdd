package engine

import (
	"context"
	"sync/atomic"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/engine/worker/entry"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
)

// Applications gives the Applications of an ApplicationSet. Unless the job is a Person's, its templates run in a
// worker, within a render's limits. The functions of in are called in this process, and an error of theirs is wrapped.
func (e *Engine) Applications(
	ctx context.Context, job Job, set manifest.Object, in appset.Inputs,
) ([]manifest.Object, error) {
	if job.Trust.IsPerson() {
		return untilDone(ctx, func() ([]manifest.Object, error) { return entry.Applications(set, in) })
	}
	operator := e.options.Config()
	return sharing(true, func(shared bool) ([]manifest.Object, error) {
		progress := newProgress(e.logFor(job), e.metrics)
		own := e.hosts.Host(operator, job.scope(progress))
		defer own.Close()
		h := &generatorHost{Host: own, in: in}
		objects, err := e.run(ctx, e.pool, operator, progress, worker.Job{
			Shared: shared, Read: job.readable(shared),
			Task: func(context.Context) ([]byte, error) { return entry.ApplicationSet(set, in) },
		}, h)
		if cause := h.failure.Load(); cause != nil && err != nil {
			err = causedError{err, *cause}
		}
		return objects, err
	})
}

// generatorHost also gives an ApplicationSet's generators their inputs.
type generatorHost struct {
	host.Host
	in appset.Inputs
	// failure is that of an input, which ends the ApplicationSet's run.
	failure atomic.Pointer[error]
}

func (h *generatorHost) Ask(_ context.Context, question []byte) ([]byte, error) {
	answer, err := entry.Answer(h.in, question)
	if err != nil {
		h.failure.Store(&err)
	}
	return answer, err
}

func (h *generatorHost) Warn(message string) {
	if h.in.Warn != nil {
		h.in.Warn(message)
	}
}

// causedError is a worker's error, joined again to the one of this process that it began with.
type causedError struct {
	error
	cause error
}

func (e causedError) Unwrap() []error { return []error{e.error, e.cause} }
