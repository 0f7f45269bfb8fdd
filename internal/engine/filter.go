package engine

import (
	"context"
	"io"

	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/engine/worker/entry"
	"github.com/bowline/bowline/internal/manifest"
)

// Filter calls the filter that ServeWorker was given, in a worker that may read nothing, within a render's limits.
func (e *Engine) Filter(ctx context.Context, job Job, input []byte) ([]byte, error) {
	operator := e.options.Config()
	objects, err := sharing(true, func(shared bool) ([]manifest.Object, error) {
		progress := newProgress(e.logFor(job), e.metrics)
		h := e.hosts.Host(operator, job.scope(progress))
		defer h.Close()
		return e.run(ctx, e.filters, operator, progress, worker.Job{
			Shared: shared, Task: func(context.Context) ([]byte, error) { return entry.Filtered(input) },
		}, h)
	})
	if err != nil {
		return nil, err
	} else if len(objects) != 1 {
		return nil, io.ErrUnexpectedEOF
	}
	return objects[0].JSON, nil
}
