// Package azurerm reads the state of Terraform's azurerm backend.
package azurerm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// Kind is the azurerm backend. Its blob_endpoint is Bowline's own, for private endpoints and emulators.
var Kind = backend.Kind{
	Name:     "azurerm",
	Place:    map[string]string{"storage_account_name": "", "container_name": "", "key": ""},
	Required: []string{"storage_account_name", "container_name", "key"},
	Optional: strings.Fields(`environment blob_endpoint lookup_blob_endpoint resource_group_name subscription_id tenant_id client_id client_id_file_path
		client_secret_file_path client_certificate_path oidc_token_file_path use_azuread_auth use_msi use_oidc use_aks_workload_identity`),
	Secret:  []string{"access_key", "sas_token", "client_secret", "client_certificate", "client_certificate_password", "oidc_token"},
	Ignored: []string{"snapshot", "use_cli", "use_microsoft_graph", "timeout_seconds"},
	Open:    open,
}

var environments = map[string]struct {
	cloud  cloud.Configuration
	suffix string
}{
	"public":       {cloud.AzurePublic, "core.windows.net"},
	"china":        {cloud.AzureChina, "core.chinacloudapi.cn"},
	"usgovernment": {cloud.AzureGovernment, "core.usgovcloudapi.net"},
}

type blobs struct {
	client    *container.Client
	key, name string
}

func open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	environment, known := environments[cmp.Or(s.Text("environment", "ARM_ENVIRONMENT"), "public")]
	if !known {
		return nil, errors.New("environment must be public, china or usgovernment")
	}
	transport, err := backend.NewHTTPClient(backend.TLS{})
	if err != nil {
		return nil, err
	}
	options := azcore.ClientOptions{Cloud: environment.cloud, Transport: transport, Retry: policy.RetryOptions{MaxRetries: -1}}
	name, key, sas := s.Text("storage_account_name"), s.Text("access_key", "ARM_ACCESS_KEY"), s.Text("sas_token", "ARM_SAS_TOKEN")
	endpoint := cmp.Or(s.Text("blob_endpoint"), "https://"+name+".blob."+environment.suffix)

	var identity azcore.TokenCredential
	if key == "" && sas == "" {
		if identity, err = newIdentity(s, options); err != nil {
			return nil, backend.CredentialError("Azure", err)
		}
		if endpoint, key, err = lookUp(ctx, s, identity, options, endpoint); err != nil {
			return nil, classify(err, "the storage account "+name)
		}
	}
	b := blobs{key: s.Text("key"), name: name + "/" + s.Text("container_name")}
	address, clientOptions := strings.TrimSuffix(endpoint, "/")+"/"+url.PathEscape(s.Text("container_name")), &container.ClientOptions{ClientOptions: options}
	switch {
	case key != "":
		shared, keyErr := container.NewSharedKeyCredential(name, key)
		if keyErr != nil {
			return nil, errors.New("access_key must be base64")
		}
		b.client, err = container.NewClientWithSharedKeyCredential(address, shared, clientOptions)
	case sas != "":
		b.client, err = container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(sas, "?"), clientOptions)
	default:
		b.client, err = container.NewClient(address, identity, clientOptions)
	}
	return b, err
}

// lookUp asks Azure Resource Manager for the account's endpoint and key, where Terraform would.
// Without a subscription to ask, the key is empty and the identity itself reads the blob.
func lookUp(ctx context.Context, s backend.Settings, identity azcore.TokenCredential, options azcore.ClientOptions, usual string) (endpoint, key string, err error) {
	subscription, group, name := s.Text("subscription_id", "ARM_SUBSCRIPTION_ID"), s.Text("resource_group_name"), s.Text("storage_account_name")
	if endpoint = usual; subscription == "" || group == "" {
		return endpoint, "", nil
	}
	accounts, err := armstorage.NewAccountsClient(subscription, identity, &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true})
	if err != nil {
		return "", "", err
	}
	if s.Bool("lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT") {
		account, err := accounts.GetProperties(ctx, group, name, nil)
		if err != nil {
			return "", "", err
		}
		if p := account.Properties; p != nil && p.PrimaryEndpoints != nil && p.PrimaryEndpoints.Blob != nil {
			endpoint = *p.PrimaryEndpoints.Blob
		}
	}
	if s.Bool("use_azuread_auth", "ARM_USE_AZUREAD") {
		return endpoint, "", nil
	}
	listed, err := accounts.ListKeys(ctx, group, name, nil)
	if err == nil && len(listed.Keys) > 0 && listed.Keys[0].Value != nil {
		key = *listed.Keys[0].Value
	}
	return endpoint, key, err
}

func (b blobs) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	key := b.key
	if r.Workspace != backend.DefaultWorkspace {
		key += "env:" + r.Workspace // Terraform puts nothing between the two.
	}
	var options blob.DownloadStreamOptions
	if r.Known != "" {
		options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETag(r.Known))}}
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
	case answered:
		return backend.StatusError(refusal.StatusCode, where)
	case unanswered:
		return backend.Unreachable(where, err)
	}
	return backend.CredentialError("Azure", err)
}
