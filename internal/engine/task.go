package engine

import (
	"context"
	"encoding/json"

	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/reads"
)

// task is the part of a job that is done in the worker, if there is one.
type task struct {
	Request  render.Request
	Prefetch bool
}

func (t task) run(ctx context.Context, h host.Host) ([]manifest.Object, error) {
	if t.Prefetch {
		return render.Prefetch(ctx, t.Request, h)
	}
	return render.Run(ctx, t.Request, h)
}

// ServeWorker returns at once unless an engine started this process as a worker. Then it renders
// and exits. It is the first call in main, and in the TestMain of tests that render for an Application.
func ServeWorker() {
	worker.Serve(func(ctx context.Context, encoded []byte, h host.Host) ([]manifest.Object, error) {
		var t task
		if err := json.Unmarshal(encoded, &t); err != nil {
			return nil, err
		}
		if parent, ok := h.(worker.Observer); ok {
			t.Request.Reads = &reads.Log{}
			defer func() { parent.Observed(t.Request.Reads.Record()) }()
		}
		return t.run(ctx, h)
	})
}
