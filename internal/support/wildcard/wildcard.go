// Package wildcard matches names against the patterns of the operator's file. It does no I/O.
package wildcard

import (
	"slices"
	"strings"
)

// Matches reports whether any pattern matches the whole of name. Only * is special.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parts := strings.Split(pattern, "*")
		rest, ok := strings.CutPrefix(name, parts[0])
		if !ok || len(parts) == 1 {
			return ok && rest == ""
		}
		for _, part := range parts[1 : len(parts)-1] {
			if _, rest, ok = strings.Cut(rest, part); !ok {
				return false
			}
		}
		return strings.HasSuffix(rest, parts[len(parts)-1])
	})
}

// MatchesAnyCase is Matches for names whose case means nothing.
func MatchesAnyCase(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return Matches([]string{strings.ToLower(pattern)}, strings.ToLower(name))
	})
}
