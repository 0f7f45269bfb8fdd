package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/oauth2/google"
)

// A GCP metadata server may hand out a token with under four minutes left; the others last hours.
const loginLifetime = 3 * time.Minute

type cloudLogin struct {
	mu      sync.Mutex
	config  authn.AuthConfig
	expires time.Time
}

// loginFromCloud turns Bowline's own cloud identity into a login for the route's registry, and keeps it a while.
func (r *Route) loginFromCloud(ctx context.Context) (authn.Authenticator, error) {
	stored, _ := r.client.broker.logins.LoadOrStore(r.Cloud+" "+hostOf(r.URL)+":"+portOf(r.URL), &cloudLogin{})
	login := stored.(*cloudLogin)
	login.mu.Lock()
	defer login.mu.Unlock()
	if time.Now().After(login.expires) {
		var err error
		switch r.Cloud {
		case "aws":
			login.config, err = awsLogin(ctx, hostOf(r.URL))
		case "gcp":
			login.config, err = gcpLogin(ctx)
		default:
			login.config, err = azureLogin(ctx, r)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot log in with Bowline's %s identity: %w; "+
				"check the workload identity of its service account", r.Cloud, err)
		}
		login.expires = time.Now().Add(loginLifetime)
	}
	return authn.FromConfig(login.config), nil
}

var ecrRegion = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.`)

func awsLogin(ctx context.Context, registry string) (authn.AuthConfig, error) {
	config, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	if match := ecrRegion.FindStringSubmatch(registry); match != nil {
		config.Region = match[1]
	}
	answer, err := ecr.NewFromConfig(config).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return authn.AuthConfig{}, err
	}
	if len(answer.AuthorizationData) == 0 || answer.AuthorizationData[0].AuthorizationToken == nil {
		return authn.AuthConfig{}, errors.New("ECR gave no token")
	}
	return authn.AuthConfig{Auth: *answer.AuthorizationData[0].AuthorizationToken}, nil
}

func gcpLogin(ctx context.Context) (authn.AuthConfig, error) {
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return authn.AuthConfig{}, err
	}
	token, err := source.Token()
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return authn.AuthConfig{Username: "oauth2accesstoken", Password: token.AccessToken}, nil
}

func azureLogin(ctx context.Context, r *Route) (authn.AuthConfig, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{
		Scopes: []string{"https://containerregistry.azure.net/.default"},
	})
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return exchangeAzureToken(ctx, r, token.Token)
}

// exchangeAzureToken trades an Entra token for the refresh token that the registry takes as a password.
func exchangeAzureToken(ctx context.Context, r *Route, token string) (authn.AuthConfig, error) {
	form := url.Values{"grant_type": {"access_token"}, "service": {r.URL.Host}, "access_token": {token}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+r.URL.Host+"/oauth2/exchange",
		strings.NewReader(form.Encode()))
	if err != nil {
		return authn.AuthConfig{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// A bare round trip, so that no redirect carries the token elsewhere.
	resp, err := r.HTTPClient().Transport.RoundTrip(req)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	defer resp.Body.Close()
	var answer struct {
		RefreshToken string `json:"refresh_token"`
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxCredentialSize)).Decode(&answer) != nil ||
		answer.RefreshToken == "" {
		return authn.AuthConfig{}, fmt.Errorf("the registry answered %d and gave no token", resp.StatusCode)
	}
	return authn.AuthConfig{Username: "00000000-0000-0000-0000-000000000000", Password: answer.RefreshToken}, nil
}
