package unused

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
)

// The text of a template says only which renders are worth a try, and what to doubt when those fail.

func (s *side) templates() []*trials.File {
	return slices.DeleteFunc(slices.Clone(s.whole()), func(f *trials.File) bool { return !f.IsTemplate })
}

// keysOf lists those of some settings' paths, as patterns.
func keysOf(group ...*setting) (keys []string) {
	for _, set := range group {
		for _, key := range strings.FieldsFunc(set.key, func(r rune) bool { return strings.ContainsRune(`.[]"`, r) }) {
			keys = append(keys, regexp.QuoteMeta(strings.ToValidUTF8(key, "")))
		}
	}
	return keys
}

// endsPath matches a path that ends with one of some keys.
func endsPath(keys []string) *regexp.Regexp {
	return regexp.MustCompile(`[."](` + strings.Join(keys, "|") + `)[^\w.]`)
}

// fromValues matches the path to a setting or to what holds it, from the top of a chart or of a subchart.
func fromValues(keys []string) *regexp.Regexp {
	var paths []string
	for start := range keys {
		for end := start; end < len(keys); end++ {
			paths = append(paths, `Values\.`+strings.Join(keys[start:end+1], `\.`))
		}
	}
	return endsPath(paths)
}

func (s *side) names(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(s.templates(), func(f *trials.File) bool { return pattern.MatchString(f.Text()) })
}

func (s *side) namesLastKey(set *setting) bool {
	keys := keysOf(set)
	return s.names(endsPath(keys[max(0, len(keys)-1):]))
}

// conditionsAround leads the templates to the actions that end a path with one of the keys of some settings.
func (s *side) conditionsAround(group []*setting, filler trials.Filler) (edits []trials.Edit) {
	keys := keysOf(group...)
	if len(keys) == 0 {
		return nil
	}
	pattern := endsPath(keys)
	for _, f := range s.templates() {
		if !f.IsProse() {
			edits = append(edits, f.Conditions(pattern, filler)...)
		}
	}
	return edits
}

// leniency covers NOTES.txt too, where many charts check their values.
func (s *side) leniency() (edits []trials.Edit) {
	for _, f := range s.templates() {
		edits = append(edits, f.Leniency()...)
	}
	return edits
}
