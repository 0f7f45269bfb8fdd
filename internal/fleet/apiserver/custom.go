package apiserver

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/manifest"
)

// custom is the codec of a kind that has a structural schema.
type custom struct {
	gvk        schema.GroupVersionKind
	structural *structuralschema.Structural
	// hasWebhook says that a program in the cluster converts between the kind's versions.
	hasWebhook bool
	mergeType  func() (typed.ParseableType, error)
}

func newCustom(gvk schema.GroupVersionKind, structural *structuralschema.Structural, hasWebhook bool) custom {
	return custom{gvk, structural, hasWebhook, sync.OnceValues(func() (typed.ParseableType, error) {
		return mergeType(structural)
	})}
}

// mergeType gives the root and each embedded resource the fields that every object has, as the server does.
func mergeType(structural *structuralschema.Structural) (typed.ParseableType, error) {
	root := structural.DeepCopy()
	root.XEmbeddedResource = true
	text := structuralschema.Structural{Generic: structuralschema.Generic{Type: "string"}}
	metadata := structuralschema.Structural{Generic: structuralschema.Generic{Type: "object"},
		Extensions: structuralschema.Extensions{XPreserveUnknownFields: true}}
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		if s.XEmbeddedResource {
			fields := map[string]structuralschema.Structural{}
			maps.Copy(fields, s.Properties)
			fields["apiVersion"], fields["kind"], fields["metadata"] = text, text, metadata
			s.Properties = fields
		}
		return s.XEmbeddedResource
	}}
	visitor.Visit(root)
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{"root": root.ToKubeOpenAPI()}, false)
	if err != nil {
		return typed.ParseableType{}, err
	}
	return (&typed.Parser{Schema: mergeschema.Schema{Types: converted.Types}}).Type("root"), nil
}

func (c custom) decode(data []byte) (runtime.Object, []string, error) {
	doc, err := parse(data)
	if err != nil {
		return nil, nil, err
	}
	return c.coerce(doc, false)
}

// convert keeps nulls, since the server validates the result of a server-side apply before it prunes them.
func (c custom) convert(doc manifest.Map) (runtime.Object, []string, error) {
	return c.coerce(runtime.DeepCopyJSON(doc), true)
}

// coerce takes the steps of the server's own coercer, which is private. It changes the document.
func (c custom) coerce(doc manifest.Map, keepsNulls bool) (runtime.Object, []string, error) {
	metadata, hasMetadata, dropped, err := objectmeta.GetObjectMetaWithOptions(doc,
		objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, nil, err
	}
	pruned := pruning.PruneWithOptions(doc, c.structural, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if !keepsNulls {
		defaulting.PruneNonNullableNullsWithoutDefaults(doc, c.structural)
	}
	invalid, embedded := objectmeta.CoerceWithOptions(nil, doc, c.structural, false,
		objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil {
		return nil, nil, withoutValue(invalid)
	}
	if hasMetadata {
		err = objectmeta.SetObjectMeta(doc, metadata)
	}
	defaulting.Default(doc, c.structural)
	return &unstructured.Unstructured{Object: doc}, slices.Concat(dropped, pruned, embedded), err
}

func (c custom) encode(object runtime.Object) (encoded, error) {
	data, err := json.Marshal(object.(*unstructured.Unstructured).Object)
	return encoded{json: data}, err
}

func (c custom) load(stored encoded) runtime.Object {
	object, _, _ := c.decode(stored.json) // The same codec wrote it.
	return object
}

// read prunes and defaults by today's schema, which may be newer than the stored object.
func (c custom) read(stored *Stored) (current encoded) {
	from, ok := stored.kind.codec.(custom)
	if !ok || from.gvk.GroupKind() != c.gvk.GroupKind() || c.hasWebhook && from.gvk != c.gvk {
		return current
	}
	if from.structural == c.structural {
		return stored.encoded
	}
	if object, _, err := c.decode(stored.json); err == nil {
		object.GetObjectKind().SetGroupVersionKind(c.gvk)
		current, _ = c.encode(object)
	}
	return current
}

func (c custom) patch(original, modified, current []byte) (decoder, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil || changesNothing(patch) {
		return nil, err
	}
	patched, err := jsonpatch.MergePatch(current, patch)
	if err != nil {
		return nil, err
	}
	return decoderOf(c, patched), nil
}

func (c custom) typed(doc manifest.Map, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	root, err := c.mergeType()
	if err != nil {
		root = typed.DeducedParseableType // So does the server.
	}
	return root.FromUnstructured(doc, options...)
}

func (c custom) untyped(path string) bool { return strings.HasPrefix(path, "metadata.") }

func (c custom) fields(path []string) []string {
	at := c.structural
	for _, step := range path {
		switch field, ok := at.Properties[step]; {
		case ok:
			at = &field
		case at.Items != nil:
			at = at.Items
		case at.AdditionalProperties != nil && at.AdditionalProperties.Structural != nil:
			at = at.AdditionalProperties.Structural
		default:
			return nil
		}
	}
	return slices.Sorted(maps.Keys(at.Properties))
}
