package apiserver

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/bowline/bowline/internal/manifest"
)

// parse reads numbers as the server does.
func parse(data []byte) (doc manifest.Map, err error) {
	err = utiljson.Unmarshal(data, &doc)
	return doc, err
}

// asReceived copies a document, with the numbers that the server would read from its JSON.
func asReceived(doc manifest.Map) manifest.Map {
	return manifest.MapScalars(doc, func(scalar any) (received any) {
		switch scalar.(type) {
		case string, bool, nil:
			return scalar
		}
		data, _ := json.Marshal(scalar) // It was parsed.
		_ = utiljson.Unmarshal(data, &received)
		return received
	}).(manifest.Map)
}

// place is where a value is in a document: a chain of keys and indexes, of which the root is nil.
type place struct {
	parent *place
	key    string
	// index is -1 under a key.
	index int
}

// String spells a place as the server's decoders do.
func (p *place) String() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return p.parent.String() + "[" + strconv.Itoa(p.index) + "]"
	case p.parent == nil:
		return p.key
	}
	return p.parent.String() + "." + p.key
}

// in returns what another document has at the place, or nil.
func (p *place) in(doc manifest.Map) any {
	if p == nil {
		return doc
	}
	switch parent := p.parent.in(doc).(type) {
	case manifest.Map:
		return parent[p.key]
	case []any:
		if p.index >= 0 && p.index < len(parent) {
			return parent[p.index]
		}
	}
	return nil
}

// alone returns a document that has nothing but a value at the place.
func (p *place) alone(value any) any {
	switch {
	case p == nil:
		return value
	case p.index >= 0:
		return p.parent.alone([]any{value})
	}
	return p.parent.alone(manifest.Map{p.key: value})
}

// verdict is what rewrite does with a value.
type verdict int

const (
	descend verdict = iota
	keep
	remove
)

// rewrite copies a document from the top down, in the order of its keys, with what edit gives for each value.
func rewrite(doc manifest.Map, edit func(at *place, value any) (any, verdict)) manifest.Map {
	var inside func(at *place, value any) any
	visit := func(at *place, value any) (any, bool) {
		value, then := edit(at, value)
		if then == descend {
			value = inside(at, value)
		}
		return value, then != remove
	}
	inside = func(at *place, value any) any {
		switch value := value.(type) {
		case manifest.Map:
			copied := make(manifest.Map, len(value))
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if child, kept := visit(&place{at, key, -1}, value[key]); kept {
					copied[key] = child
				}
			}
			return copied
		case []any:
			copied := make([]any, 0, len(value))
			for i, item := range value {
				if child, kept := visit(&place{at, "", i}, item); kept {
					copied = append(copied, child)
				}
			}
			return copied
		}
		return value
	}
	return inside(nil, doc).(manifest.Map)
}

// without returns a document that lacks the fields at some paths.
func without(doc manifest.Map, paths []string) manifest.Map {
	if len(paths) == 0 {
		return doc
	}
	return rewrite(doc, func(at *place, value any) (any, verdict) {
		if slices.Contains(paths, at.String()) {
			return nil, remove
		}
		return value, descend
	})
}

// steps splits a path. The server writes the key of a map now after a dot, now in brackets.
func steps(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// holds reports whether the field at one path is the one at another, or has it inside.
func holds(outer, inner string) bool {
	a, b := steps(outer), steps(inner)
	return len(a) <= len(b) && slices.Equal(a, b[:len(a)])
}

func holdsAny(outer string, inner []string) bool {
	return slices.ContainsFunc(inner, func(path string) bool { return holds(outer, path) })
}
