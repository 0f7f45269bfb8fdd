package inject

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// value is what a placeholder stands for.
type value struct {
	data      any
	sensitive bool
	// loose text, such as a var, becomes a number or bool where Kubernetes wants one.
	loose bool
	raw   bool
}

// missingError is the one failure that the default filter covers.
type missingError struct{ error }

type source struct {
	ref outputs.Ref
	set *outputs.Set
	err error
	// asked is set once the host has been; whole, once templates have seen every output.
	asked, whole bool
	used         map[string]bool
}

// evaluate looks a placeholder up and applies its filters. Within names the defaults being expanded.
func (in *Injector) evaluate(p *placeholder.Placeholder, within []string) (value, error) {
	var v value
	var err error
	if p.Kind == placeholder.Var {
		v, err = in.variable(p.Path[0], within)
	} else {
		v, err = in.output(p)
	}
	fallback := slices.IndexFunc(p.Filters, func(f placeholder.Filter) bool { return f.Name == "default" })
	filters := p.Filters
	if _, missing := errors.AsType[missingError](err); fallback >= 0 && (missing || err == nil && v.data == nil) {
		v, err, filters = defaultValue(filters[fallback]), nil, filters[fallback:]
	}
	if err != nil {
		return v, err
	}
	for _, filter := range filters {
		if v, err = apply(filter, v); err != nil {
			return v, fmt.Errorf("%s: %w", p, err)
		}
	}
	return v, nil
}

func (in *Injector) variable(name string, within []string) (value, error) {
	in.usedVars[name] = true
	if text, ok := in.inputs.Vars[name]; ok {
		return value{data: text, loose: true}, nil
	}
	text, ok := in.inputs.Defaults[name]
	if !ok {
		known := slices.AppendSeq(slices.Collect(maps.Keys(in.inputs.Vars)), maps.Keys(in.inputs.Defaults))
		return value{}, missingError{fmt.Errorf("<var:%s> has no value%s; pass it in the vars parameter or with --var, or give it a default under vars in bowline.yaml", name, suggest.Hint(name, known))}
	}
	if slices.Contains(within, name) {
		return value{}, fmt.Errorf("the default of <var:%s> is made from itself; break the circle under vars in bowline.yaml", name)
	}
	text, err := in.expandVars(text, append(slices.Clip(within), name))
	return value{data: text, loose: true}, err
}

// maxVarSize stops defaults that each use the next one several times from growing without end.
const maxVarSize = 64 << 10

// expandVars fills in a setting that is needed before any source can be read.
func (in *Injector) expandVars(text string, within []string) (string, error) {
	parts, err := placeholder.Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, part := range parts {
		if p := part.Placeholder; p != nil {
			if p.Kind != placeholder.Var {
				return "", fmt.Errorf("%s cannot be used under vars or sources; use it where the value is needed", p)
			}
			v, err := in.evaluate(p, within)
			if err != nil {
				return "", err
			}
			part.Text, _ = scalarText(v.data)
		}
		if out.WriteString(part.Text); out.Len() > maxVarSize {
			return "", fmt.Errorf("a var's default or a source's setting is longer than the limit of %d KiB", maxVarSize>>10)
		}
	}
	return out.String(), nil
}

func (in *Injector) source(name string) *source {
	if s, ok := in.sources[name]; ok {
		return s
	}
	s := &source{ref: in.inputs.Sources[name], used: map[string]bool{}}
	in.sources[name] = s
	s.ref.Name = name
	s.ref.BackendConfig = slices.Clone(s.ref.BackendConfig)
	fields := []*string{&s.ref.From, &s.ref.Workspace, &s.ref.Namespace, &s.ref.File, &s.ref.Module}
	for i := range s.ref.BackendConfig {
		fields = append(fields, &s.ref.BackendConfig[i])
	}
	for _, field := range fields {
		written := *field
		if *field, s.err = in.expandVars(written, nil); s.err != nil {
			return s
		}
		// An empty workspace would mean the default one, which is often production's.
		if written != "" && *field == "" {
			s.err = fmt.Errorf("%s is empty in the source %q; give the var a value", written, name)
			return s
		}
	}
	s.asked = true
	s.set, s.err = in.host.Outputs(in.ctx, s.ref)
	// The host knows only the operator's sources, so it cannot suggest one of bowline.yaml's.
	if _, declared := in.inputs.Sources[name]; s.err != nil && !declared {
		s.err = fmt.Errorf("%w%s", s.err, suggest.Near(name, in.SourceNames()))
	}
	return s
}

func (in *Injector) output(p *placeholder.Placeholder) (value, error) {
	s := in.source(p.Path[0])
	name := p.Path[1]
	if s.err != nil {
		s.used[name] = true
		return value{}, s.err
	}
	if _, exact := s.set.Outputs[name]; !exact && s.set.FoldCase {
		for _, known := range slices.Sorted(maps.Keys(s.set.Outputs)) {
			if strings.EqualFold(known, name) {
				name = known
			}
		}
	}
	s.used[name] = true
	output, found := s.set.Outputs[name]
	hint := func() string { return suggest.Hint(name, slices.Collect(maps.Keys(s.set.Outputs))) }
	switch {
	case !found && !allowed(s.set, name):
		return value{}, fmt.Errorf("%s: this Application may not read the output %q%s; the operator can add it to the source's allow.outputs", p, name, hint())
	case !found:
		return value{}, missingError{fmt.Errorf("%s: the source %q has no output %q%s", p, s.ref.Name, name, hint())}
	case output.Sensitive && output.Value == nil:
		return value{}, fmt.Errorf("%s is sensitive; to trust this repository with it, set allowSensitive: true on the source", p)
	}
	data, err := manifest.ParseJSON(output.Value)
	if err != nil {
		return value{}, fmt.Errorf("%s: the output's value is not JSON", p)
	}
	data, err = descend(data, p, output.Sensitive)
	return value{data: data, sensitive: output.Sensitive}, err
}

func allowed(set *outputs.Set, name string) bool {
	return set.Allowed == nil || config.Matches(set.Allowed, name) || set.FoldCase && config.MatchesAnyCase(set.Allowed, name)
}

func descend(data any, p *placeholder.Placeholder, sensitive bool) (any, error) {
	for depth := 2; depth < len(p.Path); depth++ {
		key, parent := p.Path[depth], strings.Join(p.Path[1:depth], ".")
		switch container := data.(type) {
		case manifest.Map:
			var found bool
			if data, found = container[key]; !found {
				hint := ""
				if !sensitive {
					hint = suggest.Hint(key, slices.Collect(maps.Keys(container)))
				}
				return nil, missingError{fmt.Errorf("%s: %s has no key %q%s", p, parent, key, hint)}
			}
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 {
				return nil, fmt.Errorf("%s: %s is a list; pick an item by its index, as in [0]", p, parent)
			}
			if index >= len(container) {
				return nil, missingError{fmt.Errorf("%s: %s has no item %d; it has %d, counted from 0", p, parent, index, len(container))}
			}
			data = container[index]
		case nil:
			return nil, missingError{fmt.Errorf("%s: %s is null", p, parent)}
		default:
			return nil, fmt.Errorf("%s: %s is %s, which has no %q inside it", p, parent, typeName(data), key)
		}
	}
	return data, nil
}
