package builtin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// azureCloud is a cloud's metadata, login, Resource Manager and storage, and a CI system's OIDC endpoint.
// An access token is the name of the way in which it was got.
type azureCloud struct {
	url       string
	downloads atomic.Int32
	// reader is what the last download was authorized by: a token, "key" or "sas".
	reader atomic.Value
}

func startAzure(t *testing.T) *azureCloud {
	a, mux := &azureCloud{}, http.NewServeMux()
	a.url = serve(t, mux.ServeHTTP).URL
	bearer := func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") }
	answer := func(pattern string, text func(*http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if body := text(r); body != "" {
				_, _ = io.WriteString(w, strings.ReplaceAll(body, "URL", a.url))
			} else {
				w.WriteHeader(http.StatusForbidden)
			}
		})
	}
	when := func(allowed bool, text string) string { return map[bool]string{true: text}[allowed] }
	answer("GET /metadata/endpoints", func(*http.Request) string {
		return `{"resourceManager": "URL", "suffixes": {"storage": "azure.test"},
			"authentication": {"loginEndpoint": "URL", "audiences": ["URL/"]}}`
	})
	answer("GET /tenant/v2.0/.well-known/openid-configuration", func(*http.Request) string {
		return `{"token_endpoint": "URL/token", "authorization_endpoint": "URL/authorize", "issuer": "URL/tenant/v2.0"}`
	})
	answer("POST /token", func(r *http.Request) string {
		proof := cmp.Or(r.FormValue("client_secret"), r.FormValue("client_assertion"))
		return fmt.Sprintf(`{"access_token": %q, "expires_in": 3600}`, proof)
	})
	answer("GET /identity", func(*http.Request) string {
		return `{"access_token": "managed", "expires_on": "4102444800", "resource": "https://storage.azure.com"}`
	})
	answer("GET /github", func(r *http.Request) string {
		right := bearer(r) == "job" && r.FormValue("audience") == "api://AzureADTokenExchange" &&
			r.FormValue("run") == "1"
		return when(right, `{"value": "github"}`)
	})
	answer("POST /pipelines", func(r *http.Request) string {
		right := bearer(r) == "job" && r.FormValue("serviceConnectionId") == "c" && r.FormValue("api-version") == "7.1"
		return when(right, `{"oidcToken": "pipelines"}`)
	})
	answer("POST /subscriptions/{id}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/acme/listKeys",
		func(r *http.Request) string {
			right := r.PathValue("id") == "selected" && r.PathValue("group") == "owned"
			return when(right, `{"keys": [{"value": "`+customerKey+`"}]}`)
		})
	mux.HandleFunc("GET /blob/{container}/{key...}", a.serveBlob)
	return a
}

func (a *azureCloud) serveBlob(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code string) {
		w.Header().Set("X-Ms-Error-Code", code)
		w.WriteHeader(status)
	}
	scheme, reader, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if scheme == "SharedKey" {
		reader = "key"
	} else if r.FormValue("sig") == "signed" {
		reader = "sas"
	}
	const customerKeySHA256 = "PrG9Q5lH63YpmOVmzMLgmceREYsvQFecxPfaK1Bht/k="
	switch key := r.PathValue("key"); {
	case reader == "":
		refuse(403, "AuthenticationFailed")
	case r.PathValue("container") != "state":
		refuse(404, "ContainerNotFound")
	case key == "prod/net.tfstateenv:sealed" && r.Header.Get("X-Ms-Encryption-Key-Sha256") != customerKeySHA256:
		refuse(409, "BlobUsesCustomerSpecifiedEncryption")
	case key == "prod/net.tfstate", key == "prod/net.tfstateenv:pr-7", key == "prod/net.tfstateenv:sealed":
		a.reader.Store(reader)
		serveState(w, r, &a.downloads)
	default:
		refuse(404, "BlobNotFound")
	}
}

func (a *azureCloud) source(t *testing.T, settings string) source {
	t.Helper()
	return newSource(t, "{backend: azurerm, config: {blob_endpoint: %q, storage_account_name: acme, key: %s, %s}}",
		a.url+"/blob", "prod/net.tfstate", strings.ReplaceAll(settings, "URL", a.url))
}

func TestAzure(t *testing.T) {
	t.Parallel()
	a := startAzure(t)
	const keyed = "container_name: state, access_key: " + customerKey
	plain := a.source(t, keyed).want("", masked).want("", masked)
	wantOneDownload(t, &a.downloads)
	plain.want("pr-7", masked).want("pr-8", "no state yet").want("sealed", "check customer_provided_key")
	a.source(t, keyed+", customer_provided_key: "+customerKey).want("sealed", masked)
	a.source(t, keyed+", encryption_scope: s, ado_service_connection_id: c, msi_endpoint: URL, endpoint: e").
		want("", masked)
	a.source(t, "container_name: state, sas_token: '?sv=1&sig=signed'").want("", masked)
	a.source(t, "container_name: state, sas_token: 'sig=hunter2'").want("", "access denied")
	a.source(t, "container_name: typo, sas_token: 'sig=signed'").want("", "ContainerNotFound")
}

func TestAzureEnvironmentNames(t *testing.T) {
	t.Parallel()
	const settings = "storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"k\"\n"
	// The key is not base64, so a source that fits gets as far as that error, and asks no server.
	const fits, isOther = "access_key must be base64", "none of the operator's sources"
	for _, c := range [][3]string{
		{"public", "Global", fits}, {"canary", "public", fits}, {"dod", "USGovernmentL4", fits},
		{"china", "public", isOther}, {"mars", "mars", "environment must be"},
	} {
		entry := "{backend: azurerm, config: {storage_account_name: a, container_name: c, key: k, access_key: '!', %s}}"
		module := moduleWith(t, "azurerm", fmt.Sprintf("%senvironment = %q", settings, c[1]))
		newSource(t, entry, "environment: "+c[0]).wantModule(shop, module, c[2])
	}
}

func TestAzureIdentity(t *testing.T) {
	const az = `#!/bin/sh
case "$*" in
"account show"*) echo '{"id": "selected"}' ;;
*) echo '{"accessToken": "cli", "expires_on": 4102444800}' ;;
esac`
	type variables = map[string]string
	const app, oidc = "tenant_id: tenant, client_id: app, ", "tenant_id: tenant, client_id: app, use_oidc: true, "
	github := variables{"ACTIONS_ID_TOKEN_REQUEST_URL": "URL/github?run=1", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"}
	pipelines := variables{"SYSTEM_OIDCREQUESTURI": "URL/pipelines", "SYSTEM_ACCESSTOKEN": "job"}
	pod := variables{
		"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app", "AZURE_FEDERATED_TOKEN_FILE": writeFile(t, "pod"),
	}
	for name, c := range map[string]struct {
		settings        string
		variables       variables
		withAz          bool
		reader, failure string
	}{
		"client secret":  {settings: app + "client_secret: secret", withAz: true, reader: "secret"},
		"GitHub Actions": {settings: oidc, variables: github, withAz: true, reader: "github"},
		"Azure Pipelines": {
			settings: oidc + "ado_service_connection_id: c", variables: pipelines, reader: "pipelines",
		},
		"a token comes first": {settings: oidc + "oidc_token: given", variables: github, reader: "given"},
		"a wrong request URL": {
			settings: oidc + "oidc_request_url: 'URL/absent', oidc_request_token: hunter2", failure: "access denied",
		},
		"OIDC on a laptop":     {settings: oidc, withAz: true, reader: "cli"},
		"OIDC without a token": {settings: oidc, failure: "use_oidc needs"},
		"az lists the keys":    {settings: "resource_group_name: owned", withAz: true, reader: "key"},
		"az with a data role":  {settings: "resource_group_name: foreign", withAz: true, reader: "cli"},
		"use_azuread_auth": {
			settings: "resource_group_name: owned, use_azuread_auth: true", withAz: true, reader: "cli",
		},
		"keys are refused": {
			settings: "resource_group_name: foreign, subscription_id: selected", withAz: true, failure: "access denied",
		},
		"use_cli false": {settings: "use_cli: false", withAz: true, reader: "managed"},
		"use_msi":       {settings: "use_msi: true", withAz: true, reader: "managed"},
		"msi_endpoint": {
			settings: "use_msi: true, msi_endpoint: 'URL/other'", failure: "msi_endpoint is not supported",
		},
		"a managed pod":     {reader: "managed"},
		"workload identity": {variables: pod, withAz: true, reader: "pod"},
	} {
		t.Run(name, func(t *testing.T) {
			a := startAzure(t)
			// These make the SDK ask this server for a managed identity, in place of the machine's.
			t.Setenv("IDENTITY_ENDPOINT", a.url+"/identity")
			t.Setenv("IDENTITY_HEADER", "header")
			t.Setenv("ARM_METADATA_HOSTNAME", strings.TrimPrefix(a.url, "https://"))
			for variable, value := range c.variables {
				t.Setenv(variable, strings.ReplaceAll(value, "URL", a.url))
			}
			if t.Setenv("PATH", t.TempDir()); c.withAz {
				t.Setenv("PATH", writeFiles(t, map[string]string{"az": az}))
			}
			a.source(t, "container_name: state, "+c.settings).want("", cmp.Or(c.failure, masked))
			if got, _ := a.reader.Load().(string); got != c.reader {
				t.Errorf("the state was read by %q, want %q", got, c.reader)
			}
		})
	}
}
