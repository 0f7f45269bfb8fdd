package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"dario.cat/mergo"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
)

// generatorSpec has the fields of the plugin, list and matrix generators together.
type generatorSpec struct {
	Input        struct{ Parameters json.RawMessage }
	Values       map[string]string
	Elements     []Parameters
	ElementsYaml string
	Generators   []manifest.Map
	Template     manifest.Map
}

// generate returns one generator's parameter sets, and its own template.
func (s Set) generate(generator manifest.Map, plugin Plugin) (sets []Parameters, template manifest.Map, err error) {
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(generator)), func(key string) bool { return key == "selector" })
	if len(kinds) != 1 {
		return nil, nil, fmt.Errorf("each of generators must be one generator, and one has %q", kinds)
	}
	kind := kinds[0]
	if !slices.Contains([]string{"plugin", "list", "matrix"}, kind) {
		return nil, nil, fmt.Errorf("the %s generator cannot run here, where there are only plugin, list and matrix; put a list generator in its place, in a copy of the file", kind)
	}
	spec, err := convert[generatorSpec](generator[kind])
	switch {
	case err != nil:
	case kind == "plugin":
		sets, err = s.plugin(spec, plugin)
	case kind == "list":
		sets, err = s.list(spec)
	default:
		sets, err = s.matrix(spec, plugin)
	}
	if err != nil {
		return nil, nil, err
	}
	selector, err := convert[selector](generator["selector"])
	return slices.DeleteFunc(sets, selector.rejects), spec.Template, err
}

func (s Set) plugin(spec generatorSpec, plugin Plugin) ([]Parameters, error) {
	found, err := plugin(s.Metadata.Name, spec.Input.Parameters)
	if err != nil {
		return nil, err
	}
	input, err := convert[Parameters](spec.Input.Parameters)
	if err != nil {
		return nil, err
	}
	var sets []Parameters
	for _, set := range found {
		if set = maps.Clone(set); !s.Spec.GoTemplate {
			set = flatten(set)
		}
		set["generator"] = Parameters{"input": Parameters{"parameters": input}}
		values := Parameters{}
		for key, text := range spec.Values {
			if values[key], err = s.fill(text, set); err != nil {
				return nil, err
			}
		}
		if !s.Spec.GoTemplate {
			maps.Copy(set, flatten(Parameters{"values": values}))
		} else if len(values) > 0 {
			set["values"] = values
		}
		sets = append(sets, set)
	}
	return sets, nil
}

func (s Set) list(spec generatorSpec) ([]Parameters, error) {
	sets := spec.Elements
	for i := 0; i < len(sets) && !s.Spec.GoTemplate; i++ {
		for key, value := range sets[i] {
			if _, isText := value.(string); !isText && key != "values" {
				return nil, fmt.Errorf("%s in a list generator must be a string; put quotes around it, or set goTemplate: true", key)
			}
		}
		sets[i] = flatten(sets[i])
	}
	var more []Parameters
	if err := yaml.Unmarshal([]byte(spec.ElementsYaml), &more); err != nil {
		return nil, fmt.Errorf("elementsYaml: %w", err)
	}
	return append(sets, more...), nil
}

func (s Set) matrix(spec generatorSpec, plugin Plugin) ([]Parameters, error) {
	if len(spec.Generators) != 2 {
		return nil, errors.New("a matrix generator takes exactly two generators")
	}
	firsts, _, err := s.generate(spec.Generators[0], plugin)
	if err != nil {
		return nil, err
	}
	var sets []Parameters
	for _, first := range firsts {
		generator, err := s.fillMap(spec.Generators[1], first)
		if err != nil {
			return nil, err
		}
		seconds, _, err := s.generate(generator, plugin)
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			set, err := s.combine(first, second)
			if err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
	}
	return sets, nil
}

func (s Set) combine(first, second Parameters) (Parameters, error) {
	// A copy, since merging writes into nested maps.
	set, err := convert[Parameters](second)
	if err != nil {
		return nil, err
	}
	if s.Spec.GoTemplate {
		return set, mergo.Merge(&set, first, mergo.WithOverride)
	}
	for key, value := range first {
		if other, clash := set[key]; clash && fmt.Sprint(other) != fmt.Sprint(value) {
			return nil, fmt.Errorf("both generators of the matrix give %s, with different values; rename one, or set goTemplate: true", key)
		}
		set[key] = value
	}
	return set, nil
}

// flatten joins nested keys with dots and makes every value text.
func flatten(set Parameters) Parameters {
	flat := Parameters{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case Parameters:
			for key, item := range value {
				walk(path+"."+key, item)
			}
		case []any:
			for i, item := range value {
				walk(path+"."+strconv.Itoa(i), item)
			}
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	for key, value := range set {
		walk(key, value)
	}
	return flat
}

// selector is a label selector over parameters, whose values need not be valid as labels.
type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key      string
		Operator operator
		Values   []string
	}
}

type operator string

func (o *operator) UnmarshalText(text []byte) error {
	if *o = operator(text); !slices.Contains([]operator{"In", "NotIn", "Exists", "DoesNotExist"}, *o) {
		return fmt.Errorf("a selector's operator must be In, NotIn, Exists or DoesNotExist, not %q", text)
	}
	return nil
}

func (s selector) rejects(set Parameters) bool {
	flat := flatten(set)
	for key, want := range s.MatchLabels {
		if flat[key] != want {
			return true
		}
	}
	for _, e := range s.MatchExpressions {
		value, exists := flat[e.Key].(string)
		in := exists && slices.Contains(e.Values, value)
		if !map[operator]bool{"In": in, "NotIn": !in, "Exists": exists, "DoesNotExist": !exists}[e.Operator] {
			return true
		}
	}
	return false
}
