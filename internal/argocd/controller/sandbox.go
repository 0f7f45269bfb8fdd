package controller

import (
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"

	"github.com/bowline/bowline/internal/manifest"
)

// Sandbox is where a repository's jq paths run. Each is a program, which Argo CD gives a second and any amount of
// memory. With a nil one they run in this process.
type Sandbox struct {
	// Run calls Normalize in a process that has limits.
	Run     func(input []byte) ([]byte, error)
	failure atomic.Pointer[error]
}

// Err returns the first failure. From then on no field was left out, so the comparisons are not to be used.
func (s *Sandbox) Err() error {
	if s == nil || s.failure.Load() == nil {
		return nil
	}
	return *s.failure.Load()
}

type normalization struct {
	Rules  []v1alpha1.ResourceIgnoreDifferences
	Object json.RawMessage
}

func (s *Sandbox) without(rules []v1alpha1.ResourceIgnoreDifferences, doc manifest.Map) manifest.Map {
	if s.Err() != nil {
		return doc
	}
	text, _ := json.Marshal(doc) // Both were decoded from JSON.
	input, _ := json.Marshal(normalization{rules, text})
	output, err := s.Run(input)
	if err == nil {
		var rest manifest.Map
		if rest, err = (manifest.Object{JSON: output}).Document(); err == nil {
			return rest
		}
	}
	object := asUnstructured(doc)
	s.failure.CompareAndSwap(nil, new(fmt.Errorf("cannot leave out the ignored fields of %s/%s: %w; "+
		"simplify the jqPathExpressions that apply to it", object.GetKind(), object.GetName(), err)))
	return doc
}

// Normalize is the other end of a Sandbox.
func Normalize(input []byte) ([]byte, error) {
	var n normalization
	if err := json.Unmarshal(input, &n); err != nil {
		return nil, err
	}
	doc, err := manifest.Object{JSON: n.Object}.Document()
	if err != nil {
		return nil, err
	}
	ignored, err := newIgnored(n.Rules, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(ignored.without(doc))
}
