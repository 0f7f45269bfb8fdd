package registry

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host/access"
)

func images(operator config.Operator) *Images {
	return New(access.NewBroker().For(&operator, config.Caller{Generator: true}))
}

func TestOnlyTheRegistrysOwn404MeansMissing(t *testing.T) {
	for name, c := range map[string]struct {
		ping, manifest int
		digest         bool
		want           string
	}{
		"there":            {200, 200, true, "found"},
		"missing":          {200, 404, false, "missing"},
		"no registry":      {404, 404, false, "error"},
		"maintenance page": {200, 200, false, "error"},
		"denied":           {200, 403, false, "error"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			if r.URL.Path == "/v2/" {
				w.WriteHeader(c.ping)
				return
			}
			if w.Header().Set("Content-Length", "2"); c.digest {
				w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("a", 64))
			}
			w.WriteHeader(c.manifest)
		}))
		found, err := images(config.Operator{}).Exists(t.Context(), server.Listener.Addr().String()+"/vote:1234e567")
		server.Close()
		if found != (c.want == "found") || (err != nil) != (c.want == "error") {
			t.Errorf("%s: got %v, %v; want %s", name, found, err, c.want)
		}
	}
}

func TestOperatorDecidesWhichRegistries(t *testing.T) {
	closed := images(config.Operator{
		Network:      config.Network{Anonymous: []string{}},
		Repositories: []config.Repository{{URL: "oci://registry.example.com/acme", Allow: &config.Allow{Generator: true}}},
	})
	if err := closed.Allowed("registry.example.com/acme/vote:1"); err != nil {
		t.Error(err)
	}
	if err := closed.Allowed("other.example.com/acme/vote:1"); err == nil || !strings.Contains(err.Error(), "network.anonymous") {
		t.Errorf("got %v", err)
	}
}
