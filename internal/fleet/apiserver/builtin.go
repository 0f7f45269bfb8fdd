package apiserver

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/applyconfigurations"
	aggregator "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/manifest"
)

// extensionScheme has the kinds of the two servers that run inside kube-apiserver beside the main one.
var extensionScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	extensions.Install(scheme)
	aggregator.Install(scheme)
	return scheme
})

var builtInTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(legacyscheme.Scheme)
})

var expected sync.Once

// ExpectServerSideApply starts to read the schemas that it needs. That takes a tenth of a second on one core, which
// would otherwise come after all the renders.
func ExpectServerSideApply() { expected.Do(func() { go builtInTypes() }) }

// builtIn is the codec of a kind that has a Go type.
type builtIn struct {
	gvk    schema.GroupVersionKind
	scheme *runtime.Scheme
	goType reflect.Type
}

// builtInKind has no schema for a version that is too new for the library, or so old that its rules are gone.
func builtInKind(gvk schema.GroupVersionKind, minor uint) kind {
	scheme := legacyscheme.Scheme
	if !scheme.Recognizes(gvk) {
		scheme = extensionScheme()
	}
	api, strategy := gvk.GroupVersion().String()+"/"+gvk.Kind, strategies()[gvk.GroupKind()]
	isGone := minor < libraryMinor && slices.Contains(servedByDefault(minor), api) &&
		!slices.Contains(servedByDefault(libraryMinor), api)
	object, err := scheme.New(gvk)
	if err != nil || strategy == nil || isGone || gvk.Version == runtime.APIVersionInternal {
		return unknownKind(gvk, false)
	}
	return kind{codec: builtIn{gvk, scheme, reflect.TypeOf(object).Elem()}, strategy: strategy}
}

func (b builtIn) new() runtime.Object { return reflect.New(b.goType).Interface().(runtime.Object) }

// existsAt reports whether a minor version of Kubernetes has this version of the kind, switched on or not.
func (b builtIn) existsAt(minor uint) bool {
	lifecycle, ok := b.new().(interface{ APILifecycleRemoved() (major, minor int) })
	if !ok {
		return true
	}
	_, removed := lifecycle.APILifecycleRemoved()
	return int(minor) < removed
}

func (b builtIn) decode(data []byte) (runtime.Object, []string, error) {
	object := b.new()
	unknown, err := strictjson.UnmarshalStrict(data, object, strictjson.DisallowUnknownFields)
	if err != nil {
		return nil, nil, err
	}
	var dropped []string
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			dropped = append(dropped, field.FieldPath())
		}
	}
	object, err = b.internal(object)
	return object, dropped, err
}

func (b builtIn) convert(doc manifest.Map) (runtime.Object, []string, error) {
	if b.untyped("") {
		return b.decode(encode(doc))
	}
	object := b.new()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(doc, object); err != nil {
		return nil, nil, err
	}
	object, err := b.internal(object)
	return object, nil, err
}

func (b builtIn) internal(versioned runtime.Object) (runtime.Object, error) {
	b.scheme.Default(versioned)
	internal := schema.GroupVersion{Group: b.gvk.Group, Version: runtime.APIVersionInternal}
	return b.scheme.UnsafeConvertToVersion(versioned, internal)
}

// message is what the Go type of every built-in kind is.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// encode sets defaults again, as the server does whenever it reads from its storage.
func (b builtIn) encode(object runtime.Object) (stored encoded, _ error) {
	versioned, err := b.scheme.UnsafeConvertToVersion(object, b.gvk.GroupVersion())
	if err != nil {
		return stored, err
	}
	b.scheme.Default(versioned)
	if stored.protobuf, err = versioned.(message).Marshal(); err == nil {
		stored.json, err = json.Marshal(versioned)
	}
	return stored, err
}

func (b builtIn) load(stored encoded) runtime.Object {
	versioned := b.new()
	_ = versioned.(message).Unmarshal(stored.protobuf) // The same type wrote it.
	object, _ := b.internal(versioned)
	return object
}

func (b builtIn) read(stored *Stored) (current encoded) {
	from, ok := stored.kind.codec.(builtIn)
	switch {
	case ok && from.gvk == b.gvk:
		current = stored.encoded
	case ok && from.gvk.GroupKind() == b.gvk.GroupKind():
		current, _ = b.encode(from.load(stored.encoded))
	}
	return current
}

func (b builtIn) patch(original, modified, current []byte) (decoder, error) {
	lookup := strategicpatch.PatchMetaFromStruct{T: b.goType}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, lookup, true)
	if err != nil || changesNothing(patch) {
		return nil, err
	}
	live, _ := parse(current) // The codec wrote one, and the library the other.
	changes, _ := parse(patch)
	doc, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(live, changes, lookup)
	if err != nil {
		return nil, err
	}
	return func() (runtime.Object, []string, error) {
		object := b.new()
		converter := runtime.DefaultUnstructuredConverter
		if b.untyped("") || converter.FromUnstructuredWithValidation(doc, object, true) != nil {
			// The decoder names the fields.
			return b.decode(encode(doc))
		}
		object, err := b.internal(object)
		return object, nil, err
	}, nil
}

func (b builtIn) typed(doc manifest.Map, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if b.untyped("") {
		return typed.DeducedParseableType.FromUnstructured(doc, options...)
	}
	return builtInTypes().ObjectToTyped(&unstructured.Unstructured{Object: doc}, options...)
}

// untyped holds for the kinds that client-go has no schema of. Their specs have no list that merges.
func (b builtIn) untyped(string) bool { return b.scheme != legacyscheme.Scheme }

func (b builtIn) fields(path []string) []string {
	at := b.goType
	for _, step := range path {
		if at.Kind() == reflect.Slice || at.Kind() == reflect.Map {
			at = at.Elem()
		} else if at = jsonFields(at)[step]; at == nil {
			return nil
		}
		if at.Kind() == reflect.Pointer {
			at = at.Elem()
		}
	}
	return slices.Sorted(maps.Keys(jsonFields(at)))
}

// jsonFields gives the types of a struct's fields by their names in JSON.
func jsonFields(of reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if of.Kind() != reflect.Struct {
		return nil
	}
	for field := range of.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(fields, jsonFields(field.Type))
		}
	}
	return fields
}
