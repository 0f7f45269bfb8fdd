// Package registry looks for images, where the operator allows and with the operator's credentials.
package registry

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/bowline/bowline/internal/host/access"
)

// Images serves one request. It logs in to each repository once.
type Images struct {
	client *access.Client

	mu      sync.Mutex
	pullers map[string]*remote.Puller
}

// New returns the Images of one caller.
func New(client *access.Client) *Images {
	return &Images{client: client, pullers: map[string]*remote.Puller{}}
}

// Allowed refuses a malformed name, and a registry that the caller may not reach.
func (i *Images) Allowed(image string) error {
	_, _, err := i.client.Image(image)
	return err
}

// Exists asks with HEAD, which Docker Hub does not count as a pull.
func (i *Images) Exists(ctx context.Context, image string) (bool, error) {
	ref, route, err := i.client.Image(image)
	if err != nil {
		return false, err
	}
	puller, err := i.puller(ctx, ref.Context().Name(), route)
	if err != nil {
		return false, err
	}
	if _, err = puller.Head(ctx, ref); err == nil {
		return true, nil
	}
	// A 404 from the login, or from a proxy in front of /v2/, says nothing about the image.
	answer, ok := errors.AsType[*transport.Error](err)
	if ok && answer.StatusCode == http.StatusNotFound && answer.Request != nil && strings.Contains(answer.Request.URL.Path, "/manifests/") {
		return false, nil
	}
	return false, route.RegistryError(err)
}

func (i *Images) puller(ctx context.Context, repository string, route *access.Route) (puller *remote.Puller, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pullers[repository] == nil {
		i.pullers[repository], err = remote.NewPuller(route.RegistryOptions(ctx)...)
	}
	return i.pullers[repository], err
}
