// Package suggest finds the names that a misspelt one probably meant. It does no I/O.
package suggest

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const (
	maxNear   = 3
	maxListed = 8
)

// Hint is a phrase for an error: the nearest of known to name, or, when none is near, the first few
// of them. It starts with a space and is empty when nothing is known.
func Hint(name string, known []string) string {
	if near := Near(name, known); near != "" || len(known) == 0 {
		return near
	}
	listed := slices.Compact(slices.Sorted(slices.Values(known)))
	if len(listed) > maxListed {
		listed = append(listed[:maxListed], "...")
	}
	return " (known: " + strings.Join(listed, ", ") + ")"
}

// Near is Hint without the list of names that are not near.
func Near(name string, known []string) string {
	name = strings.ToLower(name)
	distances := map[string]int{}
	var near []string
	for _, candidate := range slices.Compact(slices.Sorted(slices.Values(known))) {
		lower := strings.ToLower(candidate)
		d := levenshtein.Distance(name, lower, nil)
		if d <= max(2, len(name)/3) && d < max(len(name), len(lower)) ||
			len(name) > 2 && strings.Contains(lower, name) {
			distances[candidate] = d
			near = append(near, candidate)
		}
	}
	if len(near) == 0 {
		return ""
	}
	slices.SortStableFunc(near, func(a, b string) int { return distances[a] - distances[b] })
	return " (did you mean " + strings.Join(near[:min(len(near), maxNear)], " or ") + "?)"
}

// IsSlip reports whether two names differ only by case, by one letter, or by two letters that have changed places.
// It is stricter than Near, for a name that may well be right.
func IsSlip(name, known string) bool {
	a, b := strings.ToLower(name), strings.ToLower(known)
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	d := levenshtein.Distance(a, b, nil)
	return d <= 1 || d == 2 && slices.Equal(letters(a), letters(b))
}
