package input

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/suggest"
)

// Template is text with {fields} of a pull request. Its title and raw branch name are not among
// them: every field is letters, digits and dashes, so none can change what the text around it means.
type Template string

var (
	field = regexp.MustCompile(`\{[^{}]*\}`)

	stableFields = []string{"number", "name", "branch_slug", "target_branch_slug"}
	commitFields = append(slices.Clone(stableFields), "head_sha", "head_short_sha", "head_short_sha_7", "merge_sha")
	urlFields    = append(slices.Clone(commitFields), "port")
)

func (t Template) check(key string, known []string) error {
	if strings.ContainsAny(field.ReplaceAllString(string(t), ""), "{}") {
		return fmt.Errorf("%s takes fields in single braces, such as {number}", key)
	}
	for _, found := range field.FindAllString(string(t), -1) {
		if name := strings.Trim(found, "{}"); !slices.Contains(known, name) {
			return fmt.Errorf("%s cannot use %s%s", key, found, suggest.Hint(name, known))
		}
	}
	return nil
}

// Uses reports whether the template has a field.
func (t Template) Uses(name string) bool { return strings.Contains(string(t), "{"+name+"}") }

// Prefix is the text before the first field.
func (t Template) Prefix() string {
	prefix, _, _ := strings.Cut(string(t), "{")
	return prefix
}

// Fill returns the text, and the name of a field that had no value, if there was one.
func (t Template) Fill(values map[string]string) (text, missing string) {
	text = field.ReplaceAllStringFunc(string(t), func(found string) string {
		name := strings.Trim(found, "{}")
		if values[name] == "" {
			missing = name
		}
		return values[name]
	})
	return text, missing
}
