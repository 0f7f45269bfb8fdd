package manifest

import (
	"errors"

	yaml11 "go.yaml.in/yaml/v2"
)

// document is one YAML document. Charts often repeat a label, and the last one wins, as it does in Helm and
// Argo CD. But where a whole object is repeated, the first would be lost.
type document struct{ value any }

var errNoSeparator = errors.New("one document has the keys kind and metadata twice; put --- between the two objects")

var errNoDash = errors.New("one item of a list has the keys kind and metadata twice; start the second object with -")

func (d *document) UnmarshalYAML(decode func(any) error) error {
	if err := decode(&d.value); err != nil {
		return err
	}
	if fields, _ := d.value.(map[any]any); fields["items"] != nil {
		var list struct{ Items []document }
		if errors.Is(decode(&list), errNoSeparator) {
			return errNoDash
		}
	}
	// Counting skips the other keys, and so costs next to nothing. It also counts a key that is merged in.
	var counts struct{ Kind, Metadata keyCount }
	if decode(&counts) != nil || counts.Kind < 2 || counts.Metadata < 2 {
		return nil
	}
	var written yaml11.MapSlice
	err := decode(&written)
	kinds := 0
	for _, item := range written {
		if item.Key == "kind" {
			kinds++
		}
	}
	if kinds > 1 {
		return errNoSeparator
	}
	return err
}

type keyCount int

func (n *keyCount) UnmarshalYAML(func(any) error) error {
	*n++
	return nil
}
