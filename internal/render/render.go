// Package render turns an Application's directory into manifests.
package render

import (
	"context"
	"errors"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
)

// Run renders a request completely or not at all. Helmfile reads the process's environment, which Run
// adds the Application's variables to, so renders in one process take turns. Its error is at most
// 4 KB and holds no secret.
func Run(ctx context.Context, req Request, h host.Host) ([]manifest.Object, error) {
	return nil, errors.New("rendering is not built yet")
}
