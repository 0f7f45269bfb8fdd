package plugin

import (
	"slices"

	"github.com/bowline/bowline/internal/render/compat"
	"github.com/bowline/bowline/internal/render/settings"
)

// Claims reports whether the plugin takes a directory that no Application gave it by name. Names are
// the entries at the top of that directory, env is Argo CD's build environment, and mode is the
// value of --compat. Ordinary Helm, Kustomize and YAML directories are left to Argo CD.
func Claims(names []string, env map[string]string, mode string) bool {
	hasHelmfile := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(settings.HelmfileNames, name) })
	if mode == compat.Name {
		return compat.VariablesOf(env).Claims(hasHelmfile)
	}
	return hasHelmfile || slices.Contains(names, settings.FileName)
}
