package render

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/support/wildcard"
)

// reserved are the variables that steer a process, or pass for Argo CD's own. An Application's
// variable of such a name is seen only with its prefix.
var reserved = strings.Fields(`
	PATH HOME TMPDIR SHELL BASH_ENV IFS LD_* DYLD_* XDG_* SSL_CERT_* *_PROXY *_proxy
	GODEBUG GOGC GOMAXPROCS GOMEMLIMIT GOTRACEBACK
	GIT_SSH* GIT_CONFIG* GIT_ASKPASS GIT_DIR GIT_EXEC_PATH GIT_PROXY_COMMAND GNUPGHOME SOPS_*
	BOWLINE_* ARGOCD_APP_* ARGOCD_ENV_* KUBE_VERSION KUBE_API_VERSIONS KUBECONFIG
	HELM_HOME HELM_*_HOME HELM_PLUGINS HELMFILE_TEMPDIR HELMFILE_CACHE_HOME HELMFILE_DISABLE_*`)

// exportEnvironment shows the Application's variables to Helmfile's templates, with and without a prefix.
func (j *job) exportEnvironment(prefixes ...string) error {
	variables := j.req.Env.Unprefixed(prefixes...)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if wildcard.Matches(reserved, name) {
			j.in.Warn("an Application cannot set %s; templates can read its value as %s%[1]s", name, argocd.EnvPrefix)
			delete(variables, name)
		}
	}
	maps.Copy(variables, j.req.Env)
	for name, value := range variables {
		if os.Setenv(name, value) != nil {
			return fmt.Errorf("the variable %q cannot be set: its name or value has a character that a variable cannot",
				name)
		}
	}
	return nil
}

// restoreEnvironment touches only what changed, since the host may be reading the rest meanwhile.
func restoreEnvironment(snapshot map[string]string) {
	for name, value := range inputs.Environment() {
		if was, existed := snapshot[name]; !existed {
			_ = os.Unsetenv(name)
		} else if was != value {
			_ = os.Setenv(name, was)
		}
	}
}
