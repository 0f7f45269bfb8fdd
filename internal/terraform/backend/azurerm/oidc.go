package azurerm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
)

var errNoOIDCToken = errors.New("use_oidc needs oidc_token, oidc_token_file_path, " +
	"or oidc_request_url with oidc_request_token; in GitHub Actions, give the job the permission id-token: write")

// oidcTokens returns a function that gets a token anew for each login, or nil if there is nowhere to get one.
func oidcTokens(s backend.Settings, client *http.Client) func(context.Context) (string, error) {
	if token := s.Text("oidc_token", "ARM_OIDC_TOKEN"); token != "" {
		return func(context.Context) (string, error) { return token, nil }
	}
	fileVariables := []string{"ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"}
	if s.Text("oidc_token_file_path", fileVariables...) != "" {
		return func(context.Context) (string, error) {
			token, err := s.File("oidc_token_file_path", fileVariables...)
			return strings.TrimSpace(token), err
		}
	}
	job := pipeline{
		client: client,
		url: s.Text("oidc_request_url",
			"ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"),
		token: s.Text("oidc_request_token",
			"ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "SYSTEM_ACCESSTOKEN"),
		connection: cmp.Or(s.Text("ado_pipeline_service_connection_id"), s.Text("ado_service_connection_id",
			"ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
			"AZURESUBSCRIPTION_SERVICE_CONNECTION_ID")),
	}
	if job.url == "" || job.token == "" {
		return nil
	}
	return job.requestToken
}

// pipeline is a job of Azure Pipelines if it has a service connection, and otherwise one of GitHub Actions.
type pipeline struct {
	client                 *http.Client
	url, token, connection string
}

func (p pipeline) requestToken(ctx context.Context) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return "", errors.New("oidc_request_url is not a URL")
	}
	req.Header.Set("Authorization", "Bearer "+p.token)
	req.Header.Set("Accept", "application/json")
	query := req.URL.Query()
	if p.connection != "" {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
		// Without this, a bad token is answered with a login page.
		req.Header.Set("X-TFS-FedAuthRedirect", "Suppress")
		query.Set("api-version", "7.1")
		query.Set("serviceConnectionId", p.connection)
	} else if !query.Has("audience") {
		query.Set("audience", "api://AzureADTokenExchange")
	}
	req.URL.RawQuery = query.Encode()
	var answer struct{ Value, OIDCToken string }
	if err := backend.GetJSON(p.client, req, "oidc_request_url", &answer); err != nil {
		// The cause is not wrapped, or a 404 here would pass for a missing state.
		return "", fmt.Errorf("cannot get an OIDC token: %v", err)
	}
	if token := cmp.Or(answer.Value, answer.OIDCToken); token != "" {
		return token, nil
	}
	return "", errors.New("oidc_request_url answered without a token")
}
