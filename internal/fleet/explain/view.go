package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// field is what a search watches. Its path may lead into a text that holds YAML, as helm.values does.
type field struct {
	path trials.Path
	// isKey is set to watch the last key itself, and isBase64 to watch what a Secret's data stands for.
	isKey, isBase64 bool
}

// view is an object as one render gave it. A nil view has no field.
type view struct {
	doc    manifest.Map
	parsed map[string]any
}

func newView(doc manifest.Map) *view { return &view{doc, map[string]any{}} }

// read returns a field's text. Unless it is strict, an item that has lost its name is taken to be at its index.
func (v *view) read(f field, strict bool) (string, bool) {
	if v == nil {
		return "", false
	}
	var data any = v.doc
	for i, segment := range f.path {
		if text, isText := data.(string); isText {
			data = v.parse(text)
		}
		fields, isMap := data.(manifest.Map)
		next, found := fields[segment.Key]
		isLast := i == len(f.path)-1
		switch {
		case segment.IsItem:
			items, _ := data.([]any)
			next, found = itemOf(items, segment, strict)
		case f.isKey && isLast && found:
			return segment.Key, true
		case f.isKey && isLast:
			return strings.Join(slices.Sorted(maps.Keys(fields)), " "), isMap
		}
		if data = next; !found {
			return "", false
		}
	}
	text := trials.TextOf(data)
	if f.isBase64 {
		return cmp.Or(secrecy.Decoded(text), text), true
	}
	return text, true
}

func (v *view) parse(text string) any {
	if _, known := v.parsed[text]; !known {
		docs, _ := manifest.Parse([]byte(text)) // What is not YAML has no field.
		v.parsed[text] = append(docs, nil)[0]
	}
	return v.parsed[text]
}

func itemOf(items []any, s trials.Segment, strict bool) (any, bool) {
	isNamed := func(item any) bool { return trials.ItemSegment(0, item).Name == s.Name }
	if s.Index < len(items) && isNamed(items[s.Index]) {
		return items[s.Index], true
	} else if i := slices.IndexFunc(items, isNamed); s.Name != "" && i >= 0 {
		return items[i], true
	}
	// A marker in its name leaves the rest of that name.
	if !strict && s.Index < len(items) && isVariant(trials.ItemSegment(0, items[s.Index]).Name, s.Name) {
		return items[s.Index], true
	}
	return nil, false
}

// isVariant reports whether a name could be another with something put into it.
func isVariant(name, original string) bool {
	for _, r := range name {
		original = strings.TrimPrefix(original, string(r))
	}
	return original == "" && name != ""
}

// counterpart finds what has become of one of some objects. A value may be part of its name, so one that is gone is
// paired with a new one of its kind, if as many have come as have gone.
func counterpart(object manifest.Object, before, after []manifest.Object) (manifest.Object, bool) {
	id := func(o manifest.Object) string { return o.Group() + " " + o.String() }
	only := func(these, others []manifest.Object) []manifest.Object {
		known := map[string]bool{}
		for _, o := range others {
			known[id(o)] = true
		}
		return slices.DeleteFunc(slices.Clone(these), func(o manifest.Object) bool { return known[id(o)] })
	}
	isIt := func(o manifest.Object) bool { return id(o) == id(object) }
	if i := slices.IndexFunc(after, isIt); i >= 0 {
		return after[i], true
	}
	for _, differs := range []func(manifest.Object) bool{
		func(o manifest.Object) bool { return o.Kind != object.Kind },
		func(o manifest.Object) bool { return o.Name != object.Name || !isVariant(o.Kind, object.Kind) },
	} {
		gone, come := slices.DeleteFunc(only(before, after), differs), slices.DeleteFunc(only(after, before), differs)
		if i := slices.IndexFunc(gone, isIt); i >= 0 && len(gone) == len(come) {
			return come[i], true
		}
	}
	return manifest.Object{}, false
}
