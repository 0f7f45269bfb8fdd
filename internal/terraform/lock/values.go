package lock

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/manifest"
)

// Values holds outputs by name, each as the text that outputs.Canonical gives. In the file they are YAML,
// with every number spelled as the state spells it.
type Values map[string]string

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	// Text goes without quotes only if every version of YAML reads it as that text.
	plainText = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
	keyword   = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// MarshalYAML writes names with the same care as values: left to itself, the library spells some text in ways
// that it cannot read back.
func (e Entry) MarshalYAML() (any, error) {
	values := manifest.Map{}
	for name, text := range e.Outputs {
		var err error
		if values[name], err = manifest.ParseJSON([]byte(text)); err != nil {
			return nil, fmt.Errorf("the output %q is not JSON", name)
		}
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	add := func(key string, data any, isSet bool) {
		if isSet {
			node.Content = append(node.Content, nodeOf(key), nodeOf(data))
		}
	}
	add("source", e.Source, e.Source != "")
	add("module", e.Module, e.Module != "")
	add("backendConfig", e.BackendConfig, len(e.BackendConfig) > 0)
	for _, choice := range e.choices() {
		add(choice[0], choice[1], true)
	}
	add("serial", e.Serial, e.Serial != 0)
	add("all", true, e.All)
	add("ignoreCase", true, e.IgnoreCase)
	add("outputs", values, len(values) > 0)
	add("missing", e.Missing, len(e.Missing) > 0)
	add("sensitive", e.Sensitive, len(e.Sensitive) > 0)
	return node, nil
}

func nodeOf(data any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch data := data.(type) {
	case manifest.Map:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(data)) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(data[key]))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range data {
			node.Content = append(node.Content, nodeOf(item))
		}
	case []string:
		node.Kind = yaml.SequenceNode
		for _, item := range data {
			node.Content = append(node.Content, nodeOf(item))
		}
	case string:
		if node.Value = data; !plainText.MatchString(data) || keyword.MatchString(data) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(data)
	}
	return node
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (v *Values) UnmarshalYAML(node *yaml.Node) error {
	data, err := dataOf(node)
	if err != nil {
		return err
	}
	fields, ok := data.(manifest.Map)
	if !ok {
		return fmt.Errorf("line %d: outputs must be a map of names and values", node.Line)
	}
	*v = Values{}
	for name, value := range fields {
		text, err := manifest.EncodeJSON(value)
		if err != nil {
			return err
		}
		(*v)[name] = string(text)
	}
	return nil
}

func dataOf(node *yaml.Node) (_ any, err error) {
	switch node.Kind {
	case yaml.MappingNode:
		fields := manifest.Map{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if _, twice := fields[key.Value]; twice || key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" {
				return nil, fmt.Errorf("line %d: a key is repeated, or is not text", key.Line)
			}
			if fields[key.Value], err = dataOf(pair[1]); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			if items[i], err = dataOf(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case yaml.ScalarNode:
		return scalarOf(node)
	}
	return nil, fmt.Errorf("line %d: an alias stands where a value should", node.Line)
}

func scalarOf(node *yaml.Node) (any, error) {
	switch tag, text := node.ShortTag(), node.Value; {
	// The library takes a number that no float64 holds for text.
	case node.Style == 0 && jsonNumber.MatchString(text):
		return json.Number(text), nil
	case tag == "!!str", tag == "!!timestamp":
		return text, nil
	case text == "true", text == "false":
		return text == "true", nil
	case text == "null":
		return nil, nil
	}
	return nil, fmt.Errorf("line %d: a value is absent, or is not text, a decimal number, true, false or null",
		node.Line)
}
