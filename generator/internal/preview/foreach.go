package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// outputsAnswer serves an input without a forge: one parameter set, or one for each element of an output.
func outputsAnswer(ctx context.Context, session Outputs, in *input.Input) (*Answer, error) {
	all, sets := sourceValues{}, map[string]*outputs.Set{}
	for _, source := range in.Outputs {
		ref, _ := refOf(source, nil) // The input has been checked to use no field.
		set, err := session.Outputs(ctx, ref)
		if err != nil {
			return nil, err
		}
		if all[source.Name], err = public(set); err != nil {
			return nil, err
		}
		sets[source.Name] = set
	}
	answer := &Answer{}
	if in.ForEach == "" {
		return answer, encode(answer, []terraform{all.parameters(nil)})
	}
	source, name, _ := strings.Cut(in.ForEach, ".")
	if all[source][name] == nil {
		if sets[source].Outputs[name].Sensitive {
			return nil, fmt.Errorf(
				"forEach: %s is sensitive, and parameters are stored in plain text; use another output", in.ForEach,
			)
		}
		hint := suggest.Hint(name, slices.Collect(maps.Keys(all[source])))
		return nil, fmt.Errorf("forEach: the source %s has no output %s%s", source, name, hint)
	}
	elements, err := elementsOf(all[source][name])
	if err != nil {
		return nil, fmt.Errorf("forEach: %s %w", in.ForEach, err)
	}
	// Each set has its own element only, so that a change to one renders one Application again.
	delete(all[source], name)
	type element struct {
		Key   string          `json:"key"`
		Value json.RawMessage `json:"value"`
		Name  string          `json:"name"`
		terraform
	}
	var list []element
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		list = append(list,
			element{key, elements[key], dnsName(key, "", in.ForEach, key), all.parameters(elements[key])})
	}
	return answer, encode(answer, list)
}

// elementsOf keys a list's scalars by themselves, as toset does, and its other items by their index.
func elementsOf(output json.RawMessage) (values, error) {
	elements := values{}
	if json.Unmarshal(output, &elements) == nil {
		return elements, nil
	}
	var list []json.RawMessage
	if json.Unmarshal(output, &list) != nil {
		return nil, errors.New("is not a list or a map")
	}
	for i, item := range list {
		var key string
		if json.Unmarshal(item, &key) != nil {
			key = strconv.Itoa(i)
		}
		if elements[key] != nil {
			return nil, fmt.Errorf("has %q twice; wrap it in toset or distinct", key)
		}
		elements[key] = item
	}
	return elements, nil
}
