package azurerm

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// account is a storage account's address, and the first of key, sas and identity that opens it.
type account struct {
	name, endpoint string
	key, sas       string
	identity       azcore.TokenCredential
	options        azcore.ClientOptions
}

func findAccount(ctx context.Context, s backend.Settings) (*account, error) {
	client, err := backend.NewHTTPClient(backend.TLS{})
	if err != nil {
		return nil, err
	}
	a := &account{
		name:     s.Text("storage_account_name"),
		endpoint: s.Text("blob_endpoint"),
		key:      s.Text("access_key", "ARM_ACCESS_KEY"),
		sas:      s.Text("sas_token", "ARM_SAS_TOKEN"),
		options:  azcore.ClientOptions{Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}},
	}
	needsLogin := a.key == "" && a.sas == ""
	if a.endpoint != "" && !needsLogin {
		return a, nil
	}
	environment, err := findEnvironment(ctx, s, client)
	if err != nil {
		return nil, err
	}
	a.options.Cloud = environment.cloud
	a.endpoint = cmp.Or(a.endpoint, "https://"+a.name+".blob."+environment.storageSuffix)
	if !needsLogin {
		return a, nil
	}
	login := &login{settings: s, client: client, options: a.options}
	if a.identity, err = login.identity(ctx); err != nil {
		return nil, backend.CredentialError("Azure", err)
	}
	err = a.askResourceManager(ctx, s, cmp.Or(subscription(s), login.cliSubscription))
	// The subscription that az has selected is only a guess, and the identity itself may still read the blob.
	if _, refused := errors.AsType[*azcore.ResponseError](err); err != nil && (!refused || subscription(s) != "") {
		return nil, classify(err, "the storage account "+a.name)
	}
	return a, nil
}

// askResourceManager looks up the account's endpoint and key, where Terraform would.
func (a *account) askResourceManager(ctx context.Context, s backend.Settings, subscription string) error {
	group := s.Text("resource_group_name")
	if subscription == "" || group == "" {
		return nil
	}
	options := &arm.ClientOptions{ClientOptions: a.options, DisableRPRegistration: true}
	accounts, err := armstorage.NewAccountsClient(subscription, a.identity, options)
	if err != nil {
		return err
	}
	if s.Bool("lookup_blob_endpoint", "ARM_USE_DNS_ZONE_ENDPOINT") {
		found, err := accounts.GetProperties(ctx, group, a.name, nil)
		if err != nil {
			return err
		}
		if p := found.Properties; p != nil && p.PrimaryEndpoints != nil && p.PrimaryEndpoints.Blob != nil {
			a.endpoint = *p.PrimaryEndpoints.Blob
		}
	}
	if s.Bool("use_azuread_auth", "ARM_USE_AZUREAD") {
		return nil
	}
	listed, err := accounts.ListKeys(ctx, group, a.name, nil)
	if err == nil && len(listed.Keys) > 0 && listed.Keys[0].Value != nil {
		a.key = *listed.Keys[0].Value
	}
	return err
}

func (a *account) container(name string) (*container.Client, error) {
	address := strings.TrimSuffix(a.endpoint, "/") + "/" + url.PathEscape(name)
	options := &container.ClientOptions{ClientOptions: a.options}
	switch {
	case a.key != "":
		shared, err := container.NewSharedKeyCredential(a.name, a.key)
		if err != nil {
			return nil, errors.New("access_key must be base64")
		}
		return container.NewClientWithSharedKeyCredential(address, shared, options)
	case a.sas != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(a.sas, "?"), options)
	}
	return container.NewClient(address, a.identity, options)
}
