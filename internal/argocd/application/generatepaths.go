package application

import (
	"path"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
)

// GeneratePaths lists the paths and patterns of the annotation manifest-generate-paths, from the top of the
// repository. If there are any, Argo CD renders a new commit only if it changes one of them.
func (a *Application) GeneratePaths() []string {
	var paths []string
	for item := range strings.SplitSeq(a.Metadata.Annotations[v1alpha1.AnnotationKeyManifestGeneratePaths], ";") {
		if path.IsAbs(item) {
			paths = append(paths, path.Clean(item[1:]))
		} else if item != "" {
			for _, source := range a.Sources() {
				paths = append(paths, path.Join(source.Path, item))
			}
		}
	}
	return paths
}
