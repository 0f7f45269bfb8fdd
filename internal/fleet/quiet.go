package fleet

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/bowline/bowline/internal/fleet/checkout"
)

// WhyQuiet tells whoever expected an edit to show why it does not, in a line for each reason.
func WhyQuiet(changed []string, results ...*Result) (lines []string) {
	unread, pinned := Unread(changed, results...), map[string][]string{}
	var read []string
	for _, name := range changed {
		if _, isUnread := slices.BinarySearch(unread, name); !isUnread && isManifest(name) {
			read = append(read, name)
		} else if revision := pinnedAt(name, results); isUnread && revision != "" {
			pinned[revision] = append(pinned[revision], name)
		}
	}
	if len(read) > 0 {
		lines = append(lines, fmt.Sprintf("No object that was rendered is altered by the edit of %s. It may be "+
			"overridden, switched off or skipped; bowline explain says what sets a field.", some(read, 3, ", ")))
	}
	for _, revision := range slices.Sorted(maps.Keys(pinned)) {
		remedy := branchRemedy(revision)
		lines = append(lines, fmt.Sprintf("%s To see the edit of %s as a change to that, pass %s.", remedy.Note,
			some(pinned[revision], 3, ", "), remedy.Flag))
	}
	return lines
}

func branchRemedy(revision string) Remedy {
	return Remedy{"--branch " + shellescape.Quote(revision),
		fmt.Sprintf("An Application reads this repository at %s, which the change is not to.", revision)}
}

// pinnedAt returns the revision of a source that has a file of the checkout under its path, and does not follow the
// side. It is empty if there is none.
func pinnedAt(name string, results []*Result) string {
	for _, r := range results {
		for _, app := range r.Applications {
			for _, s := range app.Sources {
				isPinned := len(s.trees) > 0 && r.IsPinned(File{tree: s.trees[0]}) ||
					len(s.trees) == 0 && ReasonOf(s.Err) == MissingRevision && r.top.Clone.HasRemote(s.RepoURL)
				if isPinned && (checkout.IsWithin(name, path.Clean(s.Path)) || slices.Contains(s.Inputs(0), name)) {
					return app.Mask.Message(s.TargetRevision)
				}
			}
		}
	}
	return ""
}
