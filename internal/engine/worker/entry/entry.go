// Package entry is what a worker process runs. It imports nothing of the host's side, so a program that is only
// a worker links neither credentials' code nor the cloud SDKs.
package entry

import (
	"context"
	"encoding/json"

	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/reads"
)

// Serve returns at once unless an engine started this process as a worker. Then it renders one request and exits.
func Serve() {
	worker.Serve(func(ctx context.Context, encoded []byte, h host.Host) ([]manifest.Object, error) {
		var request render.Request
		if err := json.Unmarshal(encoded, &request); err != nil {
			return nil, err
		}
		if parent, ok := h.(worker.Observer); ok {
			request.Reads = &reads.Log{}
			defer func() { parent.Observed(request.Reads.Record()) }()
		}
		return render.Run(ctx, request, h)
	})
}
