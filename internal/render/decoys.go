package render

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/secrecy"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// keepSecrets holds a render that has used sensitive outputs to the secret rule, whether it gave objects or failed.
func (j *job) keepSecrets(ctx context.Context, real *realHost, objects []manifest.Object, failure error) error {
	var decoyMessages []string
	check := secrecy.Check{Secrets: j.in.Inject.Secrets(), Recording: &j.in.Recording}
	check.Render = func(number int) *secrecy.Answer {
		h := &decoyHost{realHost: real}
		decoy := newJob(ctx, j.req, j.in.Tree, h, j.in.Shared)
		decoy.in.Decoy = number
		objects, err := decoy.attempt(ctx)
		if decoyMessages = h.warnings; err != nil {
			decoyMessages = append(decoyMessages, err.Error())
			return nil
		}
		return &secrecy.Answer{Objects: objects, Digests: decoy.in.Digests}
	}
	defer real.Step("decoy", "")()
	check.Decoy = check.Render(1)
	for _, warning := range real.heldWarnings {
		real.Host.Warn(secrecy.MaskMessage(warning, decoyMessages, check.Secrets))
	}
	if failure != nil {
		return errors.New(secrecy.MaskMessage(failure.Error(), decoyMessages, check.Secrets))
	}
	if check.Decoy == nil {
		real.Host.Warn("the render fails with a decoy in place of its sensitive outputs, " +
			"so the objects are only searched for them; a chart that rewrites one could let it show")
	}
	answer := secrecy.Answer{Objects: objects, Digests: j.in.Digests}
	if err := check.RefuseLeaks(answer); err != nil || !j.req.Flags.MaskSensitive {
		return err
	}
	return check.Mask(answer)
}

// realHost is the host of the real render. It remembers what a decoy's render must get too, and once a secret
// is in play holds back what could show it.
type realHost struct {
	host.Host
	shared     *inputs.Shared
	hasSecrets func() bool

	mu sync.Mutex
	// releases are those that came from the cache or could go there, by their key.
	releases     map[string][]byte
	heldReleases map[string]bool
	heldWarnings []string
}

func (h *realHost) ResolveChart(ctx context.Context, ref host.ChartRef) (host.Chart, error) {
	type chartKey string
	key, _ := json.Marshal(ref) // It is plain data.
	return inputs.Once(h.shared, chartKey(key), func() (host.Chart, error) { return h.Host.ResolveChart(ctx, ref) })
}

func (h *realHost) Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	type fileKey struct{ name, data string }
	plain, err := inputs.Once(h.shared, fileKey{name, string(data)}, func() ([]byte, error) {
		return h.Host.Decrypt(ctx, name, data)
	})
	return slices.Clone(plain), err
}

func (h *realHost) Lookup(ctx context.Context, reference string) ([]byte, error) {
	type referenceKey string
	return inputs.Once(h.shared, referenceKey(reference), func() ([]byte, error) {
		return h.Host.Lookup(ctx, reference)
	})
}

func (h *realHost) Cached(ctx context.Context, key string) ([]byte, bool) {
	data, hit := h.Host.Cached(ctx, key)
	h.mu.Lock()
	defer h.mu.Unlock()
	if hit {
		h.releases[key] = data
	}
	return data, hit
}

func (h *realHost) Keep(ctx context.Context, key string, data []byte) {
	held := h.hasSecrets()
	h.mu.Lock()
	h.releases[key], h.heldReleases[key] = data, held
	h.mu.Unlock()
	if !held {
		h.Host.Keep(ctx, key, data)
	}
}

func (h *realHost) Warn(message string) {
	if !h.hasSecrets() {
		h.Host.Warn(message)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.heldWarnings = append(h.heldWarnings, message)
}

// decoyHost leaves no trace of a decoy's render.
type decoyHost struct {
	*realHost
	warnings []string
}

// Cached also lets the real release into the cache: the decoy's has the same key, so it holds no secret.
func (h *decoyHost) Cached(ctx context.Context, key string) ([]byte, bool) {
	h.mu.Lock()
	data, hit := h.releases[key]
	held := h.heldReleases[key]
	delete(h.heldReleases, key)
	h.mu.Unlock()
	if held {
		h.Host.Keep(ctx, key, data)
	}
	return data, hit
}

func (h *decoyHost) Warn(message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.warnings = append(h.warnings, message)
}

func (h *decoyHost) Keep(context.Context, string, []byte) {}
func (h *decoyHost) Used(outputs.Ref, []string)           {}
func (h *decoyHost) Step(string, string) func()           { return func() {} }
