package setup

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// ledger records where values are withheld, and keeps what a person has written in those places of the old facts.
type ledger struct {
	old, places []find.Withheld
	// differing names the written values that are not the live ones.
	differing []string
}

// settle takes a live document and its cleaned copy, and puts into that what a person wrote.
func (l *ledger) settle(owner string, live, cleaned manifest.Map) error {
	was, now, places := find.Fields(live), find.Fields(cleaned), map[string]find.Withheld{}
	for _, w := range l.old {
		if w.Of != owner || !w.IsWritten() {
			continue
		}
		w.Path = movedTo(w, was)
		field, isThere := now[w.Path]
		_, isTaken := places[w.Path]
		switch isLive := fits(w.Value, was[w.Path].Value); {
		case !isThere:
			continue
		case isTaken || !isLive && !fits(field.Value, w.Value):
			return fmt.Errorf("the live %s has changed at %s, where you wrote a value; bring that up to date in the "+
				"facts, or delete it there, and run setup again", owner, w.Path)
		case !isLive:
			l.differing = append(l.differing, w.Path+" of the "+owner)
		}
		field.Set(manifest.Copy(w.Value))
		places[w.Path] = w
	}
	now = find.Fields(cleaned)
	outer := ""
	for _, path := range slices.Sorted(maps.Keys(now)) {
		w, isWritten := places[path]
		if !isWritten {
			if outer != "" && strings.HasPrefix(path, outer) || !isWithheld(was[path].Value, now[path].Value) {
				continue
			}
			w = find.Withheld{Of: owner, Path: path, Wrote: find.Digest(now[path].Value)}
		}
		l.places, outer = append(l.places, w), path+"."
	}
	return nil
}

// isWithheld holds for a text that has got a stand-in, and for a map of which a key has.
func isWithheld(live, cleaned any) bool {
	fields, _ := cleaned.(manifest.Map)
	liveFields, _ := live.(manifest.Map)
	for key := range fields {
		if find.HasRedacted(key) && !hasKey(liveFields, key) {
			return true
		}
	}
	text, _ := cleaned.(string)
	return find.HasRedacted(text) && live != text
}

var index = regexp.MustCompile(`\[\d+]`)

// movedTo follows a value to another item of a list whose items have no names.
func movedTo(w find.Withheld, live map[string]find.Field) string {
	if fits(w.Value, live[w.Path].Value) {
		return w.Path
	}
	for _, path := range slices.Sorted(maps.Keys(live)) {
		if reflect.DeepEqual(live[path].Value, w.Value) &&
			index.ReplaceAllString(path, "") == index.ReplaceAllString(w.Path, "") {
			return path
		}
	}
	return w.Path
}

// fits reports whether filling in the stand-ins of a pattern can give a value.
func fits(pattern, value any) bool {
	switch pattern := pattern.(type) {
	case manifest.Map:
		fields, isMap := value.(manifest.Map)
		for key, child := range pattern {
			if !find.HasRedacted(key) && (!hasKey(fields, key) || !fits(child, fields[key])) {
				return false
			}
		}
		return isMap && len(fields) == len(pattern)
	case []any:
		items, isList := value.([]any)
		return isList && slices.EqualFunc(pattern, items, fits)
	case string:
		text, isText := value.(string)
		if pattern == redacted || !isText || pattern == text {
			return pattern == redacted || isText
		} else if a, b := structureOf(pattern), structureOf(text); a != nil && b != nil {
			return fits(a, b)
		}
		expression := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), redacted, ".*") + "$"
		matches, _ := regexp.MatchString(expression, text) // It is quoted.
		return matches
	}
	return pattern == value
}

// structureOf returns the map or the list that a text holds as YAML, or nil. A template is no YAML until it has run.
func structureOf(text string) any {
	if docs, err := manifest.Parse([]byte(text)); err == nil && len(docs) == 1 && !action.MatchString(text) {
		switch docs[0].(type) {
		case manifest.Map, []any:
			return docs[0]
		}
	}
	return nil
}
