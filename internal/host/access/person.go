package access

import (
	"cmp"
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/bowline/bowline/internal/support/textfile"
)

// helmRepository is what `helm repo add` wrote down.
type helmRepository struct {
	Name          string `yaml:"name"`
	URL           string `yaml:"url"`
	Username      string `yaml:"username"`
	Password      string `yaml:"password"`
	CAFile        string `yaml:"caFile"`
	CertFile      string `yaml:"certFile"`
	KeyFile       string `yaml:"keyFile"`
	SkipTLSVerify bool   `yaml:"insecure_skip_tls_verify"`
}

// helmRepositories returns the repositories in Helm's own file, or none if that is missing or unreadable: Helm is
// not required.
func helmRepositories() []helmRepository {
	var file struct {
		Repositories []helmRepository `yaml:"repositories"`
	}
	data, err := textfile.Read(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")),
		maxCredentialSize)
	if err != nil || yaml.Unmarshal(data, &file) != nil {
		return nil
	}
	return file.Repositories
}

func helmRegistryConfig() string {
	return cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
}

// adoptHelmLogin gives the route a login from Helm's own file. It prefers the closest repository above the URL, and
// then any on the same server, where an index may keep its archives.
func (r *Route) adoptHelmLogin(repositories []helmRepository) error {
	var best helmRepository
	closest := -1
	for _, repository := range repositories {
		prefix, err := Parse(repository.URL)
		if err != nil || !SameOrigin(prefix, r.URL) {
			continue
		}
		closeness := 0
		if covers(prefix, r.URL) {
			closeness = 1 + len(segments(prefix))
		}
		if closeness > closest {
			best, closest = repository, closeness
		}
	}
	var files credentialFiles
	r.Username, r.Password = best.Username, best.Password
	r.Cert, r.Key = files.read(best.CertFile), files.read(best.KeyFile)
	r.SkipTLSVerify = r.SkipTLSVerify || best.SkipTLSVerify
	if len(r.CA) == 0 {
		r.CA = files.read(best.CAFile)
	}
	if r.logsIn() {
		r.source = fmt.Sprintf("the credentials of your Helm repository %q", best.Name)
	}
	if files.err != nil {
		return fmt.Errorf("cannot read the credentials of your Helm repository %q: %w", best.Name, files.err)
	}
	return nil
}
