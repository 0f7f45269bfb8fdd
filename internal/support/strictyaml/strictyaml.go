// Package strictyaml decodes configuration, refusing unknown keys with the nearest known name. Its errors give lines
// and keys, never values, since configuration may hold credentials. It does no I/O.
package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Parse returns the one document in data, or nil if it holds nothing but comments.
func Parse(data []byte) (*yaml.Node, error) {
	var found *yaml.Node
	data = textfile.Clean(data)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s%s",
				strings.TrimPrefix(err.Error(), "yaml: "), textfile.SyntaxAdvice(data))
		case doc.Content[0].ShortTag() == "!!null":
		case found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document; join the two into one", doc.Line)
		default:
			found = doc.Content[0]
		}
	}
}

// Unmarshal decodes data into the struct that out points to, by its yaml tags.
func Unmarshal(data []byte, out any) error {
	node, err := Parse(data)
	if err != nil || node == nil {
		return err
	}
	return Decode(node, out)
}

// Decode is Unmarshal for a parsed node.
func Decode(node *yaml.Node, out any) error {
	// Decoding goes first because it refuses the alias bombs that the walk would follow.
	err := node.Decode(out)
	var mismatch *yaml.TypeError
	if err != nil && !errors.As(err, &mismatch) {
		return err
	}
	problems := check(node, reflect.TypeOf(out), "")
	if len(problems) == 0 && mismatch != nil {
		for _, message := range mismatch.Errors {
			problems = append(problems, errors.New(quotedValue.ReplaceAllString(message, "")))
		}
	}
	return errors.Join(problems...)
}

var (
	quotedValue = regexp.MustCompile("(?s) `.*`")
	unmarshaler = reflect.TypeFor[yaml.Unmarshaler]()
	nodeType    = reflect.TypeFor[yaml.Node]()
)

func check(node *yaml.Node, t reflect.Type, path string) []error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nodeType || t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(unmarshaler) ||
		node.ShortTag() == "!!null" {
		return nil
	}
	wrong := func(want string) []error {
		return []error{fmt.Errorf("line %d: %s must be %s", node.Line, cmp.Or(path, "the document"), want)}
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return wrong("a map of keys and values")
		}
		return checkEntries(node, t, path)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return wrong("a list, such as [a, b]")
		}
		var problems []error
		for i, item := range node.Content {
			problems = append(problems, check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))...)
		}
		return problems
	case reflect.Bool:
		if node.Decode(new(bool)) != nil {
			return wrong("true or false")
		}
	case reflect.Int:
		// The library would cut 2.5 down to 2.
		if whole, exact := 0, 0.0; node.Decode(&whole) != nil || node.Decode(&exact) != nil || float64(whole) != exact {
			return wrong("a whole number")
		}
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			return wrong("a single value; put quotes around text that has {, [ or a colon")
		}
	}
	return nil
}

func checkEntries(node *yaml.Node, t reflect.Type, path string) []error {
	var fields map[string]reflect.Type
	if t.Kind() == reflect.Struct {
		fields = fieldsOf(t)
	}
	var problems []error
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		child := strings.TrimPrefix(path+"."+key.Value, ".")
		switch field, known := fields[key.Value]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			problems = append(problems, check(value, reflect.SliceOf(t), path)...)
		case key.ShortTag() == "!!merge":
			problems = append(problems, check(value, t, path)...)
		case t.Kind() == reflect.Map:
			problems = append(problems, check(value, t.Elem(), child)...)
		case known:
			problems = append(problems, check(value, field, child)...)
		default:
			hint := suggest.Hint(key.Value, slices.Collect(maps.Keys(fields)))
			problems = append(problems, fmt.Errorf("line %d: unknown key %q%s", key.Line, child, hint))
		}
	}
	return problems
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline") && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}
