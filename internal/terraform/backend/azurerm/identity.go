package azurerm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// login finds the identity that Terraform would use.
type login struct {
	settings backend.Settings
	client   *http.Client
	options  azcore.ClientOptions
	// cliSubscription is the subscription that az has selected. It is set once az turns out to be the identity.
	cliSubscription string
}

func (l *login) tenant() string {
	return l.settings.Text("tenant_id", "ARM_TENANT_ID", "AZURE_TENANT_ID")
}

// isPrivateCloud reports whether the cloud's login server is one that Microsoft's cannot vouch for.
func (l *login) isPrivateCloud() bool { return metadataHost(l.settings) != "" }

// identity takes the first method that the block and the ARM_ variables give enough for, in Terraform's order.
func (l *login) identity(ctx context.Context) (azcore.TokenCredential, error) {
	s := l.settings
	client, clientErr := textOrFile(s, "client_id")
	secret, secretErr := textOrFile(s, "client_secret")
	certificate, certificateErr := readCertificate(s)
	if err := errors.Join(clientErr, secretErr, certificateErr); err != nil {
		return nil, err
	}
	client = cmp.Or(client, os.Getenv("AZURE_CLIENT_ID"))
	useOIDC := s.Bool("use_oidc", "ARM_USE_OIDC") ||
		s.Bool("use_aks_workload_identity", "ARM_USE_AKS_WORKLOAD_IDENTITY")
	switch tokens := oidcTokens(s, l.client); {
	case len(certificate) > 0:
		password := s.Text("client_certificate_password", "ARM_CLIENT_CERTIFICATE_PASSWORD")
		chain, key, err := azidentity.ParseCertificates(certificate, []byte(password))
		if err != nil {
			return nil, err
		}
		return azidentity.NewClientCertificateCredential(l.tenant(), client, chain, key,
			&azidentity.ClientCertificateCredentialOptions{
				ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(),
			})
	case secret != "":
		return azidentity.NewClientSecretCredential(l.tenant(), client, secret,
			&azidentity.ClientSecretCredentialOptions{
				ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(),
			})
	case useOIDC && tokens != nil:
		return azidentity.NewClientAssertionCredential(l.tenant(), client, tokens,
			&azidentity.ClientAssertionCredentialOptions{
				ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(),
			})
	case s.Bool("use_msi", "ARM_USE_MSI"):
		return l.managedIdentity(client)
	case useOIDC:
		// A block that was written for CI also serves a person who is logged in with az.
		if l.findCLI(ctx) {
			return l.cliIdentity(ctx)
		}
		return nil, errNoOIDCToken
	}
	return l.ambientIdentity(ctx)
}

// ambientIdentity serves a block that names no method. Terraform would only try az. A pod has no az,
// so the SDK's own ways count too: its AZURE_ variables, and last a managed identity.
func (l *login) ambientIdentity(ctx context.Context) (azcore.TokenCredential, error) {
	// With this variable, whoever runs Bowline has chosen the links of the SDK's chain.
	if os.Getenv("AZURE_TOKEN_CREDENTIALS") == "" || !l.mayUseCLI() {
		if identity, err := azidentity.NewEnvironmentCredential(&azidentity.EnvironmentCredentialOptions{
			ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(),
		}); err == nil {
			return identity, nil
		}
		if identity, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(), TenantID: l.tenant(),
		}); err == nil {
			return identity, nil
		}
		if l.findCLI(ctx) {
			return l.cliIdentity(ctx)
		}
	}
	if !l.mayUseCLI() {
		return l.managedIdentity(os.Getenv("AZURE_CLIENT_ID"))
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: l.options, DisableInstanceDiscovery: l.isPrivateCloud(), TenantID: l.tenant(),
	})
}

func (l *login) managedIdentity(client string) (azcore.TokenCredential, error) {
	endpoint := l.settings.Text("msi_endpoint", "ARM_MSI_ENDPOINT")
	if endpoint != "" && endpoint != os.Getenv("MSI_ENDPOINT") && endpoint != os.Getenv("IDENTITY_ENDPOINT") {
		return nil, errors.New("msi_endpoint is not supported; give that address in the variable MSI_ENDPOINT")
	}
	options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: l.options}
	if client != "" {
		options.ID = azidentity.ClientID(client)
	}
	return azidentity.NewManagedIdentityCredential(options)
}

func (l *login) mayUseCLI() bool {
	return l.settings.Text("use_cli", "ARM_USE_CLI") == "" || l.settings.Bool("use_cli", "ARM_USE_CLI")
}

// findCLI reports whether az may be used and is logged in.
func (l *login) findCLI(ctx context.Context) bool {
	if l.mayUseCLI() {
		l.cliSubscription = showSubscription(ctx)
	}
	return l.cliSubscription != ""
}

func (l *login) cliIdentity(ctx context.Context) (azcore.TokenCredential, error) {
	options := &azidentity.AzureCLICredentialOptions{TenantID: l.tenant()}
	// The subscription picks one of several logins. az takes it only without a tenant, and only if it knows it.
	if wanted := subscription(l.settings); wanted != "" && wanted != l.cliSubscription && options.TenantID == "" {
		options.Subscription = showSubscription(ctx, "--subscription="+wanted)
	}
	return azidentity.NewAzureCLICredential(options)
}

// showSubscription returns the ID that az shows, or "" if it is missing or not logged in.
func showSubscription(ctx context.Context, flags ...string) string {
	args := append([]string{"account", "show", "-o", "json"}, flags...)
	printed, err := exec.CommandContext(ctx, "az", args...).Output()
	var account struct{ ID string }
	if err != nil || json.Unmarshal(printed, &account) != nil {
		return ""
	}
	return account.ID
}

func subscription(s backend.Settings) string { return s.Text("subscription_id", "ARM_SUBSCRIPTION_ID") }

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
