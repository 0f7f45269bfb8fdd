// Package compat reads the variables of Applications written for the argo-cd-helmfile plugin.
package compat

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Name is the value of --compat that asks for this behaviour.
const Name = "argo-cd-helmfile"

// Variables are that plugin's settings.
type Variables map[string]string

// VariablesOf lays the Application's variables over those of this process: plugin.env without its
// prefix, and over that the parameters without theirs.
func VariablesOf(env argocd.Env) Variables {
	v := inputs.Environment()
	maps.Copy(v, env)
	maps.Copy(v, env.Unprefixed(argocd.EnvPrefix, argocd.ParamPrefix))
	return v
}

// True reports whether a variable is true, yes or 1, in any case.
func (v Variables) True(name string) bool {
	return slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(v[name]))
}

// Expanded returns a variable with $X and ${X} replaced by the others.
func (v Variables) Expanded(name string) string {
	return os.Expand(v[name], func(other string) string { return v[other] })
}

// Claims answers discovery, given whether the directory has a helmfile in a usual place.
func (v Variables) Claims(hasHelmfile bool) bool {
	if v["HELMFILE_DISCOVERY_RESPONSE"] != "" {
		return v.True("HELMFILE_DISCOVERY_RESPONSE")
	}
	_, inline := v["HELMFILE_HELMFILE"]
	namesFile := slices.ContainsFunc(strings.Fields(v.Expanded("HELMFILE_GLOBAL_OPTIONS")), func(option string) bool {
		return strings.HasPrefix(option, "-f") || option == "--file" || strings.HasPrefix(option, "--file=")
	})
	return hasHelmfile || inline || namesFile
}
