package plugin

import "github.com/bowline/bowline/internal/render"

// Claims reports whether the plugin takes a directory that no Application gave it by name. Names are
// the entries at the top of that directory, env is Argo CD's build environment, and mode is the
// value of --compat. Ordinary Helm, Kustomize and YAML directories are left to Argo CD.
func Claims(names []string, env map[string]string, mode string) bool {
	return render.Claims(names, env, mode)
}
