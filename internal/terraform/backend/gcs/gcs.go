// Package gcs reads the state of Terraform's gcs backend.
package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/storage"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/impersonate"
	"google.golang.org/api/option"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the gcs backend.
var Kind = backend.Kind{
	Name:           "gcs",
	Place:          map[string]backend.PlaceSetting{"bucket": {}, "prefix": {Clean: cleanPrefix}},
	Server:         server,
	ServerSettings: []string{"storage_custom_endpoint"},
	Required:       []string{"bucket"},
	Optional: strings.Fields(`impersonate_service_account impersonate_service_account_delegates
		storage_custom_endpoint universe_domain`),
	Secret:  []string{"access_token", "credentials", "encryption_key"},
	Ignored: []string{"kms_encryption_key"},
	Lists:   []string{"impersonate_service_account_delegates"},
	InDir:   inDir,
	Open:    open,
}

func cleanPrefix(prefix string) string { return strings.Trim(prefix, "/") }

func server(s backend.Settings) string {
	return s.Text("storage_custom_endpoint", "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT")
}

// inDir leaves alone a setting that holds a file's contents in place of its name.
func inDir(s backend.Settings, dir string) backend.Settings {
	if !json.Valid([]byte(s.Text("credentials"))) {
		s = backend.FileSettings("credentials")(s, dir)
	}
	if _, err := backend.CustomerKey("encryption_key", strings.TrimSpace(s.Text("encryption_key"))); err != nil {
		s = backend.FileSettings("encryption_key")(s, dir)
	}
	return s
}

type bucket struct {
	handle      *storage.BucketHandle
	prefix      string
	customerKey []byte
}

func open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	// The client keeps this context, for renewing its token.
	ctx = context.WithoutCancel(ctx)
	b := bucket{prefix: cleanPrefix(s.Text("prefix"))}
	if text := pathOrContents(s.Text("encryption_key", "GOOGLE_ENCRYPTION_KEY")); text != "" {
		var err error
		if b.customerKey, err = backend.CustomerKey("encryption_key", text); err != nil {
			return nil, err
		}
	}
	options, err := credentials(ctx, s)
	if err != nil {
		return nil, backend.CredentialError("Google Cloud", err)
	}
	if url := server(s); url != "" {
		options = append(options, option.WithEndpoint(url))
	}
	if domain := s.Text("universe_domain"); domain != "" {
		options = append(options, option.WithUniverseDomain(domain))
	}
	client, err := storage.NewClient(ctx, append(options, storage.WithJSONReads())...)
	if err != nil {
		return nil, backend.CredentialError("Google Cloud", err)
	}
	b.handle = client.Bucket(s.Text("bucket")).Retryer(storage.WithPolicy(storage.RetryNever))
	return b, nil
}

// credentials returns no option at all for Application Default Credentials.
func credentials(ctx context.Context, s backend.Settings) ([]option.ClientOption, error) {
	var options []option.ClientOption
	text := pathOrContents(s.Text("credentials", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"))
	if token := s.Text("access_token", "GOOGLE_OAUTH_ACCESS_TOKEN"); token != "" {
		options = append(options, option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})))
	} else if text != "" {
		var file struct{ Type option.CredentialsType }
		if json.Unmarshal([]byte(text), &file) != nil {
			return nil, errors.New("credentials is neither JSON nor the path of a JSON file")
		}
		options = append(options, option.WithAuthCredentialsJSON(file.Type, []byte(text)))
	}
	account := s.Text("impersonate_service_account",
		"GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")
	if account == "" {
		return options, nil
	}
	tokens, err := impersonate.CredentialsTokenSource(ctx, impersonate.CredentialsConfig{
		TargetPrincipal: account, Scopes: []string{storage.ScopeReadOnly},
		Delegates: s.List("impersonate_service_account_delegates"),
	}, options...)
	return []option.ClientOption{option.WithTokenSource(tokens)}, err
}

func pathOrContents(text string) string {
	if data, err := os.ReadFile(backend.Path(text)); err == nil {
		text = string(data)
	}
	return strings.TrimSpace(text)
}

func (b bucket) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	object := b.handle.Object(path.Join(b.prefix, r.Workspace+".tfstate"))
	where := "gs://" + object.BucketName() + "/" + object.ObjectName()
	attributes, err := object.Attrs(ctx)
	if err != nil {
		return nil, classify(err, where)
	}
	version := strconv.FormatInt(attributes.Generation, 10)
	switch {
	case version == r.Known:
		return nil, backend.ErrUnchanged
	case attributes.CustomerKeySHA256 != "" && b.customerKey == nil:
		return nil, outputs.Errorf(outputs.ErrEncrypted, "%s needs its encryption_key", where)
	case attributes.CustomerKeySHA256 != "":
		object = object.Key(b.customerKey)
	}
	// If the state is replaced in between, this gets the newer one, and the next read downloads it again.
	body, err := object.NewReader(ctx)
	if err != nil {
		return nil, classify(err, where)
	}
	return &backend.State{Body: body, Version: version}, nil
}

func classify(err error, where string) error {
	refusal, answered := errors.AsType[*googleapi.Error](err)
	token, noToken := errors.AsType[*auth.Error](err)
	switch {
	case answered && refusal.Code == http.StatusNotFound && strings.Contains(refusal.Message, "bucket does not exist"):
		return fmt.Errorf("the bucket of %s does not exist", where)
	case errors.Is(err, storage.ErrObjectNotExist):
		return backend.StatusError(http.StatusNotFound, where)
	case answered:
		return backend.StatusError(refusal.Code, where)
	case noToken && !token.Temporary():
		return backend.CredentialError("Google Cloud", token)
	}
	return backend.Unreachable(where, err)
}
