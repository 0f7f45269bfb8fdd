package helmfile

import (
	"reflect"

	"github.com/helmfile/helmfile/pkg/environment"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// reveal fills an environment's placeholders as far as templates may see them, and returns its merged
// values, which the templates that are read next are traced against.
func (r *run) reveal(env *environment.Environment) (merged manifest.Map, err error) {
	if env == nil {
		r.visible = nil
		return nil, nil
	}
	if merged, err = env.GetMergedValues(); err == nil && len(placeholdersIn(merged)) > 0 {
		for _, layer := range []*manifest.Map{&env.Defaults, &env.Values, &env.CLIOverrides} {
			*layer = r.revealLayer(*layer, merged)
		}
		merged, err = env.GetMergedValues()
	}
	r.visible = merged
	return merged, err
}

// revealLayer leaves alone what another layer overrides, so that its source is not read.
func (r *run) revealLayer(layer, merged manifest.Map) manifest.Map {
	revealed := make(manifest.Map, len(layer))
	for key, value := range layer {
		winner, merges := merged[key].(manifest.Map)
		if fields, ok := value.(manifest.Map); ok && merges {
			value = r.revealLayer(fields, winner)
		} else if merges || reflect.DeepEqual(value, merged[key]) {
			value = r.revealValue(key, value)
		}
		revealed[key] = value
	}
	return revealed
}

func (r *run) revealValue(key string, value any) any {
	switch value := value.(type) {
	case string:
		if placeholder.In(value) {
			return r.in.Inject.Reveal(key, value)
		}
	case manifest.Map:
		return r.revealLayer(value, value)
	case []any:
		revealed := make([]any, len(value))
		for i, item := range value {
			revealed[i] = r.revealValue(key, item)
		}
		return revealed
	}
	return value
}
