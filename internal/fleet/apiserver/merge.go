package apiserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/manifest"
)

const (
	lastApplied = corev1.LastAppliedConfigAnnotation
	// maxRequestBytes is the server's MaxRequestBodyBytes, which no flag changes.
	maxRequestBytes = 3 << 20
	// notDeclared is what server-side apply says of an unknown field.
	notDeclared = "field not declared in schema"
)

// encode writes what was read from JSON, and so cannot fail. It escapes as kubectl does, which counts for the size.
func encode(doc manifest.Map) []byte {
	data, _ := json.Marshal(doc)
	return data
}

// decoder makes an object of what a request has merged, and gives the paths of the fields that it dropped.
type decoder func() (object runtime.Object, dropped []string, err error)

var errTooLarge = apierrors.NewRequestEntityTooLargeError("limit is 3145728")

// merge takes a write over current, which is nil for a create. It gives nil if the client has nothing to send. It
// leaves out the last-applied annotation, which would double the work of every patch and decoder. Only validation needs
// that, for its size.
func (a attempt) merge(current []byte, out *outcome) (decoder, error) {
	switch {
	case isTooLarge(a.doc):
		return nil, errTooLarge
	case a.how == ServerSideApply:
		doc, err := a.applyOnServer(current, out)
		if err != nil {
			return nil, err
		}
		return func() (runtime.Object, []string, error) { return a.kind.convert(doc) }, nil
	case a.how == Replace:
		return decoderOf(a.kind, encode(a.doc)), nil
	case current != nil:
		return a.applyOnClient(current)
	case bytes.Contains(a.lastApplied, []byte("null")):
		return decoderOf(a.kind, encode(withoutNulls(withoutLastApplied(a.doc)).(manifest.Map))), nil
	}
	return decoderOf(a.kind, a.lastApplied), nil
}

func decoderOf(c codec, body []byte) decoder {
	return func() (runtime.Object, []string, error) { return c.decode(body) }
}

// isTooLarge encodes only a manifest that may be. No character takes more than six bytes in JSON.
func isTooLarge(doc manifest.Map) bool {
	atMost := 0
	manifest.EachText(doc, true, func(text string) { atMost += 6 * (len(text) + 1) })
	return atMost > maxRequestBytes && len(encode(doc)) > maxRequestBytes
}

// applyOnClient is kubectl's update.
func (a attempt) applyOnClient(current []byte) (patched decoder, err error) {
	defer func() {
		// The strategic merge panics on a merge key that is a map or a list, and so does kubectl.
		if recover() != nil {
			patched, err = nil, errors.New("kubectl cannot make a patch of this manifest")
		}
	}()
	patched, err = a.kind.patch(a.live.lastApplied, a.lastApplied, current)
	if patched == nil && err == nil && !bytes.Equal(a.live.lastApplied, a.lastApplied) {
		patched = decoderOf(a.kind, current) // Only the annotation changes.
	}
	return patched, err
}

// changesNothing allows for the map that is empty only since the last-applied annotation is left out.
func changesNothing(patch []byte) bool {
	return string(patch) == "{}" || string(patch) == `{"metadata":{"annotations":{}}}`
}

// withoutLastApplied copies a manifest as far as needed to remove that annotation. Like kubectl, it leaves an empty map
// of annotations where there was none.
func withoutLastApplied(doc manifest.Map) manifest.Map {
	copied, metadata, annotations := maps.Clone(doc), manifest.Map{}, manifest.Map{}
	maps.Copy(metadata, manifest.Child(doc, "metadata"))
	if given := metadata["annotations"]; given != nil && manifest.Child(metadata, "annotations") == nil {
		return doc // The decoder will say what is wrong.
	}
	maps.Copy(annotations, manifest.Child(metadata, "annotations"))
	delete(annotations, lastApplied)
	copied["metadata"], metadata["annotations"] = metadata, annotations
	return copied
}

// withoutNulls copies a value as kubectl sends it to be created.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case manifest.Map:
		copied := make(manifest.Map, len(value))
		for key, child := range value {
			if child != nil {
				copied[key] = withoutNulls(child)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = withoutNulls(item)
		}
		return copied
	}
	return value
}

// applyOnServer gives the object that the server merges.
func (a attempt) applyOnServer(current []byte, out *outcome) (manifest.Map, error) {
	config, err := a.kind.typed(a.doc)
	if out.applied = config; err != nil || current == nil {
		return a.doc, err
	}
	liveDoc, err := parse(current)
	if err != nil {
		return nil, err
	}
	live, err := a.kind.typed(withoutLastApplied(liveDoc), typed.AllowDuplicates)
	if err != nil {
		// The server could not have stored that, so there is nothing to keep of it.
		return a.doc, nil
	}
	applied, err := a.owned()
	if err != nil {
		applied = config
	}
	merged, err := mergeAndPrune(live, applied, config)
	if err != nil {
		return nil, err
	}
	doc, _ := merged.AsValue().Unstructured().(manifest.Map) // It has at least a kind.
	return doc, nil
}

// owned has the fields that are Argo CD's: those of the manifest before, however that was written, since kubectl takes
// over the fields of a client-side apply.
func (a attempt) owned() (*typed.TypedValue, error) {
	_, isBuiltIn := a.kind.codec.(builtIn)
	if isBuiltIn && a.live.applied != nil && len(a.live.unknownPaths) == 0 && a.live.kind.codec == a.kind.codec {
		return a.live.applied, nil
	}
	before := maps.Clone(without(a.live.written.doc, a.live.unknownPaths))
	before["apiVersion"] = a.kind.GroupVersion().String()
	return a.kind.typed(before, typed.AllowDuplicates)
}

// mergeProblems cuts off the values that a failed merge prints in Go's syntax.
func mergeProblems(err error) (problems []Problem) {
	invalid, ok := errors.AsType[typed.ValidationErrors](err)
	if !ok {
		text := err.Error()
		if start, end := strings.Index(text, "map["), strings.LastIndex(text, "]"); start >= 0 && end > start {
			text = text[:start] + "{...}" + text[end+1:]
		}
		return []Problem{{Message: text}}
	}
	for _, each := range invalid[:min(len(invalid), maxProblems)] {
		each.ErrorMessage, _, _ = strings.Cut(each.ErrorMessage, ", got ")
		problems = append(problems, Problem{Path: strings.TrimPrefix(each.Path, "."), Message: each.Error()})
	}
	slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.Message, b.Message) })
	return problems
}
