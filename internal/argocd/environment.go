// Package argocd is what Argo CD tells a plugin about an Application. It imports nothing of Argo
// CD's, so that everything may import it; the package application reads Argo CD's own types.
package argocd

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

// Env is Argo CD's build environment: ARGOCD_APP_*, ARGOCD_ENV_*, PARAM_* and KUBE_*.
type Env map[string]string

// The variables that Argo CD sets for every render.
const (
	AppName         = "ARGOCD_APP_NAME"
	AppNamespace    = "ARGOCD_APP_NAMESPACE"
	AppProject      = "ARGOCD_APP_PROJECT_NAME"
	AppRevision     = "ARGOCD_APP_REVISION"
	AppRepoURL      = "ARGOCD_APP_SOURCE_REPO_URL"
	AppPath         = "ARGOCD_APP_SOURCE_PATH"
	AppTarget       = "ARGOCD_APP_SOURCE_TARGET_REVISION"
	AppParameters   = "ARGOCD_APP_PARAMETERS"
	KubeVersion     = "KUBE_VERSION"
	KubeAPIVersions = "KUBE_API_VERSIONS"

	// EnvPrefix is put before each name in spec.source.plugin.env, and ParamPrefix before each parameter's.
	EnvPrefix   = "ARGOCD_ENV_"
	ParamPrefix = "PARAM_"
)

// IsRevision reports whether a variable holds the commit, in any of its lengths.
func IsRevision(name string) bool { return strings.HasPrefix(name, AppRevision) }

// WithoutRevision returns a copy of variables that is the same for every commit.
func WithoutRevision(variables Env) Env {
	variables = maps.Clone(variables)
	maps.DeleteFunc(variables, func(name, _ string) bool { return IsRevision(name) })
	return variables
}

// EnvFrom picks the build environment out of NAME=VALUE pairs, leaving out Git credentials and all else.
func EnvFrom(environ []string) Env {
	env := Env{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "ARGOCD_APP_") || strings.HasPrefix(name, EnvPrefix) ||
			strings.HasPrefix(name, ParamPrefix) || name == KubeVersion || name == KubeAPIVersions {
			env[name] = value
		}
	}
	return env
}

// Name is the Application's name, without the namespace that Argo CD puts before it for
// Applications outside its own.
func (e Env) Name() string {
	name := e[AppName]
	return name[strings.IndexByte(name, '_')+1:]
}

// APIVersions lists what the destination cluster serves.
func (e Env) APIVersions() []string {
	return strings.FieldsFunc(e[KubeAPIVersions], func(r rune) bool { return r == ',' || r == ' ' })
}

// Parameters decodes the Application's plugin parameters.
func (e Env) Parameters() ([]Parameter, error) {
	if e[AppParameters] == "" {
		return nil, nil
	}
	var parameters []Parameter
	if err := json.Unmarshal([]byte(e[AppParameters]), &parameters); err != nil {
		return nil, fmt.Errorf("%s is not a JSON list of plugin parameters: %w", AppParameters, err)
	}
	return parameters, nil
}

// Unprefixed returns the variables that have one of the prefixes, without it. A later prefix wins.
func (e Env) Unprefixed(prefixes ...string) map[string]string {
	plain := map[string]string{}
	for _, prefix := range prefixes {
		for name, value := range e {
			if name, ok := strings.CutPrefix(name, prefix); ok && name != "" {
				plain[name] = value
			}
		}
	}
	return plain
}
