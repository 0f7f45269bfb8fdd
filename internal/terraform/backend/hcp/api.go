package hcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const defaultHost = "app.terraform.io"

// api is the little of the API that a reader needs. HashiCorp's client decodes numbers as floats, which loses digits.
type api struct {
	client *http.Client
	base   *url.URL
	token  string
}

func connect(ctx context.Context, s backend.Settings) (*api, error) {
	host := cmp.Or(s.Text("hostname", "TF_CLOUD_HOSTNAME"), defaultHost)
	base, err := url.Parse("https://" + host + "/")
	if err != nil || base.Host != host {
		return nil, errors.New("hostname must be a host alone, such as " + defaultHost)
	}
	a := &api{base: base, token: cmp.Or(s.Text("token"), findToken(host))}
	if a.token == "" {
		return nil, outputs.Errorf(outputs.ErrDenied, "there is no token for %s; set configFiles.token on the operator's source, or run `terraform login`", host)
	}
	if a.client, err = backend.NewHTTPClient(backend.TLS{}); err != nil {
		return nil, err
	}
	var services struct {
		API string `json:"tfe.v2"`
	}
	if err := a.get(ctx, "/.well-known/terraform.json", host, &services); err != nil && !errors.Is(err, outputs.ErrNoState) {
		return nil, err
	}
	if a.base, err = base.Parse(strings.TrimSuffix(services.API, "/") + "/"); err != nil || services.API == "" {
		return nil, fmt.Errorf("%s does not serve the API of HCP Terraform; check hostname", host)
	}
	return a, nil
}

// findToken looks where the CLI does, and then at TFE_TOKEN if that is meant for the host.
func findToken(host string) string {
	for _, pair := range os.Environ() {
		name, token, _ := strings.Cut(pair, "=")
		if encoded, ok := strings.CutPrefix(name, "TF_TOKEN_"); ok && strings.EqualFold(strings.NewReplacer("__", "-", "_", ".").Replace(encoded), host) {
			return token
		}
	}
	var login struct {
		Credentials map[string]struct{ Token string }
	}
	if data, err := os.ReadFile(backend.Path("~/.terraform.d/credentials.tfrc.json")); err == nil && json.Unmarshal(data, &login) == nil && login.Credentials[host].Token != "" {
		return login.Credentials[host].Token
	}
	if host == cmp.Or(os.Getenv("TFE_HOSTNAME"), defaultHost) {
		return os.Getenv("TFE_TOKEN")
	}
	return ""
}

func (a *api) request(ctx context.Context, reference, where string) (*http.Response, error) {
	address, err := a.base.Parse(reference)
	if err != nil {
		return nil, fmt.Errorf("%s gave a link that is not a URL", where)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// A link to another host carries its own authority.
	if address.Scheme == a.base.Scheme && address.Host == a.base.Host {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	return backend.Get(a.client, req, where)
}

func (a *api) get(ctx context.Context, reference, where string, answer any) error {
	resp, err := a.request(ctx, reference, where)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, outputs.MaxSize))
	if err != nil {
		return backend.Unreachable(where, err)
	}
	if json.Unmarshal(data, answer) != nil {
		return fmt.Errorf("%s did not answer with the expected JSON of at most %d MiB", where, outputs.MaxSize>>20)
	}
	return nil
}
