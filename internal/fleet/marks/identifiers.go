package marks

import (
	"iter"
	"net/netip"
	"regexp"
	"strings"
	"unicode"
)

// commonText is the same in many places by chance: a word, a short number, a version, or a cloud's region or zone.
var commonText = regexp.MustCompile(`^(?:\pL*|[^\pL\pN]*|-?\d{0,8}(?:\.\d+)?|` +
	`v?\d+(?:\.\d+){1,2}(?:[-+][\w.]+)?|\d+\pL{1,2}|` +
	`(?:[a-z]{2}|asia|europe|africa|australia|(?:north|south)america)(?:-gov)?-` +
	`(?:(?:north|south)?(?:east|west)|north|south|central)-?\d+(?:-?[a-z])?|(?:east|west|central)us\d|` +
	`kubernetes\.default\.svc|cluster\.local|kube-system)$`)

// IsIdentifier reports whether a text is so particular that its presence in a file tells where it came from.
func IsIdentifier(text string) bool {
	const shortest = 4
	host, _, _ := strings.Cut(text, "/")
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsUnspecified() && !address.IsLoopback()
	}
	return len(text) >= shortest && !commonText.MatchString(text)
}

// Identifiers finds many texts at once, each with what its caller knows of it. A text is not found as a part of a
// longer word, so db-1 is in db-1.internal, and not in db-10. The time of a search does not grow with their number.
// The zero value is empty.
type Identifiers[T any] struct {
	// next is a tree of the texts' tokens, whose root is 0, and about is by the node at which a text ends.
	next  map[step]int
	about map[int][]T
}

type step struct {
	from  int
	token string
}

// Match is where one was found.
type Match[T any] struct {
	Start, End int
	About      []T
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' }

// firstToken is the word that starts a text, or else its first byte.
func firstToken(text string) string {
	return text[:max(1, len(text)-len(strings.TrimLeftFunc(text, isInWord)))]
}

// Add may be called for a text several times.
func (ids *Identifiers[T]) Add(text string, about T) {
	if ids.next == nil {
		ids.next, ids.about = map[step]int{}, map[int][]T{}
	}
	node := 0
	for text != "" {
		s := step{node, firstToken(text)}
		if ids.next[s] == 0 {
			ids.next[s] = len(ids.next) + 1
		}
		node, text = ids.next[s], text[len(s.token):]
	}
	ids.about[node] = append(ids.about[node], about)
}

// Empty reports whether nothing has been added.
func (ids *Identifiers[T]) Empty() bool { return ids.next == nil }

// glued matches a flag of one letter, or an escape, that a word may start with: -hdb-1, %2Fdb-1 and \ndb-1.
var glued = regexp.MustCompile(`^(?:[\s"'(\[,=]-[a-zA-Z]|%(?:25)?[0-9a-fA-F]{2}|\\(?:[nrt]|u[0-9a-fA-F]{4}))`)

// starts gives the offsets at which a text may be found.
func starts(text string) iter.Seq[int] {
	const longestGlued = 6
	return func(yield func(int) bool) {
		for start, end := 0, 0; start < len(text); start = end {
			if end += len(firstToken(text[start:])); !yield(start) {
				return
			}
			before := " "
			if start > 0 {
				before = text[start-1 : start]
			}
			if text[start] != '-' && before != "%" && before != `\` {
				continue
			}
			inside := start - 1 + len(glued.FindString(before+text[start:min(end, start+longestGlued)]))
			if start < inside && inside < end && !yield(inside) {
				return
			}
		}
	}
}

// In gives every match, by its start and then by its length. It is safe for concurrent use.
func (ids *Identifiers[T]) In(text string) iter.Seq[Match[T]] {
	return func(yield func(Match[T]) bool) {
		for start := range starts(text) {
			for node, end := 0, start; end < len(text); {
				token := firstToken(text[end:])
				if node, end = ids.next[step{node, token}], end+len(token); node == 0 {
					break
				}
				if about := ids.about[node]; about != nil && !yield(Match[T]{start, end, about}) {
					return
				}
			}
		}
	}
}

// AnyIn reports whether there is a match.
func (ids *Identifiers[T]) AnyIn(text string) bool {
	for range ids.In(text) {
		return true
	}
	return false
}
