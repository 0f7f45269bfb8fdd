package mask

import (
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// This file is the one decision of what is a Secret's data. It errs towards hiding, since a Secret that Kubernetes
// would refuse for a typing mistake still holds the real values.

// IsSecret holds for a mistyped kind or version too. A custom resource's group has a dot.
func IsSecret(apiVersion, kind string) bool {
	return strings.EqualFold(kind, "Secret") && !strings.Contains(manifest.Object{APIVersion: apiVersion}.Group(), ".")
}

func isDataField(key string) bool {
	return strings.EqualFold(key, "data") || strings.EqualFold(key, "stringData")
}

// isPublicField is false for any field that a Secret lacks, which may be a misspelt data, or a key that has lost its
// indentation.
func isPublicField(key string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, key)
}

// lastApplied is the annotation in which kubectl keeps a copy of an object.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// place is where a value stands in a Secret. The zero value is outside any.
type place struct {
	secret *secret
	keys   []string
}

// secret is one that has been found.
type secret struct {
	namespace, name string
	// isManifest is false for what only names the kind, as a reference or a policy does.
	isManifest bool
	data       []*datum
}

// datum is one value of a Secret.
type datum struct {
	// key tells it from the others of its Secret, and written from what it is in another version.
	key, written string
	// span is where it is, if that is in a text.
	span  Span
	label string
}

func (p place) below(key string) place {
	if p.secret == nil || !p.secret.isManifest && len(p.keys) == 0 && !isDataField(key) {
		return place{}
	}
	return place{p.secret, append(slices.Clip(p.keys), key)}
}

// isDatum reports whether the value here is hidden whole. The keys of a Secret's fields are shown.
func (p place) isDatum(isMap bool) bool {
	switch depth := len(p.keys); {
	case depth == 0:
		return false
	case !isPublicField(p.keys[0]):
		return depth > 1 || !isMap
	default:
		// The data may be indented too far. A label that is called data is no map.
		last := p.keys[depth-1]
		return last == lastApplied || isDataField(last) && (depth == 2 || isMap)
	}
}

// finder gathers the Secrets of a document or a text, in their order.
type finder struct{ secrets []*secret }

// enter takes the place of a map, and gives that of a new Secret if the map is one.
func (f *finder) enter(at place, apiVersion, kind string, s secret) place {
	if at.secret != nil || !IsSecret(apiVersion, kind) {
		return at
	}
	return f.open(s)
}

func (f *finder) open(s secret) place {
	f.secrets = append(f.secrets, &s)
	return place{secret: &s}
}

func (p place) add(written string, span Span) *datum {
	d := &datum{key: strings.Join(p.keys, "\x00"), written: written, span: span, label: "hidden"}
	p.secret.data = append(p.secret.data, d)
	return d
}
