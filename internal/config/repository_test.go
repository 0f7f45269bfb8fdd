package config

import (
	"strings"
	"testing"
)

func TestCredentialEntriesAreValidated(t *testing.T) {
	for text, want := range map[string]string{
		`repositories: [{url: "https://h.example/a", username: u, passwordFile: /p, caFile: /ca}]`: "",
		`repositories: [{registryConfigFile: /c}, {argocdSecretsDir: /d}]`:                         "",
		`repositories: [{url: "s3://bucket", cloud: aws, region: eu-west-3}]`:                      "",
		`repositories: [{url: "h.example/a"}]`: "repositories[0]: " +
			"url must start with",
		`repositories: [{url: "https://u:hunter2@h.example"}]`:                         "move it to passwordFile",
		`repositories: [{url: "https://h.example/*"}]`:                                 "takes no *",
		`repositories: [{url: "https://h.example", passwordFile: /p}]`:                 "go together",
		`repositories: [{url: "https://h.example", certFile: /c}]`:                     "go together",
		`repositories: [{url: "https://h.example", sshKeyFile: /k}]`:                   "needs an ssh:// url",
		`repositories: [{url: "https://h.example", cloud: gcp}]`:                       "needs an oci:// url",
		`repositories: [{url: "oci://h.example", cloud: ecr}]`:                         "aws, gcp or azure",
		`repositories: [{url: "oci://h.example", cloud: aws, registryConfigFile: /c}]`: "exclude each other",
		`sops: [{allow: {projects: [a]}}]`:                                             "sops[0] has no key",
		`sops: [{kms: ["https://vault.example/*", "arn:aws:kms:*"]}]`:                  "",
		`sops: [{kms: ["https://vault.example*"]}]`:                                    "choose the server",
		`sops: [{kms: ["h*"]}]`:                                                        "choose the server",
		`network: {anonymous: ["https://h.example"]}`:                                  "no scheme or path",
	} {
		_, err := parse([]file{{"config.yaml", []byte(text)}})
		if (err == nil) != (want == "") ||
			err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEmptyAnonymousListReachesNothing(t *testing.T) {
	for text, want := range map[string]bool{
		`network: {}`:                                 true,
		`network: {anonymous: []}`:                    false,
		`network: {anonymous: ["*.Example.com"]}`:     true,
		`network: {anonymous: ["a.example.com:443"]}`: true,
		`network: {anonymous: ["a.example.com:80"]}`:  false,
	} {
		op, err := parse([]file{{"config.yaml", []byte(text)}})
		if err != nil || op.Network.Reaches("a.example.com", "443") != want {
			t.Errorf("%s: want %v; error %v", text, want, err)
		}
	}
}
