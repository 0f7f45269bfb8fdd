package harness

import (
	"encoding/json"
	"regexp"
	"strconv"
	"testing"

	"sigs.k8s.io/yaml"
)

// Object is a JSON object, such as a Kubernetes resource of any kind.
type Object map[string]any

var documentSeparator = regexp.MustCompile(`(?m)^---\s*$`)

// ParseObjects reads the documents of a YAML text, leaving out empty ones.
func ParseObjects(t testing.TB, text string) []Object {
	t.Helper()
	exactNumbers := func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }
	var objects []Object
	for _, document := range documentSeparator.Split(text, -1) {
		var object Object
		if err := yaml.Unmarshal([]byte(document), &object, exactNumbers); err != nil {
			t.Fatalf("%v, in:\n%s", err, document)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// Kind is the object's kind.
func (o Object) Kind() string { return o.String("kind") }

// Name is the object's metadata.name.
func (o Object) Name() string { return o.String("metadata", "name") }

// Namespace is the object's metadata.namespace.
func (o Object) Namespace() string { return o.String("metadata", "namespace") }

// String returns the value at a path of keys and list indexes: a string as it is, anything else as
// JSON, and "" if there is none.
func (o Object) String(path ...string) string {
	switch value := o.at(path).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		text, _ := json.Marshal(value)
		return string(text)
	}
}

// Object returns the object at path, or nil.
func (o Object) Object(path ...string) Object {
	object, _ := o.at(path).(map[string]any)
	return object
}

// Strings returns the strings in the list at path.
func (o Object) Strings(path ...string) []string { return listOf[string](o.at(path)) }

// Objects returns the objects in the list at path.
func (o Object) Objects(path ...string) []Object {
	var objects []Object
	for _, object := range listOf[map[string]any](o.at(path)) {
		objects = append(objects, object)
	}
	return objects
}

func listOf[T any](value any) []T {
	list, _ := value.([]any)
	var items []T
	for _, item := range list {
		if item, ok := item.(T); ok {
			items = append(items, item)
		}
	}
	return items
}

func (o Object) at(path []string) any {
	var value any = map[string]any(o)
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			value = parent[index]
		default:
			return nil
		}
	}
	return value
}
