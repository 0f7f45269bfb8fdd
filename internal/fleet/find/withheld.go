package find

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// Redacted stands, in the facts, for a value that may be a credential.
const Redacted = "redacted"

// Withheld is a place in the facts where setup has put Redacted for a value, or for parts of one.
type Withheld struct {
	// Of names an object or a cluster, and Path is one of its Fields.
	Of   string `yaml:"of"`
	Path string `yaml:"path"`
	// Wrote is the Digest of what setup put there, which tells that from what a person has written since.
	Wrote string `yaml:"wrote"`
	// Value is what the facts have there now, or nil. ReadFacts sets it.
	Value any `yaml:"-"`
}

// IsWritten reports whether a person has changed the value.
func (w Withheld) IsWritten() bool { return w.Value != nil && Digest(w.Value) != w.Wrote }

// Digest is short, since it only has to show an edit.
func Digest(value any) string {
	encoded, _ := manifest.EncodeJSON(value) // It was decoded.
	return fmt.Sprintf("%.4x", sha256.Sum256(encoded))
}

// HasRedacted reports whether Redacted is in a value, or in one of its keys.
func HasRedacted(value any) (has bool) {
	manifest.EachText(value, true, func(text string) { has = has || strings.Contains(text, Redacted) })
	return has
}

// Lacking lists the paths of an object or a cluster that were withheld, and that nobody has filled in.
func (f Facts) Lacking(of string) (paths []string) {
	for _, w := range f.Withheld {
		if w.Of == of && HasRedacted(w.Value) {
			paths = append(paths, w.Path)
		}
	}
	return paths
}

// SettingsOwner is the Of for Settings.
const SettingsOwner = "ConfigMap " + SettingsName

// Owner is the cluster's Of.
func (c Cluster) Owner() string { return "cluster " + c.Name }

// Metadata is the document that the cluster's paths are in.
func (c Cluster) Metadata() manifest.Map {
	return manifest.Map{"labels": DocumentOf(c.Labels), "annotations": DocumentOf(c.Annotations)}
}

// DocumentOf gives texts the type of a decoded map.
func DocumentOf(texts map[string]string) manifest.Map {
	doc := manifest.Map{}
	for key, text := range texts {
		doc[key] = text
	}
	return doc
}

// readWithheld gives each place its Value.
func (f *Facts) readWithheld() {
	fields := map[string]map[string]Field{SettingsOwner: Fields(DocumentOf(f.Settings))}
	for _, c := range f.Clusters {
		fields[c.Owner()] = Fields(c.Metadata())
	}
	for _, object := range slices.Concat(f.Roots, f.Projects) {
		doc, _ := object.Document() // An Object holds valid JSON.
		fields[object.String()] = Fields(doc)
	}
	for i, w := range f.Withheld {
		f.Withheld[i].Value = fields[w.Of][w.Path].Value
	}
}

// Field is a value at any depth of a document.
type Field struct {
	Value any
	Set   func(any)
}

// Fields has all those of a document, by path. An item of a list goes by its name if no other has that, so that its
// path stays when the list grows.
func Fields(doc manifest.Map) map[string]Field {
	all := map[string]Field{}
	var visit func(path string, value any)
	add := func(path string, field Field) {
		all[path] = field
		visit(path, field.Value)
	}
	visit = func(path string, value any) {
		fields, _ := value.(manifest.Map)
		for key, child := range fields {
			add(PathTo(path, key), Field{child, func(value any) { fields[key] = value }})
		}
		items, _ := value.([]any)
		names, count := make([]string, len(items)), map[string]int{}
		for i, item := range items {
			fields, _ := item.(manifest.Map)
			names[i] = manifest.String(fields, "name")
			count[names[i]]++
		}
		for i, item := range items {
			at := fmt.Sprintf("%s[%d]", path, i)
			if names[i] != "" && count[names[i]] == 1 {
				at = PathTo(path, names[i])
			}
			add(at, Field{item, func(value any) { items[i] = value }})
		}
	}
	visit("", doc)
	return all
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// PathTo adds a key to a path, which may be empty.
func PathTo(path, key string) string {
	if !plainKey.MatchString(key) {
		key = strconv.Quote(key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
