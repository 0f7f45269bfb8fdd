package preview

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
)

// ApplicationSet is what the cluster says of the ApplicationSet that asks. It is zero if the cluster has none
// of that name. A request does not say which generator it is from, so only this tells an edited input from a
// second generator.
type ApplicationSet struct {
	Generation int64
	// digests are of the inputs that its spec spells out. If it is templated, a matrix makes more.
	digests   []string
	templated bool
}

// AddInput notes the input.parameters of one of its plugin generators, which may be another plugin's.
func (a *ApplicationSet) AddInput(parameters json.RawMessage) {
	if in, err := input.Parse(parameters); err == nil {
		a.digests = append(a.digests, in.Digest)
	}
	a.templated = a.templated || bytes.Contains(parameters, []byte("{{"))
}

func (a ApplicationSet) found() bool { return a.Generation != 0 }

// lacks reports whether it is certain that the ApplicationSet does not send an input.
func (a ApplicationSet) lacks(digest string) bool {
	return a.found() && !a.templated && !slices.Contains(a.digests, digest)
}

// mayLack reports whether the ApplicationSet lacks an input, or its matrix has not sent it since the last edit.
func (a ApplicationSet) mayLack(digest string, v record.Variant) bool {
	return a.lacks(digest) || a.found() && v.Generation != a.Generation && !slices.Contains(a.digests, digest)
}
