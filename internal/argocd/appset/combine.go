package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"dario.cat/mergo"

	"github.com/bowline/bowline/internal/manifest"
)

func (s Set) matrix(spec generatorSpec, in Inputs) ([]Parameters, error) {
	if len(spec.Generators) != 2 {
		return nil, errors.New("a matrix generator takes exactly two generators")
	}
	firsts, _, err := s.generate(spec.Generators[0], in, spec.outer)
	if err != nil {
		return nil, err
	}
	var sets []Parameters
	for _, first := range firsts {
		generator, err := s.fillGenerator(spec.Generators[1], first)
		if err != nil {
			return nil, err
		}
		// The controller reads the selector before it fills the generator in.
		generator["selector"] = spec.Generators[1]["selector"]
		seconds, _, err := s.generate(generator, in, manifest.Merge(first, spec.outer))
		if err != nil {
			return nil, err
		}
		if len(sets)+len(seconds) > MaxParameterSets {
			return nil, fmt.Errorf("a matrix gives more than the limit of %d parameter sets", MaxParameterSets)
		}
		for _, second := range seconds {
			if err := s.combine(first, second); err != nil {
				return nil, err
			}
		}
		sets = append(sets, seconds...)
	}
	return sets, nil
}

// fillGenerator fills the second generator of a matrix from a set of the first, apart from its values, which the
// generator itself fills.
func (s Set) fillGenerator(generator manifest.Map, first Parameters) (manifest.Map, error) {
	filled := manifest.Map{}
	for kind := range generator {
		spec := manifest.Merge(manifest.Child(generator, kind), nil)
		values, nested := spec["values"], manifest.Items(spec, "generators")
		delete(spec, "values")
		delete(spec, "generators")
		spec, err := s.fillMap(spec, first)
		if err != nil {
			return nil, err
		}
		for i := range nested {
			if nested[i], err = s.fillGenerator(nested[i], first); err != nil {
				return nil, err
			}
		}
		spec["values"], spec["generators"], filled[kind] = values, nested, spec
	}
	return filled, nil
}

// combine adds the first generator's set to the second's.
func (s Set) combine(first, second Parameters) error {
	if s.Spec.GoTemplate {
		return mergo.Merge(&second, deepCopy(first), mergo.WithOverride)
	}
	for key, value := range first {
		if other, clash := second[key]; clash && fmt.Sprint(other) != fmt.Sprint(value) {
			return fmt.Errorf("both generators of the matrix give %s, with different values; "+
				"rename one, or set goTemplate: true", key)
		}
		second[key] = value
	}
	return nil
}

// deepCopy keeps sets from sharing the maps that a merge writes into. Templates can tell the two types apart.
func deepCopy(set Parameters) Parameters {
	copied := manifest.Merge(set, nil)
	for key, value := range set {
		switch value := value.(type) {
		case Parameters:
			copied[key] = deepCopy(value)
		case map[string]string:
			copied[key] = maps.Clone(value)
		}
	}
	return copied
}

func (s Set) merge(spec generatorSpec, in Inputs) ([]Parameters, error) {
	if len(spec.Generators) < 2 || len(spec.MergeKeys) == 0 {
		return nil, errors.New("a merge generator takes mergeKeys, and two generators or more")
	}
	var merged []Parameters
	var base map[string]Parameters
	for i, generator := range spec.Generators {
		sets, _, err := s.generate(generator, in, spec.outer)
		if err != nil {
			return nil, err
		}
		keyed, err := byKeys(sets, spec.MergeKeys)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			merged, base = sets, keyed
			continue
		}
		for key, over := range keyed {
			switch set, known := base[key]; {
			case !known:
			case !s.Spec.GoTemplate:
				maps.Copy(set, over)
			default:
				if err := mergo.Merge(&set, over, mergo.WithOverride); err != nil {
					return nil, err
				}
			}
		}
	}
	return merged, nil
}

func byKeys(sets []Parameters, mergeKeys []string) (map[string]Parameters, error) {
	keyed := map[string]Parameters{}
	for _, set := range sets {
		values := Parameters{}
		for _, name := range mergeKeys {
			values[name] = set[name]
		}
		key, err := json.Marshal(values)
		if err != nil {
			return nil, err
		}
		if keyed[string(key)] != nil {
			return nil, fmt.Errorf("a generator in a merge gives %s twice; "+
				"choose mergeKeys that tell its sets apart", key)
		}
		keyed[string(key)] = set
	}
	return keyed, nil
}
