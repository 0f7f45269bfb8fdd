package check

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
)

// ListIt is the fix for an input that is not listed.
const ListIt = "add it to the annotation argocd.argoproj.io/manifest-generate-paths, with a leading /"

// IsListed reports whether a change to a file makes Argo CD render again, given an Application's GeneratePaths.
func IsListed(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(listed string) bool {
		matches, _ := path.Match(listed, name)
		return matches || listed == "." || strings.HasPrefix(name+"/", listed+"/")
	})
}

// Overlooked names the changed inputs of an Application, if Argo CD keeps its last render since the change touches
// none of its manifest-generate-paths.
func Overlooked(old, now *fleet.Application) (changed []string) {
	paths := now.GeneratePaths()
	if len(paths) == 0 || len(old.Sources) != len(now.Sources) || !old.DeploysTheSame(now.Application) {
		return nil
	}
	for i, is := range now.Sources {
		was := old.Sources[i]
		if !bytes.Equal(was.JSON(), is.JSON()) || len(was.Trees()) != len(is.Trees()) {
			return nil
		}
		for at, after := range is.Trees() {
			before := was.Trees()[at]
			if before == after || at == 0 && is.Chart != "" {
				continue
			}
			differs := func(name string) bool { return before.Digest([]string{name}) != after.Digest([]string{name}) }
			oldFiles, errBefore := before.Files()
			files, errAfter := after.Files()
			files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(oldFiles, files))))
			if errBefore != nil || errAfter != nil ||
				slices.ContainsFunc(files, func(name string) bool { return IsListed(paths, name) && differs(name) }) {
				return nil
			}
			for _, name := range slices.Concat(was.Inputs(at), is.Inputs(at)) {
				if _, isFile := slices.BinarySearch(files, name); isFile && differs(name) {
					changed = append(changed, name)
				}
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}
