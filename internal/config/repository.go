package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/wildcard"
)

// Repository holds the credentials for charts, images, git and files under one URL prefix.
type Repository struct {
	URL          string `yaml:"url"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"passwordFile"`

	CAFile             string `yaml:"caFile"`
	CertFile           string `yaml:"certFile"`
	KeyFile            string `yaml:"keyFile"`
	InsecureSkipVerify bool   `yaml:"insecureSkipVerify"`
	PlainHTTP          bool   `yaml:"plainHTTP"`

	SSHKeyFile     string `yaml:"sshKeyFile"`
	KnownHostsFile string `yaml:"knownHostsFile"`

	// Cloud is aws, gcp or azure: Bowline's own identity there is the credential.
	Cloud string `yaml:"cloud"`
	// Region and Endpoint are for s3:// URLs.
	Region   string `yaml:"region"`
	Endpoint string `yaml:"endpoint"`

	// These two name their own servers, so URL is optional and narrows them.
	RegistryConfigFile string `yaml:"registryConfigFile"`
	ArgoCDSecretsDir   string `yaml:"argocdSecretsDir"`

	Allow *Allow `yaml:"allow"`
}

// SopsKey is a set of keys that decrypt repositories' secrets files.
type SopsKey struct {
	AgeKeyFile string `yaml:"ageKeyFile"`
	// PGPKeyFile holds private keys without a passphrase.
	PGPKeyFile string `yaml:"pgpKeyFile"`
	// KMS lists the keys that Bowline's own cloud or Vault identity may be used on, spelled as
	// sops spells them: an AWS ARN, a GCP resource ID, an Azure Key Vault or a Vault transit URL.
	KMS   []string `yaml:"kms"`
	Allow *Allow   `yaml:"allow"`
}

// Network says where repositories may fetch from without an entry in repositories.
type Network struct {
	// Anonymous lists hosts, with or without a port. Unset means all, and empty means none.
	Anonymous []string `yaml:"anonymous"`
}

// Reaches reports whether anonymous lists the host.
func (n Network) Reaches(host, port string) bool {
	return n.Anonymous == nil || wildcard.MatchesAnyCase(n.Anonymous, host) ||
		wildcard.MatchesAnyCase(n.Anonymous, host+":"+port)
}

var kmsStart = regexp.MustCompile(`^(arn:|projects/|https?://[^/*]+/)`)

func (o *Operator) validateRepositories() error {
	var problems []error
	for i, repository := range o.Repositories {
		if err := repository.validate(); err != nil {
			problems = append(problems, fmt.Errorf("repositories[%d]: %w", i, err))
		}
	}
	for i, key := range o.Sops {
		if key.AgeKeyFile == "" && key.PGPKeyFile == "" && len(key.KMS) == 0 {
			problems = append(problems, fmt.Errorf("sops[%d] has no key; set ageKeyFile, pgpKeyFile or kms", i))
		}
		for _, pattern := range key.KMS {
			if !kmsStart.MatchString(pattern) {
				problems = append(problems,
					fmt.Errorf("sops[%d].kms: %q must start with arn:, projects/ or a whole https://host/, "+
						"so that a file cannot choose the server", i, pattern))
			}
		}
	}
	for i, pattern := range o.Network.Anonymous {
		if pattern == "" || strings.Contains(pattern, "/") {
			problems = append(problems,
				fmt.Errorf(`network.anonymous[%d] must be a host such as charts.example.com or "*.example.com", `+
					`with no scheme or path`, i))
		}
	}
	return errors.Join(problems...)
}

func (r Repository) validate() error {
	kinds := count(r.PasswordFile != "", r.SSHKeyFile != "", r.Cloud != "", r.RegistryConfigFile != "",
		r.ArgoCDSecretsDir != "")
	switch {
	case kinds > 1:
		return errors.New(
			"passwordFile, sshKeyFile, cloud, registryConfigFile and argocdSecretsDir exclude each other; " +
				"give each an entry of its own")
	case (r.Username == "") != (r.PasswordFile == ""):
		return errors.New("username and passwordFile go together; with a token, most servers take any username")
	case (r.CertFile == "") != (r.KeyFile == ""):
		return errors.New("certFile and keyFile go together")
	case !slices.Contains([]string{"", "aws", "gcp", "azure"}, r.Cloud):
		return errors.New("cloud must be aws, gcp or azure")
	case r.URL == "" && (r.RegistryConfigFile != "" || r.ArgoCDSecretsDir != ""):
		return nil
	}
	u, err := url.Parse(r.URL)
	if err != nil || u.Hostname() == "" ||
		!slices.Contains([]string{"https", "http", "oci", "ssh", "git", "s3"}, u.Scheme) {
		return errors.New("url must start with https://, http://, oci://, ssh://, git:// or s3:// and a host; " +
			"git@host:path is written ssh://host/path")
	}
	_, hasPassword := u.User.Password()
	switch {
	case hasPassword:
		return errors.New("url holds a password; move it to passwordFile")
	case strings.Contains(r.URL, "*"):
		return errors.New("url is a prefix and takes no *; leave that part out")
	case r.SSHKeyFile != "" && u.Scheme != "ssh":
		return errors.New("sshKeyFile needs an ssh:// url")
	case r.RegistryConfigFile != "" && u.Scheme != "oci":
		return errors.New("registryConfigFile needs an oci:// url, or none")
	case r.Cloud != "" && u.Scheme != "oci" && (u.Scheme != "s3" || r.Cloud != "aws"):
		return errors.New("cloud needs an oci:// url, or for aws an s3:// one")
	case (r.Region != "" || r.Endpoint != "") && u.Scheme != "s3":
		return errors.New("region and endpoint need an s3:// url")
	}
	return nil
}
