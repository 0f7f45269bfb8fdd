// Package slugs makes slugs as Argo CD does.
package slugs

import (
	"strings"

	"github.com/gosimple/slug"
)

// BranchLength is the most characters in the pull request generator's branch_slug.
const BranchLength = 50

// Make returns the slug of text in at most length characters, or in any number if length is 0. If
// smart, it cuts between words where it can. The library would do that too, but by global settings.
func Make(text string, length int, smart bool) string {
	if !smart && length > 0 {
		text = text[:min(len(text), length)]
	}
	made := slug.Make(strings.ReplaceAll(text, "_", "-"))
	if length <= 0 || len(made) <= length {
		return made
	}
	if cut := strings.LastIndex(made[:length+1], "-"); cut >= 0 {
		return made[:cut]
	}
	return made[:length]
}
