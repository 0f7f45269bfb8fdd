package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bowline/bowline/generator/internal/preview"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host/access"
)

func images(operator config.Operator) *Images {
	return New(access.NewBroker().For(&operator, config.Caller{Generator: true}))
}

// A fake is a registry's answers. The zero value has every image, and sends no Docker-Content-Digest.
type fake struct {
	ping, head, manifest, tags int
	digest                     bool
	// body replaces a manifest or a list of tags.
	body string
}

// start returns the name of an image there.
func (f fake) start(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := f.manifest, `{"schemaVersion": 2, "tags": ["main"]}`
		switch {
		case r.URL.Path == "/v2/":
			status = f.ping
		case strings.HasSuffix(r.URL.Path, "/tags/list"):
			status = f.tags
		case r.Method == http.MethodHead:
			status = cmp.Or(f.head, f.manifest)
		}
		body = cmp.Or(f.body, body)
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		if w.Header().Set("Content-Length", fmt.Sprint(len(body))); f.digest {
			w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("a", 64))
		}
		w.WriteHeader(cmp.Or(status, http.StatusOK))
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/vote:1234e567"
}

func TestOnlyTheRegistrysOwn404MeansMissing(t *testing.T) {
	for want, registries := range map[string][]fake{
		"found":   {{digest: true}, {}, {head: 405}},
		"missing": {{manifest: 404}},
		"held":    {{manifest: 412}},
		"error":   {{ping: 404, manifest: 404}, {body: "<html>Back soon</html>"}, {manifest: 403}},
	} {
		for _, registry := range registries {
			found, err := images(config.Operator{}).Exists(t.Context(), registry.start(t))
			held := errors.Is(err, preview.ErrImageHeld)
			if found != (want == "found") || held != (want == "held") || (err != nil && !held) != (want == "error") {
				t.Errorf("%+v: got %v, %v; want %s", registry, found, err, want)
			}
		}
	}
}

func TestSignsOfARepository(t *testing.T) {
	refusal := func(code string) string { return `{"errors": [{"code": "` + code + `"}]}` }
	for registry, want := range map[fake]bool{
		{manifest: 404}:            true,
		{manifest: 412, tags: 403}: true,
		{manifest: 404, tags: 403, body: refusal("MANIFEST_UNKNOWN")}: true,
		{manifest: 404, tags: 404, body: refusal("NAME_UNKNOWN")}:     false,
		{manifest: 404, tags: 404}:                                    false,
		{manifest: 404, body: `{"tags": null}`}:                       false,
	} {
		if got := images(config.Operator{}).HasRepository(t.Context(), registry.start(t)); got != want {
			t.Errorf("%+v: got %v", registry, got)
		}
	}
}

func TestOperatorDecidesWhichRegistries(t *testing.T) {
	closed := images(config.Operator{
		Network: config.Network{Anonymous: []string{}},
		Repositories: []config.Repository{
			{URL: "oci://registry.example.com/acme", Allow: &config.Allow{Generator: true}},
		},
	})
	if err := closed.Allowed("registry.example.com/acme/vote:1"); err != nil {
		t.Error(err)
	}
	if err := closed.Allowed("other.example.com/acme/vote:1"); err == nil ||
		!strings.Contains(err.Error(), "network.anonymous") {
		t.Errorf("got %v", err)
	}
}
