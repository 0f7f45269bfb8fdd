// Package registry looks for images, where the operator allows and with the operator's credentials.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/bowline/bowline/generator/internal/preview"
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
	if _, err = puller.Head(ctx, ref); needsGet(err) {
		err = getManifest(ctx, puller, ref)
	}
	switch status := manifestStatus(err); {
	case err == nil:
		return true, nil
	case status == http.StatusNotFound:
		return false, nil
	case status == http.StatusPreconditionFailed:
		return false, preview.ErrImageHeld
	}
	return false, route.RegistryError(err)
}

// needsGet reports whether the registry does not take HEAD, or answered it without the headers that
// the library insists on. Container runtimes go on to GET in both cases.
func needsGet(err error) bool {
	_, refused := errors.AsType[*transport.Error](err)
	_, unreachable := errors.AsType[*url.Error](err)
	return err != nil && !refused && !unreachable || manifestStatus(err) == http.StatusMethodNotAllowed
}

// getManifest makes sure that the answer is a manifest, and not a proxy's page.
func getManifest(ctx context.Context, puller *remote.Puller, ref name.Reference) error {
	found, err := puller.Get(ctx, ref)
	if err != nil {
		return err
	}
	var manifest struct{ SchemaVersion int }
	if json.Unmarshal(found.Manifest, &manifest) != nil || manifest.SchemaVersion == 0 {
		return errors.New("the registry's answer is not a manifest")
	}
	return nil
}

// manifestStatus is the status with which the registry refused a manifest, or 0. A refusal of the
// login, or from a proxy in front of /v2/, says nothing about the image.
func manifestStatus(err error) int {
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok || answer.Request == nil || !strings.Contains(answer.Request.URL.Path, "/manifests/") {
		return 0
	}
	return answer.StatusCode
}

// HasRepository reports whether the registry gives any sign of the repository of an image that is missing.
func (i *Images) HasRepository(ctx context.Context, image string) bool {
	ref, route, err := i.client.Image(image)
	if err != nil {
		return false
	}
	puller, err := i.puller(ctx, ref.Context().Name(), route)
	if err != nil {
		return false
	}
	// The list of tags comes first: the reference registry blames the tag even when the repository is unknown.
	pages, err := puller.Lister(ctx, ref.Context())
	if err == nil || hasCode(err, transport.NameUnknownErrorCode) {
		return err == nil && hasTags(ctx, pages)
	}
	err = getManifest(ctx, puller, ref)
	return hasCode(err, transport.ManifestUnknownErrorCode) || manifestStatus(err) == http.StatusPreconditionFailed
}

func hasTags(ctx context.Context, pages *remote.Lister) bool {
	first, err := pages.Next(ctx)
	return err == nil && len(first.Tags) > 0
}

func hasCode(err error, code transport.ErrorCode) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && slices.ContainsFunc(answer.Errors, func(d transport.Diagnostic) bool { return d.Code == code })
}

func (i *Images) puller(ctx context.Context, repository string, route *access.Route) (*remote.Puller, error) {
	var err error
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pullers[repository] == nil {
		i.pullers[repository], err = remote.NewPuller(route.RegistryOptions(ctx)...)
	}
	return i.pullers[repository], err
}
