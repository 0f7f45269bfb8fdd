// Package s3 reads the state of Terraform's s3 backend.
package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the s3 backend.
var Kind = backend.Kind{
	Name:           "s3",
	Place:          map[string]backend.PlaceSetting{"bucket": {}, "key": {}, "workspace_key_prefix": workspacePrefix},
	Server:         server,
	ServerSettings: []string{"endpoints.s3", "endpoint"},
	Required:       []string{"bucket", "key"},
	Optional: strings.Fields(`region access_key profile shared_credentials_file shared_credentials_files
		shared_config_files endpoint endpoints.s3 sts_endpoint endpoints.sts sts_region use_path_style force_path_style
		use_fips_endpoint use_dualstack_endpoint custom_ca_bundle insecure http_proxy https_proxy no_proxy encrypt
		skip_metadata_api_check ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode
		role_arn external_id session_name assume_role_duration_seconds assume_role_policy assume_role_policy_arns
		assume_role_tags assume_role_transitive_tag_keys
		assume_role.role_arn assume_role.external_id assume_role.session_name assume_role.duration assume_role.policy
		assume_role.policy_arns assume_role.source_identity assume_role.tags assume_role.transitive_tag_keys
		assume_role_with_web_identity.role_arn assume_role_with_web_identity.session_name
		assume_role_with_web_identity.duration assume_role_with_web_identity.policy
		assume_role_with_web_identity.policy_arns assume_role_with_web_identity.web_identity_token_file`),
	Secret: []string{"secret_key", "token", "sse_customer_key", "assume_role_with_web_identity.web_identity_token"},
	Ignored: strings.Fields(`acl kms_key_id dynamodb_table dynamodb_endpoint endpoints.dynamodb iam_endpoint
		endpoints.iam endpoints.sso use_lockfile state_tags lock_tags max_retries retry_mode use_legacy_workflow
		allowed_account_ids forbidden_account_ids
		skip_credentials_validation skip_region_validation skip_requesting_account_id skip_s3_checksum`),
	Lists: strings.Fields(`shared_credentials_file shared_credentials_files shared_config_files
		assume_role_policy_arns assume_role_transitive_tag_keys
		assume_role.policy_arns assume_role.transitive_tag_keys assume_role_with_web_identity.policy_arns`),
	Maps: []string{"assume_role_tags", "assume_role.tags"},
	InDir: backend.FileSettings("shared_credentials_file", "shared_credentials_files", "shared_config_files",
		"custom_ca_bundle", "assume_role_with_web_identity.web_identity_token_file"),
	Open: open,
}

var workspacePrefix = backend.PlaceSetting{Default: "env:", MayBeEmpty: true}

// server is a URL, though older blocks give only a host.
func server(s backend.Settings) string {
	return backend.AsURL(cmp.Or(s.Text("endpoints.s3"), s.Text("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT")))
}

type bucket struct {
	settings    backend.Settings
	client      *s3.Client
	credentials aws.CredentialsProvider
	customerKey []byte
}

func open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	b := bucket{settings: s}
	// As in Terraform, the customer's key is sent only with encrypt.
	if text := s.Text("sse_customer_key", "AWS_SSE_CUSTOMER_KEY"); text != "" && s.Bool("encrypt") {
		var err error
		if b.customerKey, err = backend.CustomerKey("sse_customer_key", text); err != nil {
			return nil, err
		}
	}
	config, err := loadConfig(ctx, s)
	if err != nil {
		return nil, err
	}
	b.credentials = config.Credentials
	b.client = s3.NewFromConfig(config, func(o *s3.Options) {
		if url := server(s); url != "" {
			o.BaseEndpoint = &url
		}
		o.UsePathStyle = s.Bool("use_path_style") || s.Bool("force_path_style")
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return b, nil
}

func (b bucket) key(workspace string) string {
	if workspace == backend.DefaultWorkspace {
		return b.settings.Text("key")
	}
	return path.Join(workspacePrefix.Value(b.settings, "workspace_key_prefix"), workspace, b.settings.Text("key"))
}

func (b bucket) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	if _, err := b.credentials.Retrieve(ctx); err != nil {
		if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.HTTPStatusCode() >= 500 {
			return nil, backend.Unreachable("AWS's token service", err)
		}
		return nil, backend.CredentialError("AWS", err)
	}
	input := &s3.GetObjectInput{Bucket: new(b.settings.Text("bucket")), Key: new(b.key(r.Workspace))}
	if r.Known != "" {
		input.IfNoneMatch = &r.Known
	}
	if b.customerKey != nil {
		sum := md5.Sum(b.customerKey)
		input.SSECustomerAlgorithm = new("AES256")
		input.SSECustomerKey = new(base64.StdEncoding.EncodeToString(b.customerKey))
		input.SSECustomerKeyMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	}
	object, err := b.client.GetObject(ctx, input)
	if err != nil {
		return nil, classify(err, "s3://"+*input.Bucket+"/"+*input.Key)
	}
	return &backend.State{Body: object.Body, Version: aws.ToString(object.ETag)}, nil
}

func classify(err error, where string) error {
	failed, answered := errors.AsType[*smithyhttp.ResponseError](err)
	api, coded := errors.AsType[smithy.APIError](err)
	if !answered || !coded {
		if answered && failed.HTTPStatusCode() >= 300 {
			return backend.StatusError(failed.HTTPStatusCode(), where)
		}
		return backend.Unreachable(where, err)
	}
	switch code, status := api.ErrorCode(), failed.HTTPStatusCode(); {
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket of %s does not exist; check bucket and the endpoint", where)
	case code == "PermanentRedirect" || code == "AuthorizationHeaderMalformed":
		return fmt.Errorf("the bucket of %s is in another region; check region", where)
	case code == "InvalidRequest" && strings.Contains(api.ErrorMessage(), "Encryption"):
		return outputs.Errorf(outputs.ErrEncrypted, "%s needs its sse_customer_key, with encrypt: true", where)
	case code == "AccessDenied":
		return outputs.Errorf(outputs.ErrDenied, "%s needs s3:GetObject, and kms:Decrypt for a KMS key; "+
			"without s3:ListBucket, a state that does not exist yet looks like this too", where)
	case status == http.StatusForbidden || code == "ExpiredToken" || code == "InvalidToken":
		return outputs.Errorf(outputs.ErrDenied, "%s answered %s; check the source's credentials", where, code)
	case status == http.StatusBadRequest:
		return fmt.Errorf("%s answered %s: %s", where, code, api.ErrorMessage())
	default:
		return backend.StatusError(status, where)
	}
}
