package kustomize

import (
	"context"
	"errors"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Kustomize keeps its OpenAPI schema in a global, which it parses at first need and which a kustomization may
// replace. Builds that only read it hold this lock for reading.
var building sync.RWMutex

var errOwnSchema = errors.New("a kustomization has a schema of its own")

// RenderBeside is Render for one of many builds at once. It parses the schema, needed or not, so that they can
// share it. A build that sets openapi starts again, alone, so in must have no placeholders to fill.
func RenderBeside(ctx context.Context, in *inputs.Inputs, dir string) ([]manifest.Object, error) {
	files := newFiles(ctx, in)
	files.sharesSchema = true
	objects, err := files.render(dir)
	if errors.Is(err, errOwnSchema) {
		return Render(ctx, in, dir)
	}
	return objects, err
}

// lock takes the schema for a build. Unlocking takes away one that the build brought, which would otherwise
// decide how the next build's patches merge.
func (f *files) lock() (unlock func()) {
	if f.sharesSchema {
		building.RLock()
		openapi.Schema()
		return building.RUnlock
	}
	building.Lock()
	return func() {
		if f.setsSchema {
			openapi.ResetOpenAPI()
		}
		building.Unlock()
	}
}
