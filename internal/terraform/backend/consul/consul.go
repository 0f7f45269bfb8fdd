// Package consul reads the state of Terraform's consul backend. That takes one kind of request, so it uses no SDK.
package consul

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the consul backend.
var Kind = backend.Kind{
	Name:           "consul",
	Place:          map[string]backend.PlaceSetting{"path": {}, "datacenter": {}},
	Server:         address,
	ServerSettings: []string{"address"},
	Required:       []string{"path"},
	Optional:       []string{"address", "scheme", "ca_file", "cert_file", "key_file"},
	Secret:         []string{"access_token", "http_auth"},
	Ignored:        []string{"gzip", "lock"},
	InDir:          backend.FileSettings("ca_file", "cert_file", "key_file"),
	Open:           open,
}

func address(s backend.Settings) string { return s.Text("address", "CONSUL_HTTP_ADDR") }

// maxValueSize is far above the 512 KiB that Consul allows by default.
const maxValueSize = 32 << 20

type agent struct {
	settings     backend.Settings
	scheme, host string
	// prefix is the path under which a proxy serves the API.
	prefix string
	token  string
	client *http.Client
}

func open(_ context.Context, s backend.Settings) (backend.Backend, error) {
	a := agent{settings: s, scheme: s.Text("scheme"), host: cmp.Or(address(s), "127.0.0.1:8500")}
	if scheme, host, ok := strings.Cut(a.host, "://"); ok {
		a.scheme = scheme
		a.host, a.prefix, _ = strings.Cut(host, "/")
	}
	if a.scheme == "unix" {
		return nil, errors.New("address names a Unix socket, which is not supported; give the agent's HTTP address")
	}
	if a.scheme == "" && s.Bool("", "CONSUL_HTTP_SSL") {
		a.scheme = "https"
	}
	ca, caErr := s.File("ca_file", "CONSUL_CACERT")
	cert, certErr := s.File("cert_file", "CONSUL_CLIENT_CERT")
	key, keyErr := s.File("key_file", "CONSUL_CLIENT_KEY")
	token, tokenErr := s.File("the token", "CONSUL_HTTP_TOKEN_FILE")
	a.token = cmp.Or(s.Text("access_token"), strings.TrimSpace(token), os.Getenv("CONSUL_HTTP_TOKEN"))
	var err error
	a.client, err = backend.NewHTTPClient(backend.TLS{CA: ca, Cert: cert, Key: key})
	return a, errors.Join(caErr, certErr, keyErr, tokenErr, err)
}

func (a agent) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	key := a.settings.Text("path")
	if r.Workspace != backend.DefaultWorkspace {
		key += "-env:" + r.Workspace
	}
	value, err := a.get(ctx, key)
	if err != nil {
		return nil, err
	}
	// Past Consul's limit, the key holds a list of the keys that hold the state.
	var link struct {
		Hash   string   `json:"current-hash"`
		Chunks []string `json:"chunks"`
	}
	if json.Unmarshal(value, &link) != nil || link.Hash == "" {
		plain, err := backend.Gunzip(bytes.NewReader(value))
		return &backend.State{Body: io.NopCloser(plain)}, err
	}
	if link.Hash == r.Known {
		return nil, backend.ErrUnchanged
	}
	plain, err := backend.Gunzip(&backend.Chunks{Next: func() ([]byte, error) {
		if len(link.Chunks) == 0 {
			return nil, io.EOF
		}
		chunk, err := a.get(ctx, link.Chunks[0])
		if link.Chunks = link.Chunks[1:]; errors.Is(err, outputs.ErrNoState) {
			err = outputs.Errorf(outputs.ErrUnreachable, "a part of %s is missing; it may be being written", key)
		}
		return chunk, err
	}})
	return &backend.State{Body: io.NopCloser(checked{plain, md5.New(), link.Hash}), Version: link.Hash}, err
}

func (a agent) get(ctx context.Context, key string) ([]byte, error) {
	query := url.Values{"raw": {""}}
	if datacenter := a.settings.Text("datacenter"); datacenter != "" {
		query.Set("dc", datacenter)
	}
	for parameter, variable := range map[string]string{"ns": "CONSUL_NAMESPACE", "partition": "CONSUL_PARTITION"} {
		if value := os.Getenv(variable); value != "" {
			query.Set(parameter, value)
		}
	}
	address := url.URL{
		Scheme: cmp.Or(a.scheme, "http"), Host: a.host,
		Path: path.Join("/", a.prefix, "v1/kv") + "/" + strings.TrimPrefix(key, "/"), RawQuery: query.Encode(),
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if a.token != "" {
		req.Header.Set("X-Consul-Token", a.token)
	}
	if auth := a.settings.Text("http_auth", "CONSUL_HTTP_AUTH"); auth != "" {
		username, password, _ := strings.Cut(auth, ":")
		req.SetBasicAuth(username, password)
	}
	return backend.GetAll(a.client, req, "the Consul key "+key, maxValueSize)
}

// checked fails at the end of a state whose MD5 is not the one Terraform recorded.
type checked struct {
	r    io.Reader
	sum  hash.Hash
	want string
}

func (c checked) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.sum.Write(p[:n])
	if err == io.EOF && hex.EncodeToString(c.sum.Sum(nil)) != c.want {
		err = errors.New("the parts do not match their checksum")
	}
	return n, err
}
