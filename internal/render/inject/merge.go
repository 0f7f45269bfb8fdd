package inject

import (
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// MergeValues is manifest.Merge for Helm values whose placeholders are still to be filled.
func (in *Injector) MergeValues(base, over manifest.Map) manifest.Map {
	return manifest.Merge(in.Align(base, over))
}

// Align returns copies of two sets of Helm values that merge as they would with their placeholders' values
// written in. It looks up only what decides the merge, so a placeholder that is simply overridden may be missing.
func (in *Injector) Align(base, over manifest.Map) (_, _ manifest.Map) {
	base, over = maps.Clone(base), maps.Clone(over)
	for key := range over {
		if _, both := base[key]; !both {
			continue
		}
		if text, ok := over[key].(string); ok && placeholder.Whole(text) != nil {
			// One that fails is reported when it is filled, unless something overrides it first.
			over[key], _ = in.unfold(text)
		}
		upper, isMap := over[key].(manifest.Map)
		if !isMap {
			continue
		}
		base[key] = in.Unfold("the values that are merged at "+key, base[key])
		if lower, wasMap := base[key].(manifest.Map); wasMap {
			base[key], over[key] = in.Align(lower, upper)
		}
	}
	return base, over
}

// Unfold returns the map, list or null that data is a placeholder for, with a stand-in for each scalar in it.
// Anything else is returned as it is.
func (in *Injector) Unfold(origin string, data any) any {
	text, _ := data.(string)
	if placeholder.Whole(text) == nil {
		return data
	}
	unfolded, err := in.unfold(text)
	if err != nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.report(err, origin)
	}
	return unfolded
}

func (in *Injector) unfold(text string) (any, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	p := placeholder.Whole(text)
	if collection, err := in.isCollection(p); err != nil || !collection {
		return text, err
	}
	v, err := in.evaluate(p, nil)
	if err != nil {
		return text, err
	}
	return in.withStandIns(in.nameOf(p), v), nil
}

func (in *Injector) withStandIns(name string, v value) any {
	switch v.data.(type) {
	case nil:
		return nil
	case []any, manifest.Map:
		return in.mapParts(name, v, func(_ string, part value) any { return in.withStandIns(name, part) })
	}
	return in.standIns.text(name, v)
}

// IsCollection reports whether a placeholder stands for a map, a list or null, which merge in ways of their
// own. Asking does not count as a use, unless the outputs are locked: a locked render asks the same of the lock.
func (in *Injector) IsCollection(p *placeholder.Placeholder) (bool, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.isCollection(p)
}

func (in *Injector) isCollection(p *placeholder.Placeholder) (bool, error) {
	splits := slices.ContainsFunc(p.Filters, func(f placeholder.Filter) bool { return f.Name == "split" })
	if p.Kind == placeholder.Var && !splits || in.inputs.Verbatim {
		return false, nil
	}
	if p.Kind == placeholder.Output {
		s := in.source(p.Path[0])
		used, secrets := s.used, in.secrets
		defer func() { s.used, in.secrets = used, secrets }()
		if in.secrets = maps.Clone(secrets); !in.inputs.Lock {
			s.used = map[string]bool{}
		}
	}
	v, err := in.evaluate(p, nil)
	_, scalar := manifest.ScalarText(v.data)
	return err == nil && !scalar, err
}
