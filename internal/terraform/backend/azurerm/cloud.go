package azurerm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// environment is one of Azure's clouds.
type environment struct {
	cloud         cloud.Configuration
	storageSuffix string
}

var environments = map[string]environment{
	"public":       {cloud.AzurePublic, "core.windows.net"},
	"china":        {cloud.AzureChina, "core.chinacloudapi.cn"},
	"usgovernment": {cloud.AzureGovernment, "core.usgovcloudapi.net"},
}

var environmentAliases = map[string]string{
	"": "public", "global": "public", "canary": "public",
	"usgovernmentl4": "usgovernment", "usgovernmentl5": "usgovernment", "dod": "usgovernment",
}

func environmentName(s backend.Settings) string {
	name := strings.ToLower(s.Text("environment", "ARM_ENVIRONMENT"))
	return cmp.Or(environmentAliases[name], name)
}

func metadataHost(s backend.Settings) string {
	return s.Text("metadata_host", "ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST")
}

// server names the cloud, since an account's name is unique only within one.
func server(s backend.Settings) string {
	if s.Text("blob_endpoint") != "" {
		return ""
	}
	host := metadataHost(s)
	for name, known := range environments {
		if strings.TrimSuffix(known.cloud.Services[cloud.ResourceManager].Endpoint, "/") == "https://"+host {
			return name
		}
	}
	return cmp.Or(host, environmentName(s))
}

// findEnvironment asks metadata_host to describe the cloud, or else knows it by its name.
func findEnvironment(ctx context.Context, s backend.Settings, client *http.Client) (environment, error) {
	host := metadataHost(s)
	if host == "" {
		known, ok := environments[environmentName(s)]
		if !ok {
			return known, errors.New("environment must be public, china or usgovernment; " +
				"for another cloud, set metadata_host")
		}
		return known, nil
	}
	address := "https://" + host + "/metadata/endpoints?api-version=2022-09-01"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return environment{}, errors.New("metadata_host must be a host alone, such as management.azure.com")
	}
	var described struct {
		ResourceManager string
		Suffixes        struct{ Storage string }
		Authentication  struct {
			LoginEndpoint string
			Audiences     []string
		}
	}
	err = backend.GetJSON(client, req, "metadata_host "+host, &described)
	if err != nil && !errors.Is(err, outputs.ErrNoState) {
		return environment{}, err
	}
	login := described.Authentication
	if described.Suffixes.Storage == "" || login.LoginEndpoint == "" {
		return environment{}, fmt.Errorf("metadata_host %s does not describe a cloud", host)
	}
	audience := append(login.Audiences, described.ResourceManager)[0]
	return environment{storageSuffix: described.Suffixes.Storage, cloud: cloud.Configuration{
		ActiveDirectoryAuthorityHost: login.LoginEndpoint,
		Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: described.ResourceManager, Audience: audience},
		},
	}}, nil
}
