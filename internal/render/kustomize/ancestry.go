package kustomize

import (
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/bowline/bowline/internal/render/inputs"
)

// ancestry follows Kustomize's depth-first walk, since a chart takes its namespace from the nearest
// kustomization above it, and one base may be reached from several.
type ancestry []ancestor

type ancestor struct {
	namespace string
	// unread are the paths that the kustomization names and Kustomize has not yet come to.
	unread []string
}

// enter returns the namespace that the kustomization in dir inherits.
func (a *ancestry) enter(dir string) string {
	for depth, parent := range slices.Backward(*a) {
		if i := slices.Index(parent.unread, dir); i >= 0 {
			*a = (*a)[:depth+1]
			(*a)[depth].unread = slices.Delete(parent.unread, i, i+1)
			return parent.namespace
		}
	}
	return ""
}

// expect notes what Kustomize will read on behalf of the kustomization in dir.
//
//nolint:staticcheck // Deprecated fields are supported.
func (a *ancestry) expect(dir, namespace string, k *types.Kustomization) {
	parent := ancestor{namespace: namespace}
	for _, entry := range slices.Concat(k.Resources, k.Bases, k.Components, k.Generators, k.Transformers) {
		if path, err := filepath.EvalSymlinks(inputs.Join(dir, entry)); err == nil {
			parent.unread = append(parent.unread, path)
		}
	}
	*a = append(*a, parent)
}
