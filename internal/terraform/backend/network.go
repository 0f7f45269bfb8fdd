package backend

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/support/tlsconfig"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// These let three attempts fail within the time that Argo CD gives a render.
const (
	DialTimeout   = 5 * time.Second
	AnswerTimeout = 12 * time.Second
)

// TLS is how a backend trusts its server. As in Terraform, a CA takes the place of the system's authorities.
type TLS = tlsconfig.Client

// NewHTTPClient returns a client that gives up quickly and sends credentials to one server only.
func NewHTTPClient(t TLS) (*http.Client, error) {
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: DialTimeout}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   DialTimeout,
		ResponseHeaderTimeout: AnswerTimeout,
		IdleConnTimeout:       90 * time.Second,
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if len(via) > 5 {
			return errors.New("too many redirects")
		}
		// net/http would pass on a token in a header of its own, such as Private-Token.
		if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme {
			req.Header = http.Header{}
		}
		return nil
	}}
	// A backend is opened anew after each failed read, so a failing server would collect idle connections.
	runtime.AddCleanup(client, (*http.Transport).CloseIdleConnections, transport)
	return client, nil
}

// AsURL takes an address that is only a host for one that starts with https://.
func AsURL(address string) string {
	if address != "" && !strings.Contains(address, "://") {
		return "https://" + address
	}
	return address
}

// ErrUnavailable is part of the error for a 503, to which some APIs give a meaning of their own.
var ErrUnavailable = errors.New("503 Service Unavailable")

// StatusError is the error for an HTTP status that brought no state. It never quotes the body, which may be a secret.
func StatusError(status int, where string) error {
	answer := fmt.Sprintf("%s answered %d %s", where, status, http.StatusText(status))
	switch {
	case status == http.StatusNotModified:
		return ErrUnchanged
	case status == http.StatusNotFound || status == http.StatusNoContent:
		return outputs.Errorf(outputs.ErrNoState, "%s does not exist", where)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return outputs.Errorf(outputs.ErrDenied, "%s; check the source's credentials", answer)
	case status == http.StatusServiceUnavailable:
		return outputs.Errorf(outputs.ErrUnreachable, "%s answered %w", where, ErrUnavailable)
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return outputs.Errorf(outputs.ErrUnreachable, "%s", answer)
	}
	return errors.New(answer)
}

// Unreachable is the error for a request that got no answer.
func Unreachable(where string, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return outputs.Errorf(outputs.ErrUnreachable, "%s: %w", where, err)
}

// CredentialError is the error for credentials that could not be had.
func CredentialError(cloud string, err error) error {
	kind := outputs.ErrDenied
	if _, ok := errors.AsType[*url.Error](err); ok {
		kind = outputs.ErrUnreachable
	}
	return outputs.Errorf(kind, "cannot get %s credentials: %w", cloud, err)
}

// Get makes a request and returns the answer if it is a 200.
func Get(client *http.Client, req *http.Request, where string) (*http.Response, error) {
	resp, err := client.Do(req)
	if err != nil {
		return nil, Unreachable(where, err)
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, StatusError(resp.StatusCode, where)
	}
	return resp, nil
}

// GetAll is Get for an answer that is held in memory. It refuses one of more than limit bytes.
func GetAll(client *http.Client, req *http.Request, where string, limit int64) ([]byte, error) {
	resp, err := Get(client, req, where)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := bounded.ReadAll(resp.Body, "the answer", bounded.UnknownSize, limit)
	if err != nil {
		return nil, Unreachable(where, err)
	}
	return data, nil
}

// GetJSON is Get for a small answer in JSON.
func GetJSON(client *http.Client, req *http.Request, where string, answer any) error {
	data, err := GetAll(client, req, where, outputs.MaxSize)
	if err != nil {
		return err
	}
	if json.Unmarshal(textfile.Clean(data), answer) != nil {
		return fmt.Errorf("%s did not answer with the expected JSON of at most %d MiB", where, outputs.MaxSize>>20)
	}
	return nil
}
