package doctor

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
)

// inputsOf names the files that a source's render read, and those of the root modules that the host read for it.
func inputsOf(s *fleet.Source) (names []string) {
	s.EachFile(func(name string, _ []byte) { names = append(names, name) })
	for _, use := range s.Uses() {
		if use.Ref.Module == "" || !filepath.IsLocal(use.Source) {
			continue
		}
		files, _ := filepath.Glob(filepath.Join(s.Job.Root, use.Source, "*.tf"))
		for _, file := range files {
			names = append(names, path.Join(use.Source, filepath.Base(file)))
		}
	}
	return names
}

// checkGeneratePaths looks for inputs that manifest-generate-paths, given as paths from the top of the repository,
// leaves out. Argo CD does not render a commit that changes only those.
func checkGeneratePaths(subject Finding, paths, inputs []string) []Finding {
	unlisted := slices.DeleteFunc(inputs, func(name string) bool { return check.IsListed(paths, name) })
	if len(unlisted) == 0 {
		return nil
	}
	return []Finding{subject.With(check.Warning, "a change to %s would not be rendered; %s",
		check.Some(unlisted), check.ListIt)}
}
