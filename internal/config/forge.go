package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/support/wildcard"
)

// Forge is a connection to a code host.
type Forge struct {
	Type string `yaml:"type"`
	API  string `yaml:"api"`
	// Username makes the token a password, for the two Bitbuckets.
	Username          string     `yaml:"username"`
	TokenFile         string     `yaml:"tokenFile"`
	App               *GitHubApp `yaml:"app"`
	CAFile            string     `yaml:"caFile"`
	WebhookSecretFile string     `yaml:"webhookSecretFile"`
	Allow             *Allow     `yaml:"allow"`
}

// GitHubApp is one installation of a GitHub App.
type GitHubApp struct {
	ID             int64  `yaml:"id"`
	InstallationID int64  `yaml:"installationID"`
	PrivateKeyFile string `yaml:"privateKeyFile"`
}

// forgeAPIs holds every type of forge, with the address of its hosted service if it has just one.
var forgeAPIs = map[string]string{
	"github":           "https://api.github.com",
	"gitlab":           "https://gitlab.com",
	"gitea":            "",
	"bitbucket":        "https://api.bitbucket.org/2.0",
	"bitbucket-server": "",
	"azuredevops":      "https://dev.azure.com",
}

// Address is the forge's API, without a closing slash.
func (f Forge) Address() string { return strings.TrimRight(cmp.Or(f.API, forgeAPIs[f.Type]), "/") }

// Serves reports whether allow.repos admits a repository such as acme/vote, in any case.
func (f Forge) Serves(repo string) bool {
	return f.Allow != nil && wildcard.MatchesAnyCase(f.Allow.Repos, repo)
}

func (o *Operator) validateForges() error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(o.Forges)) {
		if err := o.Forges[name].validate(); err != nil {
			problems = append(problems, fmt.Errorf("forges.%s.%w", name, err))
		}
	}
	return errors.Join(problems...)
}

func (f Forge) validate() error {
	if _, known := forgeAPIs[f.Type]; !known {
		if f.Type == "forgejo" {
			return errors.New("type: Forgejo has Gitea's API; write type: gitea")
		}
		return fmt.Errorf("type: unknown type %q%s", f.Type, suggest.Hint(f.Type, slices.Collect(maps.Keys(forgeAPIs))))
	}
	api, err := url.Parse(f.Address())
	switch {
	case err != nil || api.Host == "" || api.Scheme != "https" && api.Scheme != "http":
		return errors.New("api must be the server's address, such as https://git.example.com")
	case api.User != nil || api.RawQuery != "" || api.Fragment != "":
		return errors.New("api must hold no credentials or query; put the token in tokenFile")
	case f.Username != "" && !strings.HasPrefix(f.Type, "bitbucket"):
		return errors.New("username is only for Bitbucket; a tokenFile is enough here")
	case f.Username != "" && f.TokenFile == "":
		return errors.New("username needs a tokenFile that holds its password or API token")
	case f.App != nil && f.Type != "github":
		return errors.New("app is only for type: github")
	case f.App != nil && f.TokenFile != "":
		return errors.New("app and tokenFile are both set; keep one of them")
	case f.App != nil && (f.App.ID <= 0 || f.App.InstallationID <= 0 || f.App.PrivateKeyFile == ""):
		return errors.New("app needs id, installationID and privateKeyFile")
	case f.Allow == nil:
		return nil
	case !reflect.DeepEqual(*f.Allow, Allow{Repos: f.Allow.Repos, Generator: f.Allow.Generator}):
		return errors.New("allow takes only repos, since a generator request names no project")
	case slices.ContainsFunc(f.Allow.Repos, func(repo string) bool { return strings.Contains(repo, "://") }):
		return errors.New(`allow.repos takes names such as "acme/*", not URLs`)
	}
	return nil
}
