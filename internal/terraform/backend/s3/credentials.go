package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/net/http/httpproxy"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// loadConfig applies the block's settings over the SDK's usual chain of credentials.
func loadConfig(ctx context.Context, s backend.Settings) (aws.Config, error) {
	ca, err := s.File("custom_ca_bundle")
	if err != nil {
		return aws.Config{}, err
	}
	c, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.Region, o.SharedConfigProfile = s.Text("region"), s.Text("profile")
		o.SharedConfigFiles = backend.Paths(s.List("shared_config_files"))
		o.SharedCredentialsFiles = append(backend.Paths(s.List("shared_credentials_files")),
			backend.Paths(s.List("shared_credentials_file"))...)
		o.HTTPClient, o.Logger = httpClient(s), logging.Nop{}
		o.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
		o.EC2IMDSEndpoint = s.Text("ec2_metadata_service_endpoint")
		if key := s.Text("access_key"); key != "" {
			o.Credentials = credentials.NewStaticCredentialsProvider(key, s.Text("secret_key"), s.Text("token"))
		}
		if strings.EqualFold(s.Text("ec2_metadata_service_endpoint_mode"), "IPv6") {
			o.EC2IMDSEndpointMode = imds.EndpointModeStateIPv6
		}
		if ca != "" {
			o.CustomCABundle = strings.NewReader(ca)
		}
		if s.Bool("skip_metadata_api_check") {
			o.EC2IMDSClientEnableState = imds.ClientDisabled
		}
		if s.Bool("use_fips_endpoint") {
			o.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if s.Bool("use_dualstack_endpoint") {
			o.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
		return nil
	})
	switch {
	case err != nil:
		return c, fmt.Errorf("cannot load the AWS configuration: %w", err)
	case c.Region == "":
		return c, errors.New("the s3 backend needs region, or AWS_REGION")
	}
	if c.Credentials, err = withWebIdentity(c, s); err != nil {
		return c, err
	}
	c.Credentials, err = withRole(c, s)
	return c, err
}

func httpClient(s backend.Settings) aws.HTTPClient {
	proxies := httpproxy.FromEnvironment()
	proxies.HTTPProxy = cmp.Or(s.Text("http_proxy"), proxies.HTTPProxy)
	proxies.HTTPSProxy = cmp.Or(s.Text("https_proxy"), proxies.HTTPSProxy, s.Text("http_proxy"))
	proxies.NoProxy = cmp.Or(s.Text("no_proxy"), proxies.NoProxy)
	proxyFor := proxies.ProxyFunc()
	return awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = backend.DialTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
			t.ResponseHeaderTimeout = backend.AnswerTimeout
			t.TLSClientConfig = &tls.Config{InsecureSkipVerify: s.Bool("insecure")}
		})
}

func tokenService(c aws.Config, s backend.Settings) *sts.Client {
	return sts.NewFromConfig(c, func(o *sts.Options) {
		o.Region = cmp.Or(s.Text("sts_region"), o.Region)
		url := cmp.Or(s.Text("endpoints.sts"), s.Text("sts_endpoint", "AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT"))
		if url != "" {
			o.BaseEndpoint = new(backend.AsURL(url))
		}
	})
}

func withRole(c aws.Config, s backend.Settings) (aws.CredentialsProvider, error) {
	role := s["assume_role"].Block
	if role == nil {
		// Before Terraform 1.10, and still in OpenTofu, these may stand at the top.
		role = backend.Settings{
			"role_arn": s["role_arn"], "external_id": s["external_id"], "session_name": s["session_name"],
			"policy": s["assume_role_policy"], "policy_arns": s["assume_role_policy_arns"],
			"tags": s["assume_role_tags"], "transitive_tag_keys": s["assume_role_transitive_tag_keys"],
		}
		if seconds := s.Text("assume_role_duration_seconds"); seconds != "" {
			role = role.With("duration", seconds+"s")
		}
	}
	if role.Text("role_arn") == "" {
		return c.Credentials, nil
	}
	lasts, err := duration(role)
	service, arn := tokenService(c, s), role.Text("role_arn")
	provider := stscreds.NewAssumeRoleProvider(service, arn, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = cmp.Or(role.Text("session_name"), "bowline"), lasts
		o.ExternalID, o.SourceIdentity = optional(role.Text("external_id")), optional(role.Text("source_identity"))
		o.Policy, o.PolicyARNs = optional(role.Text("policy")), policies(role)
		o.TransitiveTagKeys = role.List("transitive_tag_keys")
		for key, value := range role.Map("tags") {
			o.Tags = append(o.Tags, types.Tag{Key: &key, Value: &value})
		}
	})
	return cached(provider), err
}

func withWebIdentity(c aws.Config, s backend.Settings) (aws.CredentialsProvider, error) {
	role := s["assume_role_with_web_identity"].Block
	if role == nil {
		return c.Credentials, nil
	}
	lasts, err := duration(role)
	service, arn, token := tokenService(c, s), role.Text("role_arn", "AWS_ROLE_ARN"), identityToken(role)
	provider := stscreds.NewWebIdentityRoleProvider(service, arn, token, func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName, o.Duration = cmp.Or(role.Text("session_name", "AWS_ROLE_SESSION_NAME"), "bowline"), lasts
		o.Policy, o.PolicyARNs = optional(role.Text("policy")), policies(role)
	})
	return cached(provider), err
}

func cached(provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

type identityToken backend.Settings

func (t identityToken) GetIdentityToken() ([]byte, error) {
	if token := backend.Settings(t).Text("web_identity_token"); token != "" {
		return []byte(token), nil
	}
	token, err := backend.Settings(t).File("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE")
	return []byte(token), err
}

func duration(role backend.Settings) (time.Duration, error) {
	lasts, err := time.ParseDuration(cmp.Or(role.Text("duration"), "15m"))
	if err != nil {
		return 0, errors.New("the role's duration must look like 1h or 30m")
	}
	return lasts, nil
}

func policies(role backend.Settings) []types.PolicyDescriptorType {
	var all []types.PolicyDescriptorType
	for _, arn := range role.List("policy_arns") {
		all = append(all, types.PolicyDescriptorType{Arn: &arn})
	}
	return all
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
