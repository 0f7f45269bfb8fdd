package trials

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
)

// EachLeaf visits, in the order of their keys, the scalars and the empty collections of some data that is at a path.
func EachLeaf(data any, at Path, visit func(Path, string)) {
	fields, _ := data.(manifest.Map)
	items, _ := data.([]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		EachLeaf(fields[key], append(slices.Clip(at), Segment{Key: key}), visit)
	}
	for i, item := range items {
		EachLeaf(item, append(slices.Clip(at), ItemSegment(i, item)), visit)
	}
	if len(fields)+len(items) == 0 {
		visit(at, TextOf(data))
	}
}

// ItemSegment leads to an item of a list.
func ItemSegment(index int, item any) Segment {
	fields, _ := item.(manifest.Map)
	name, _ := manifest.ScalarText(fields["name"])
	return Segment{IsItem: true, Index: index, Name: name}
}

// TextOf is a string as it is, and anything else as JSON.
func TextOf(data any) string {
	if text, isScalar := manifest.ScalarText(data); isScalar {
		return text
	}
	encoded, _ := manifest.EncodeJSON(data) // It was parsed.
	return string(encoded)
}

// Printed is what a template prints for a number or a bool: 1.10 gives 1.1, 1000000 gives 1e+06, and yes gives true.
func Printed(text string) string {
	for _, pair := range opposites {
		if i := slices.Index(pair[:], text); i >= 0 {
			return opposites[0][i]
		}
	}
	var number float64
	if looksNumeric.MatchString(text) && yaml.Unmarshal([]byte(text), &number) == nil {
		return fmt.Sprint(number)
	}
	return text
}

// looksNumeric leaves out the whole numbers that are printed as they are written, which are most.
var looksNumeric = regexp.MustCompile(`^[-+]?(\d*\.\d+|\d{7,}|0\w+|[\d.]+[eE][-+]?\d+)$`)

// CountParts counts the places where a text has another in it. A short one must stand by itself, or 1 would be in any
// version. Only a unit may follow a number.
func CountParts(text, part string) (count int) {
	const long, unit = 6, 2
	isNumber := strings.Trim(part, "0123456789") == ""
	inRun := func(c byte) bool { return unicode.IsLetter(rune(c)) || isDigit(c) || c == '.' && isNumber }
	// A prefix such as dev- brings its own end.
	hasWord := strings.ContainsFunc(part, unicode.IsLetter)
	joins := func(own, other byte) bool { return inRun(other) && (inRun(own) || !hasWord) }
	for at := 0; part != ""; at += len(part) {
		skipped := strings.Index(text[at:], part)
		if skipped < 0 {
			break
		}
		at += skipped
		after := text[at+len(part):]
		for n := 0; isNumber && n < unit && after != "" && unicode.IsLetter(rune(after[0])); n++ {
			after = after[1:]
		}
		if len(part) >= long ||
			(at == 0 || !joins(part[0], text[at-1])) && (after == "" || !joins(part[len(part)-1], after[0])) {
			count++
		}
	}
	return count
}
