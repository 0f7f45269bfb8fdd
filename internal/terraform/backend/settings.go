package backend

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Settings are the arguments of a backend block. They are never changed in place.
type Settings map[string]Value

// Value is a scalar, as it was written, or a list of them, or a nested block.
type Value struct {
	Text  string   `json:"text,omitempty"`
	List  []string `json:"list,omitempty"`
	Block Settings `json:"block,omitzero"`
}

// UnmarshalYAML takes a setting that is null for an absent one, as Terraform does. A blank one is empty text.
func (s *Settings) UnmarshalYAML(node *yaml.Node) error {
	var written map[string]yaml.Node
	if err := cmp.Or(node.Decode(&written), node.Decode((*map[string]Value)(s))); err != nil {
		return err
	}
	maps.DeleteFunc(*s, func(name string, _ Value) bool {
		value := written[name]
		return value.ShortTag() == "!!null" && value.Value != ""
	})
	return nil
}

// UnmarshalYAML keeps a scalar's text, so that an account number keeps its leading zeros.
func (v *Value) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.MappingNode:
		return node.Decode(&v.Block)
	case yaml.SequenceNode:
		return node.Decode(&v.List)
	}
	return node.Decode(&v.Text)
}

func (s Settings) value(name string) Value {
	if outer, inner, nested := strings.Cut(name, "."); nested {
		return s[outer].Block.value(inner)
	}
	return s[name]
}

// Text returns a setting or, if it is not set, the first of the environment variables that is.
func (s Settings) Text(name string, variables ...string) string {
	text := s.value(name).Text
	for _, variable := range variables {
		if text == "" {
			text = os.Getenv(variable)
		}
	}
	return text
}

// Bool is Text for a switch. Anything but a true value is false.
func (s Settings) Bool(name string, variables ...string) bool {
	text := s.Text(name, variables...)
	on, _ := strconv.ParseBool(text)
	return on || strings.EqualFold(text, "yes") || strings.EqualFold(text, "on")
}

// List returns a list, taking a single value as a list of one.
func (s Settings) List(name string) []string {
	v := s.value(name)
	if v.Text != "" {
		return []string{v.Text}
	}
	return v.List
}

// Map returns a block of scalars, such as tags or headers.
func (s Settings) Map(name string) map[string]string {
	texts := map[string]string{}
	for key, v := range s.value(name).Block {
		texts[key] = v.Text
	}
	return texts
}

// Names lists every setting in order, the nested ones with dots.
func (s Settings) Names() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name].Block == nil {
			names = append(names, name)
		}
		for _, inner := range s[name].Block.Names() {
			names = append(names, name+"."+inner)
		}
	}
	return names
}

// With returns a copy in which one setting is text.
func (s Settings) With(name, text string) Settings { return s.WithValue(name, Value{Text: text}) }

// WithValue returns a copy in which one setting is replaced.
func (s Settings) WithValue(name string, v Value) Settings {
	changed := Settings{}
	maps.Copy(changed, s)
	if outer, inner, nested := strings.Cut(name, "."); nested {
		name, v = outer, Value{Block: s[outer].Block.WithValue(inner, v)}
	}
	changed[name] = v
	return changed
}

// Rewrite returns a copy with every scalar passed through change.
func (s Settings) Rewrite(change func(string) string) Settings {
	if s == nil {
		return nil
	}
	changed := Settings{}
	for name, v := range s {
		changed[name] = v.rewrite(change)
	}
	return changed
}

func (v Value) rewrite(change func(string) string) Value {
	changed := Value{Text: change(v.Text), Block: v.Block.Rewrite(change)}
	for _, item := range v.List {
		changed.List = append(changed.List, change(item))
	}
	return changed
}

// Format prints the names alone, so that settings that reach a log by mistake give nothing away.
func (s Settings) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, s.Names()) }

// CustomerKey decodes the AES-256 key with which a cloud's storage encrypts a state.
func CustomerKey(name, text string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) != 32 {
		return nil, fmt.Errorf("%s must be 32 bytes in base64", name)
	}
	return key, nil
}
