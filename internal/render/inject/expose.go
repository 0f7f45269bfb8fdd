package inject

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/support/suggest"
)

// SourceNames lists the sources of bowline.yaml.
func (in *Injector) SourceNames() []string { return slices.Sorted(maps.Keys(in.inputs.Sources)) }

// TemplateOutputs is a source as text templates see it: without its sensitive outputs, and with each
// string that later stages could take for more than text replaced by its own placeholder.
func (in *Injector) TemplateOutputs(name string) (manifest.Map, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.source(name)
	if s.err != nil {
		s.whole = true
		return nil, s.err
	}
	visible := manifest.Map{}
	for key, output := range s.set.Outputs {
		if output.Sensitive {
			continue
		}
		data, err := manifest.ParseJSON(output.Value)
		if err != nil {
			return nil, err
		}
		p := placeholder.Placeholder{Kind: placeholder.Output, Path: []string{name, key}}
		if !s.whole {
			in.exposed = append(in.exposed, newUse(&p, value{data: data}))
		}
		visible[key] = defuse(data, p)
	}
	s.whole = true
	return visible, nil
}

// Hint says why templates do not see an output of a source that they were shown.
func (in *Injector) Hint(source, output string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.sources[source]
	if s == nil || s.set == nil {
		return ""
	}
	if s.set.Outputs[output].Sensitive {
		return fmt.Sprintf("; it is sensitive, so templates do not see it: write <tf:%s.%s> in the values", source, output)
	}
	return suggest.Hint(output, slices.Collect(maps.Keys(s.set.Outputs)))
}

// TemplateVars is TemplateOutputs for the vars. A default that cannot be worked out is left out.
func (in *Injector) TemplateVars() manifest.Map {
	in.mu.Lock()
	defer in.mu.Unlock()
	visible := manifest.Map{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(in.inputs.Vars)), maps.Keys(in.inputs.Defaults)) {
		if v, err := in.variable(name, nil); err == nil {
			visible[name] = defuse(v.data, placeholder.Placeholder{Kind: placeholder.Var, Path: []string{name}})
		}
	}
	return visible
}

// ForTemplates fills the vars in data that text templates may see, and leaves every other
// placeholder for the values that it ends up in.
func (in *Injector) ForTemplates(data any) any {
	switch data := data.(type) {
	case manifest.Map:
		filled := make(manifest.Map, len(data))
		for key, child := range data {
			filled[key] = in.ForTemplates(child)
		}
		return filled
	case []any:
		filled := make([]any, len(data))
		for i, item := range data {
			filled[i] = in.ForTemplates(item)
		}
		return filled
	case string:
		return in.fillSafeVars(data)
	}
	return data
}

func (in *Injector) fillSafeVars(written string) any {
	in.mu.Lock()
	defer in.mu.Unlock()
	parts, _ := placeholder.Parse(written)
	var out strings.Builder
	// The sketch is the text that was written, to tell what the vars added to it.
	var sketch strings.Builder
	for _, part := range parts {
		if p := part.Placeholder; p != nil && p.Kind == placeholder.Var {
			v, err := in.evaluate(p, nil)
			if err != nil {
				in.report(err, "helmfile.stateValues")
			}
			if n, ok := v.data.(json.Number); ok && len(parts) == 1 {
				return templateNumber(n)
			}
			if flag, ok := v.data.(bool); ok && len(parts) == 1 {
				return flag
			}
			text, _ := scalarText(v.data)
			out.WriteString(text)
			sketch.WriteByte(' ')
			continue
		}
		out.WriteString(part.Source)
		sketch.WriteString(part.Source)
	}
	if parts == nil || hazards(out.String()) != hazards(sketch.String()) {
		return written
	}
	return out.String()
}

// hazards counts what YAML, a template, vals or this package would act on.
func hazards(text string) (count int) {
	for _, hazard := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029", "{{", "ref+", "<tf:", "<var:"} {
		count += strings.Count(text, hazard)
	}
	return count
}

func defuse(data any, p placeholder.Placeholder) any {
	return showLeaves("", data, p, func(_ string, leaf any, own string) any {
		if n, ok := leaf.(json.Number); ok {
			return templateNumber(n)
		}
		if text, ok := leaf.(string); ok && hazards(text) > 0 {
			return own
		}
		return leaf
	})
}

// showLeaves replaces each scalar in p's value by what show makes of its key, itself and its own
// placeholder. A map with a key that templates may not see, or no placeholder can name, stays a placeholder.
func showLeaves(key string, data any, p placeholder.Placeholder, show func(key string, leaf any, own string) any) any {
	switch data := data.(type) {
	case []any:
		for i, item := range data {
			data[i] = showLeaves("", item, p.Below(strconv.Itoa(i)), show)
		}
		return data
	case manifest.Map:
		for key, child := range data {
			if hazards(key) > 0 || strings.Contains(key, `"`) && strings.Contains(key, "'") {
				return p.String()
			}
			data[key] = showLeaves(key, child, p.Below(key), show)
		}
		return data
	}
	return show(key, data, p.String())
}
