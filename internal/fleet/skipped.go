package fleet

import (
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
)

// noteSkipped accounts for the files that something skipped names, and for those of the Applications that are written
// in them. What a template among them would yield stays unknown.
func (w *walk) noteSkipped(skipped *found) {
	met := map[string]bool{"": true}
	for queue := []manifest.Object{skipped.Object}; len(queue) > 0; queue = queue[1:] {
		in := w.declaredInputs(&found{Object: queue[0], pulls: skipped.pulls})
		for _, name := range slices.Sorted(maps.Keys(in.digests)) {
			if !met[name] {
				met[name], w.result.read = true, append(w.result.read, name)
				queue = append(queue, w.applicationsIn(name)...)
			}
		}
	}
}
