package mask

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// Data is an object, with the data of the Secrets that it is or holds: as fields, as an Application's valuesObject
// may, or in a text, as its helm.values may.
type Data struct {
	finder
	// marked has a *datum in the place of each value, and a holder in that of each text that has any.
	marked manifest.Map
	texts  []string
	// oddKeys are those that Kubernetes refuses. Kustomize makes one of a whole line of an env file that lacks its =.
	oddKeys []string
}

type holder struct {
	text string
	data []*datum
}

// DataOf takes a document, which may be nil, and does not change it.
func DataOf(doc manifest.Map) *Data {
	d, mayHave := &Data{marked: doc}, false
	manifest.EachText(doc, false, func(text string) {
		mayHave = mayHave || strings.EqualFold(text, "Secret") || mayHoldSecret(text)
	})
	if mayHave {
		d.marked, _ = d.mark(doc, place{}, true).(manifest.Map)
	}
	if IsSecret(manifest.String(doc, "apiVersion"), manifest.String(doc, "kind")) {
		for field := range doc {
			for key := range manifest.Child(doc, field) {
				if !isPublicField(field) && len(validation.IsConfigMapKey(key)) > 0 {
					d.oddKeys = append(d.oddKeys, key)
				}
			}
		}
	}
	return d
}

func (d *Data) mark(value any, at place, isTop bool) any {
	if _, isMap := value.(manifest.Map); at.isDatum(isMap) && (value != nil || len(at.keys) > 1) {
		manifest.EachText(value, false, func(text string) { d.texts = append(d.texts, text) })
		written, _ := manifest.EncodeJSON(value) // It was parsed.
		return at.add(string(written), Span{})
	}
	switch value := value.(type) {
	case manifest.Map:
		at = d.enter(at, manifest.String(value, "apiVersion"), manifest.String(value, "kind"), secret{
			namespace:  manifest.String(value, "metadata", "namespace"),
			name:       manifest.String(value, "metadata", "name"),
			isManifest: isTop || value["metadata"] != nil,
		})
		marked := make(manifest.Map, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			marked[key] = d.mark(value[key], at.below(key), false)
		}
		return marked
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = d.mark(item, at.below(strconv.Itoa(i)), false)
		}
		return marked
	case string:
		if data := d.inText(value); len(data) > 0 {
			for _, found := range data {
				d.texts = append(d.texts, strings.Trim(found.written, `"'`))
			}
			return holder{value, data}
		}
	}
	return value
}

// Any reports whether there is anything to hide.
func (d *Data) Any() bool {
	return slices.ContainsFunc(d.secrets, func(s *secret) bool { return len(s.data) > 0 })
}

// Texts lists the values, and what they stand for if they are base64.
func (d *Data) Texts() (texts []string) {
	for _, text := range d.texts {
		texts = append(texts, text, secrecy.Decoded(text))
	}
	return texts
}

// Hides reports whether a path of keys and indexes leads to a Secret's value, into one, or to a text that holds one.
func (d *Data) Hides(path []string) bool {
	var value any = d.marked
	for _, key := range path {
		switch parent := value.(type) {
		case manifest.Map:
			value = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent) {
				return false
			}
			value = parent[index]
		}
	}
	switch value.(type) {
	case *datum, holder:
		return true
	}
	return false
}

// HidesKey reports whether a key below a path may be a part of a value.
func (d *Data) HidesKey(above []string, key string) bool {
	return d.Hides(above) || slices.Contains(d.oddKeys, key)
}

// labelChanges says of each value that two versions of a Secret have whether it changes.
func labelChanges(before, after []*secret) {
	isEmpty := func(s *secret) bool { return len(s.data) == 0 }
	before, after = slices.DeleteFunc(slices.Clone(before), isEmpty), slices.DeleteFunc(slices.Clone(after), isEmpty)
	// Those that are moved or renamed are paired too, so that a new value shows as one.
	for _, isSame := range []func(was, is *secret) bool{
		func(was, is *secret) bool { return was.namespace == is.namespace && was.name == is.name },
		func(was, is *secret) bool { return was.name == is.name },
		func(_, _ *secret) bool { return true },
	} {
		before = slices.DeleteFunc(before, func(was *secret) bool {
			i := slices.IndexFunc(after, func(is *secret) bool { return isSame(was, is) })
			if i >= 0 {
				was.labelAgainst(after[i], "hidden before")
				after[i].labelAgainst(was, "hidden after")
				after = slices.Delete(after, i, i+1)
			}
			return i >= 0
		})
	}
}

func (s *secret) labelAgainst(other *secret, changed string) {
	ours, theirs := s.byKey(), other.byKey()
	for _, d := range s.data {
		if written, has := theirs[d.key]; has && !slices.Equal(written, ours[d.key]) {
			d.label = changed
		}
	}
}

// byKey has several values for a key that a text repeats.
func (s *secret) byKey() map[string][]string {
	all := map[string][]string{}
	for _, d := range s.data {
		all[d.key] = append(all[d.key], d.written)
	}
	return all
}
