package doctor

import (
	"path"
	"slices"
	"strings"
)

// CheckGeneratePaths looks for files that the source refers to and that manifest-generate-paths, given as paths from
// the top of the repository, leaves out. Argo CD does not render a commit that changes only those.
func (s Source) CheckGeneratePaths(paths []string) []Finding {
	if len(paths) == 0 {
		return nil
	}
	var unlisted []string
	s.scan(func(name string, _ []byte) {
		isListed := slices.ContainsFunc(paths, func(listed string) bool {
			matches, _ := path.Match(listed, name)
			return matches || listed == "." || strings.HasPrefix(name+"/", listed+"/")
		})
		if !isListed && name != ownText {
			unlisted = append(unlisted, name)
		}
	})
	if len(unlisted) == 0 {
		return nil
	}
	return []Finding{found(Warning, s.Subject, "a change to %s would not be rendered; "+
		"add it to the annotation argocd.argoproj.io/manifest-generate-paths", some(unlisted))}
}
