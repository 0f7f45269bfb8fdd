package hcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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

// plainHost gives the spelling by which Terraform compares hosts.
func plainHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ":443") }

// connect finds the first of the services that the host offers. Without a token, it looks for one.
func connect(ctx context.Context, host, token string, services []string) (*api, error) {
	base, err := url.Parse("https://" + host + "/")
	if err != nil || base.Host != host {
		return nil, errors.New("hostname must be a host alone, such as " + defaultHost)
	}
	a, config := &api{base: base, token: token}, loadCLIConfig(host)
	if token == "" {
		if a.token, err = config.findToken(ctx); err != nil {
			return nil, err
		}
	}
	if a.client, err = backend.NewHTTPClient(backend.TLS{}); err != nil {
		return nil, err
	}
	offered := config.services
	if offered == nil {
		var answer map[string]any
		err := a.get(ctx, "/.well-known/terraform.json", host, &answer)
		if err != nil && !errors.Is(err, outputs.ErrNoState) {
			return nil, err
		}
		offered = serviceURLs(answer)
	}
	for _, service := range services {
		a.base, err = base.Parse(strings.TrimSuffix(offered[service], "/") + "/")
		if err == nil && offered[service] != "" {
			return a, nil
		}
	}
	return nil, fmt.Errorf("%s does not serve the API of HCP Terraform (%s); check hostname", host, services[0])
}

// serviceURLs leaves out the services that are described by more than a URL, such as login.v1.
func serviceURLs(services map[string]any) map[string]string {
	urls := map[string]string{}
	for name, service := range services {
		urls[name], _ = service.(string)
	}
	return urls
}

func (a *api) newRequest(ctx context.Context, reference, where string) (*http.Request, error) {
	address, err := a.base.Parse(reference)
	if err != nil {
		return nil, fmt.Errorf("%s gave a link that is not a URL", where)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	// A link to another host carries its own authority.
	if err == nil && address.Scheme == a.base.Scheme && plainHost(address.Host) == plainHost(a.base.Host) {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	return req, err
}

func (a *api) get(ctx context.Context, reference, where string, answer any) error {
	req, err := a.newRequest(ctx, reference, where)
	if err != nil {
		return err
	}
	return backend.GetJSON(a.client, req, where, answer)
}
