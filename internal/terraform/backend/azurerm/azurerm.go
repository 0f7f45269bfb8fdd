// Package azurerm reads the state of Terraform's azurerm backend.
package azurerm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the azurerm backend. Its blob_endpoint is Bowline's own, for private endpoints and emulators.
var Kind = backend.Kind{
	Name:           "azurerm",
	Place:          map[string]backend.PlaceSetting{"storage_account_name": {}, "container_name": {}, "key": {}},
	Server:         server,
	ServerSettings: []string{"environment", "metadata_host"},
	Required:       []string{"storage_account_name", "container_name", "key"},
	Optional: strings.Fields(`environment metadata_host blob_endpoint lookup_blob_endpoint
		resource_group_name subscription_id tenant_id client_id client_id_file_path client_secret_file_path
		client_certificate_path oidc_token_file_path oidc_request_url msi_endpoint
		ado_pipeline_service_connection_id ado_service_connection_id
		use_azuread_auth use_cli use_msi use_oidc use_aks_workload_identity`),
	Secret: strings.Fields(`access_key sas_token client_secret client_certificate client_certificate_password
		oidc_token oidc_request_token customer_provided_key`),
	Ignored: []string{"snapshot", "use_microsoft_graph", "timeout_seconds", "encryption_scope", "endpoint"},
	InDir: backend.FileSettings(
		"client_id_file_path", "client_secret_file_path", "client_certificate_path", "oidc_token_file_path"),
	Open: open,
}

type blobs struct {
	client      *container.Client
	key, name   string
	customerKey *blob.CPKInfo
}

func open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	b := blobs{key: s.Text("key"), name: s.Text("storage_account_name") + "/" + s.Text("container_name")}
	if text := s.Text("customer_provided_key", "ARM_CUSTOMER_PROVIDED_KEY"); text != "" {
		key, err := backend.CustomerKey("customer_provided_key", text)
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(key)
		b.customerKey = &blob.CPKInfo{
			EncryptionAlgorithm: new(blob.EncryptionAlgorithmTypeAES256),
			EncryptionKey:       &text,
			EncryptionKeySHA256: new(base64.StdEncoding.EncodeToString(sum[:])),
		}
	}
	account, err := findAccount(ctx, s)
	if err != nil {
		return nil, err
	}
	b.client, err = account.container(s.Text("container_name"))
	return b, err
}

func (b blobs) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	key := b.key
	if r.Workspace != backend.DefaultWorkspace {
		key += "env:" + r.Workspace // Terraform puts nothing between the two.
	}
	options := blob.DownloadStreamOptions{CPKInfo: b.customerKey}
	if r.Known != "" {
		unless := &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETag(r.Known))}
		options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: unless}
	}
	// The SDK takes a 304 for a success, and hides the status.
	var raw *http.Response
	download, err := b.client.NewBlobClient(key).DownloadStream(policy.WithCaptureResponse(ctx, &raw), &options)
	if err != nil {
		return nil, classify(err, "the blob "+b.name+"/"+key)
	}
	if raw.StatusCode == http.StatusNotModified {
		_ = raw.Body.Close()
		return nil, backend.ErrUnchanged
	}
	return &backend.State{Body: download.Body, Version: raw.Header.Get("ETag")}, nil
}

func classify(err error, where string) error {
	refusal, answered := errors.AsType[*azcore.ResponseError](err)
	_, unanswered := errors.AsType[*url.Error](err)
	switch {
	case answered && refusal.StatusCode == http.StatusNotFound && refusal.ErrorCode != "BlobNotFound":
		return fmt.Errorf("%s: %s; check the source's names", where, cmp.Or(refusal.ErrorCode, "not found"))
	case answered && strings.Contains(refusal.ErrorCode, "CustomerSpecifiedEncryption"):
		return outputs.Errorf(outputs.ErrEncrypted, "%s: %s; check customer_provided_key", where, refusal.ErrorCode)
	case answered:
		return backend.StatusError(refusal.StatusCode, where)
	case unanswered:
		return backend.Unreachable(where, err)
	}
	return backend.CredentialError("Azure", err)
}
