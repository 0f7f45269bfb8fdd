package azurerm

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// newIdentity follows the block and Terraform's ARM_ variables, and without them the SDK's own
// chain, which covers AKS workload identity and the az command.
func newIdentity(s backend.Settings, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	client, clientErr := textOrFile(s, "client_id")
	secret, secretErr := textOrFile(s, "client_secret")
	certificate, certificateErr := readCertificate(s)
	if err := errors.Join(clientErr, secretErr, certificateErr); err != nil {
		return nil, err
	}
	tenant := s.Text("tenant_id", "ARM_TENANT_ID", "AZURE_TENANT_ID")
	client = cmp.Or(client, s.Text("", "AZURE_CLIENT_ID"))
	switch {
	case len(certificate) > 0:
		chain, key, err := azidentity.ParseCertificates(certificate, []byte(s.Text("client_certificate_password", "ARM_CLIENT_CERTIFICATE_PASSWORD")))
		if err != nil {
			return nil, err
		}
		return azidentity.NewClientCertificateCredential(tenant, client, chain, key, &azidentity.ClientCertificateCredentialOptions{ClientOptions: options})
	case secret != "":
		return azidentity.NewClientSecretCredential(tenant, client, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	case s.Bool("use_oidc", "ARM_USE_OIDC") || s.Bool("use_aks_workload_identity", "ARM_USE_AKS_WORKLOAD_IDENTITY"):
		assertion := func(context.Context) (string, error) {
			if token, err := textOrFile(s, "oidc_token"); token != "" || err != nil {
				return token, err
			}
			return s.File("oidc_token_file_path", "AZURE_FEDERATED_TOKEN_FILE")
		}
		return azidentity.NewClientAssertionCredential(tenant, client, assertion, &azidentity.ClientAssertionCredentialOptions{ClientOptions: options})
	case s.Bool("use_msi", "ARM_USE_MSI"):
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if client != "" {
			managed.ID = azidentity.ClientID(client)
		}
		return azidentity.NewManagedIdentityCredential(managed)
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, TenantID: tenant})
}

// textOrFile reads a setting that may also come as NAME_file_path, and either as an ARM_ variable.
func textOrFile(s backend.Settings, name string) (string, error) {
	variable := "ARM_" + strings.ToUpper(name)
	if text := s.Text(name, variable); text != "" {
		return text, nil
	}
	text, err := s.File(name+"_file_path", variable+"_FILE_PATH")
	return strings.TrimSpace(text), err
}

func readCertificate(s backend.Settings) ([]byte, error) {
	if text := s.Text("client_certificate", "ARM_CLIENT_CERTIFICATE"); text != "" {
		return base64.StdEncoding.DecodeString(text)
	}
	text, err := s.File("client_certificate_path", "ARM_CLIENT_CERTIFICATE_PATH")
	return []byte(text), err
}
