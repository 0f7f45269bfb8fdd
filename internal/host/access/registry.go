package access

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Image applies the policy to a reference such as registry.example.com/vote:1.2. Pass the
// reference and the route's RegistryOptions to go-containerregistry.
func (c *Client) Image(image string) (name.Reference, *Route, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, nil, err
	}
	route, err := c.Route("oci://"+ref.Context().Name(), host.Access{})
	if err != nil {
		return nil, nil, err
	}
	ref, err = name.ParseReference(image, route.nameOptions()...)
	return ref, route, err
}

// Repository is the repository that an oci:// route names.
func (r *Route) Repository() (name.Repository, error) {
	registry, err := name.NewRegistry(r.URL.Host, r.nameOptions()...)
	if err != nil {
		return name.Repository{}, err
	}
	path := strings.Trim(r.URL.Path, "/")
	if !repositoryPath.MatchString(path) {
		return name.Repository{}, fmt.Errorf(
			"%q is not a valid name in a registry; it takes lower-case letters, digits and . _ - /", path)
	}
	return registry.Repo(path), nil
}

var repositoryPath = regexp.MustCompile(`^[a-z0-9]+([._/-]_?-*[a-z0-9]+)*$`)

func (r *Route) nameOptions() []name.Option {
	if r.PlainHTTP {
		return []name.Option{name.Insecure}
	}
	return nil
}

// RegistryOptions make go-containerregistry use the route's credentials and policy.
func (r *Route) RegistryOptions(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx),
		remote.WithAuthFromKeychain(keychain{r}),
		remote.WithTransport(ipRedirectTransport{&policyTransport{route: r, send: r.client.broker.send}}),
		remote.WithRetryBackoff(remote.Backoff{
			Steps: backoff.Steps, Duration: backoff.Duration, Factor: backoff.Factor,
		}),
	}
}

// RegistryClient logs in to the route's registry, for the requests that go-containerregistry does
// not make. It turns https into http where the registry speaks only that.
func (r *Route) RegistryClient(ctx context.Context, scopes ...string) (*http.Client, error) {
	registry, err := name.NewRegistry(r.URL.Host, r.nameOptions()...)
	if err != nil {
		return nil, err
	}
	login, err := keychain{r}.ResolveContext(ctx, registry)
	if err != nil {
		return nil, err
	}
	loggedIn, err := transport.NewWithContext(ctx, registry, login, &policyTransport{
		route: r, send: r.client.broker.send,
	}, scopes)
	if err != nil {
		return nil, r.RegistryError(err)
	}
	return &http.Client{Transport: loggedIn}, nil
}

// PingRegistry tries the login without naming a repository.
func (r *Route) PingRegistry(ctx context.Context) error {
	client, err := r.RegistryClient(ctx)
	if err != nil {
		return err
	}
	_, _, err = r.AskRegistry(ctx, client, "/v2/")
	return err
}

// AskRegistry returns the answer to a GET of a path, with its query, on the route's registry.
func (r *Route) AskRegistry(ctx context.Context, client *http.Client, path string) ([]byte, http.Header, error) {
	registry, err := name.NewRegistry(r.URL.Host)
	if err != nil {
		return nil, nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet,
		"https://"+registry.RegistryStr()+"/"+strings.TrimPrefix(path, "/"), nil)
	if err != nil {
		return nil, nil, Explain(err)
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, nil, r.RegistryError(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, nil, r.StatusError(resp.StatusCode)
	}
	body, err := bounded.ReadAll(resp.Body, "it", resp.ContentLength, maxRegistryAnswer)
	return body, resp.Header, err
}

const maxRegistryAnswer = 16 << 20

// RegistryError rewrites an error of go-containerregistry for people. What the server said is left
// out, since a repository could otherwise read any server's error pages through it.
func (r *Route) RegistryError(err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return r.StatusError(answer.StatusCode)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return Explain(err)
	}
	return codeOfConnection(err).Mark(errors.New(redact.URLs(err.Error())))
}

type keychain struct{ route *Route }

func (k keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), target)
}

func (k keychain) ResolveContext(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	r := k.route
	switch {
	case r.Username != "" || r.Password != "" || r.BearerToken != "":
		return authn.FromConfig(authn.AuthConfig{
			Username: r.Username, Password: r.Password, RegistryToken: r.BearerToken,
		}), nil
	case r.Cloud != "":
		return r.loginFromCloud(ctx)
	case r.RegistryConfigFile != "":
		return loginIn(r.RegistryConfigFile, r.URL, "")
	case !r.Person:
		return authn.Anonymous, nil
	}
	// A login that Helm put in a keychain is not listed in its file.
	unlisted := r.URL.Host
	if hostOf(r.URL) == "docker.io" {
		unlisted = authn.DefaultAuthKey
	}
	login, err := loginIn(helmRegistryConfig(), r.URL, unlisted)
	if login != authn.Anonymous && !errors.Is(err, os.ErrNotExist) {
		return login, err
	}
	return authn.Resolve(ctx, authn.DefaultKeychain, target)
}

func readRegistryConfig(path string) (*configfile.ConfigFile, error) {
	data, err := textfile.Read(path, maxCredentialSize)
	if err != nil {
		return nil, err
	}
	file, err := dockerconfig.LoadFromReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf(
			"%s is not a Docker config.json; it should look like the .dockerconfigjson of a pull secret", path)
	}
	return file, nil
}

// prefixesIn maps each key of a registry config to the prefix that it stands for.
func prefixesIn(file *configfile.ConfigFile) map[string]*url.URL {
	prefixes := map[string]*url.URL{}
	listed := slices.AppendSeq(slices.Collect(maps.Keys(file.AuthConfigs)), maps.Keys(file.CredentialHelpers))
	for _, key := range listed {
		address := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		if prefix, err := Parse("oci://" + strings.TrimSuffix(strings.TrimSuffix(address, "/v1"), "/v2")); err == nil {
			prefixes[key] = prefix
		}
	}
	return prefixes
}

// loginIn finds the login for a target in a registry config. If the file lists none, its credsStore is asked about
// the key unlisted, unless that is empty.
func loginIn(path string, target *url.URL, unlisted string) (authn.Authenticator, error) {
	file, err := readRegistryConfig(path)
	if err != nil {
		return nil, err
	}
	prefixes, best := prefixesIn(file), ""
	for _, key := range slices.Sorted(maps.Keys(prefixes)) {
		if covers(prefixes[key], target) &&
			(best == "" || len(segments(prefixes[key])) > len(segments(prefixes[best]))) {
			best = key
		}
	}
	listed := best != ""
	if !listed && (unlisted == "" || file.CredentialsStore == "") {
		return authn.Anonymous, nil
	}
	found, err := file.GetAuthConfig(cmp.Or(best, unlisted))
	if err != nil && listed {
		return nil, fmt.Errorf("the credential helper named in %s failed: %w", path, err)
	}
	login := authn.AuthConfig{
		Username: found.Username, Password: found.Password,
		IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken,
	}
	// A keychain that is locked or missing must not keep a person from public charts.
	if login == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(login), nil
}
