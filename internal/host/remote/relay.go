package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/support/bounded"
)

const maxNegotiation = 16 << 20

// relay stands between git and an HTTP server. git cannot be made to check each address it dials,
// so it talks to loopback, and the route's client applies the policy and adds the credentials.
type relay struct {
	url    string
	route  *access.Route
	server *http.Server

	mu sync.Mutex
	// base is where the repository turned out to be, after redirects.
	base *url.URL
	err  error
}

func startRelay(ctx context.Context, route *access.Route) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// The pod's other containers share loopback, so the path is a secret.
	secret := "/" + rand.Text()
	r := &relay{url: "http://" + listener.Addr().String() + secret, route: route, base: route.URL}
	mux := http.NewServeMux()
	mux.Handle("GET "+secret+"/info/refs", r.forward("info/refs", "service=git-upload-pack"))
	mux.Handle("POST "+secret+"/git-upload-pack", r.forward("git-upload-pack", ""))
	r.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

func (r *relay) close() { _ = r.server.Close() }

// failure is why the last request failed, which says more than what git makes of it.
func (r *relay) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *relay) forward(endpoint, query string) http.HandlerFunc {
	return func(w http.ResponseWriter, in *http.Request) {
		resp, err := r.send(in, endpoint, query)
		r.mu.Lock()
		if r.err = err; err == nil && in.Method == http.MethodGet {
			final := resp.Request.URL
			r.base = &url.URL{
				Scheme: final.Scheme, Host: final.Host, Path: strings.TrimSuffix(final.Path, "/"+endpoint),
			}
		}
		r.mu.Unlock()
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer resp.Body.Close()
		w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
		if n, err := io.Copy(w, io.LimitReader(resp.Body, maxTreeSize)); err != nil || n == maxTreeSize {
			r.mu.Lock()
			if r.err = errTooLarge; err != nil {
				r.err = err
			}
			r.mu.Unlock()
			panic(http.ErrAbortHandler)
		}
	}
}

func (r *relay) send(in *http.Request, endpoint, query string) (*http.Response, error) {
	body, err := bounded.ReadAll(in.Body, "it", in.ContentLength, maxNegotiation)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	target := r.base.JoinPath(endpoint)
	r.mu.Unlock()
	target.RawQuery = query
	out, err := http.NewRequestWithContext(in.Context(), in.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent"} {
		if value := in.Header.Get(name); value != "" {
			out.Header.Set(name, value)
		}
	}
	resp, err := r.route.HTTPClient().Do(out)
	switch {
	case err != nil:
		return nil, access.Explain(err)
	case resp.StatusCode != http.StatusOK:
		err = r.route.StatusError(resp.StatusCode)
	case !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		err = errors.New("the server does not answer as a git server does; check the URL")
	default:
		return resp, nil
	}
	_ = resp.Body.Close()
	return nil, err
}
