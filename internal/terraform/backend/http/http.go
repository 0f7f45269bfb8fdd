// Package http reads the state of Terraform's http backend, which GitLab serves too.
package http

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
)

const addressVariable = "TF_HTTP_ADDRESS"

// Kind is the http backend.
var Kind = backend.Kind{
	Name:     "http",
	Place:    map[string]backend.PlaceSetting{"address": {Variable: addressVariable}},
	Optional: []string{"username", "skip_cert_verification", "client_ca_certificate_pem", "client_certificate_pem"},
	Secret:   []string{"password", "headers", "client_private_key_pem"},
	Ignored: strings.Fields(`update_method lock_address lock_method unlock_address unlock_method
		retry_max retry_wait_min retry_wait_max`),
	Maps: []string{"headers"},
	Open: open,
}

type server struct {
	settings backend.Settings
	address  *url.URL
	client   *http.Client
}

func open(_ context.Context, s backend.Settings) (backend.Backend, error) {
	address, err := url.Parse(s.Text("address", addressVariable))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the http backend needs an address that starts with https:// or http://")
	}
	client, err := backend.NewHTTPClient(backend.TLS{
		CA:         s.Text("client_ca_certificate_pem", "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"),
		Cert:       s.Text("client_certificate_pem", "TF_HTTP_CLIENT_CERTIFICATE_PEM"),
		Key:        s.Text("client_private_key_pem", "TF_HTTP_CLIENT_PRIVATE_KEY_PEM"),
		SkipVerify: s.Bool("skip_cert_verification"),
	})
	return server{s, address, client}, err
}

func (s server) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	if r.Workspace != backend.DefaultWorkspace {
		return nil, errors.New("the http backend has no workspaces; each state has an address of its own")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address.String(), nil)
	if err != nil {
		return nil, err
	}
	for name, value := range s.settings.Map("headers") {
		req.Header.Set(name, value)
	}
	if username := s.settings.Text("username", "TF_HTTP_USERNAME"); username != "" {
		req.SetBasicAuth(username, s.settings.Text("password", "TF_HTTP_PASSWORD"))
	}
	if r.Known != "" {
		req.Header.Set("If-None-Match", r.Known)
	}
	resp, err := backend.Get(s.client, req, s.address.Scheme+"://"+s.address.Host+s.address.EscapedPath())
	if err != nil {
		return nil, err
	}
	return &backend.State{Body: resp.Body, Version: resp.Header.Get("ETag")}, nil
}
