package setup

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
)

// The keys of a chart's values are often in no file of the checkout, and a root without them renders nothing like the
// live one. So a key, unlike a value, stays unless it looks drawn at random.

var (
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]+`)
	syllable     = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]|\d+`)
	drawn        = regexp.MustCompile(`\d.*\d|[a-z]{21}`)
)

// isName reports whether a key is made of words, as in camelCase or with separators.
func isName(key string) bool {
	const short, long, shortestWord = 8, 16, 3
	return !slices.ContainsFunc(alphanumeric.FindAllString(key, -1), func(part string) bool {
		return len(part) >= short && drawn.MatchString(part) ||
			len(part) >= long && len(part) < shortestWord*len(syllable.FindAllString(part, -1))
	})
}

// mapKeys copies a map with other keys. It numbers those that would be the same.
func mapKeys(fields manifest.Map, change func(string) string) manifest.Map {
	copied := manifest.Map{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		changed := change(key)
		free := changed
		for n := 2; changed != key && (hasKey(fields, free) || hasKey(copied, free)); n++ {
			free = fmt.Sprint(changed, "-", n)
		}
		copied[free] = fields[key]
	}
	return copied
}

func hasKey(fields manifest.Map, key string) bool {
	_, has := fields[key]
	return has
}
