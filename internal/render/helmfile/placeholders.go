package helmfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/helmfile/helmfile/pkg/state"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// What decides whether a release is rendered is filled before Helmfile decides. It would otherwise
// compare a placeholder's own text, leave the release out, and Argo CD would prune it.

// fillIdentities fills what selectors and needs refer to.
func (r *run) fillIdentities(st *state.HelmState) {
	scope := r.in.Inject.Scope()
	fill := func(text string) string {
		filled := scope.Text("the releases of "+r.in.Rel(r.path(st.FilePath)), text, false)
		r.engine.Filled(text, filled)
		return filled
	}
	fillLabels := func(labels map[string]string) map[string]string {
		filled := map[string]string{}
		for key, value := range labels {
			filled[fill(key)] = fill(value)
		}
		return filled
	}
	st.OverrideNamespace, st.CommonLabels = fill(st.OverrideNamespace), fillLabels(st.CommonLabels)
	for i := range st.Releases {
		release := &st.Releases[i]
		release.Name, release.Namespace = fill(release.Name), fill(release.Namespace)
		release.Labels = fillLabels(release.Labels)
		release.Condition, release.KubeContext = fill(release.Condition), fill(release.KubeContext)
		release.Needs = slices.Clone(release.Needs)
		for j, need := range release.Needs {
			release.Needs[j] = fill(need)
		}
	}
}

// fillConditions decides each condition whose value is a placeholder, or text in helmfile.stateValues.
func (r *run) fillConditions(st *state.HelmState) error {
	for i, release := range st.Releases {
		path := strings.Split(release.Condition, ".")
		ours := slices.ContainsFunc(r.opts.StateValues, func(entry any) bool {
			values, _ := entry.(manifest.Map)
			return manifest.String(values, path...) != ""
		})
		var value any = st.Values()
		filled := false
		for _, key := range path {
			fields, _ := value.(manifest.Map)
			value = fields[key]
			if text, ok := value.(string); ok && !filled && placeholder.In(text) {
				value = r.in.Inject.Scope().Typed("the condition of release "+release.Name, text, nil, nil)
				filled = true
			}
		}
		if !filled && (!ours || value == nil) {
			continue
		}
		st.Releases[i].Condition = fmt.Sprint(value)
		if st.Releases[i].Condition != "true" && st.Releases[i].Condition != "false" {
			return fmt.Errorf("the condition %s of release %s is neither true nor false once its placeholder is filled",
				release.Condition, release.Name)
		}
	}
	return nil
}

// fillState fills the settings of a state file that no release has a copy of.
func (r *run) fillState(st *state.HelmState) error {
	origin := r.in.Rel(r.path(st.FilePath))
	if err := r.checkArguments(st.HelmDefaults.Args); err != nil {
		return err
	}
	for _, field := range []any{&st.HelmDefaults.Args, &st.HelmDefaults.PostRenderer, &st.HelmDefaults.KubeContext,
		&st.OverrideKubeContext, &st.OverrideChart, &st.MissingFileHandler, &st.DefaultHelmBinary, &st.LockFile,
		&st.Helmfiles} {
		r.fillFields(origin, field)
	}
	return nil
}

// checkArguments refuses a var that would be more than a flag's value: Helmfile splits arguments at spaces, and Helm
// splits --set at commas.
func (r *run) checkArguments(args []string) error {
	for i, arg := range args {
		separators := " \t\r\n"
		if strings.Contains(arg, "--set") || i > 0 && strings.HasPrefix(args[i-1], "--set") {
			separators += ","
		}
		parts, _ := placeholder.Parse(arg)
		for _, part := range parts {
			c := r.in.Inject.Compute()
			if text, _ := c.Real("", part.Source).(string); len(parts) > 1 && c.Passed() != "" &&
				strings.ContainsAny(text, separators) {
				return fmt.Errorf("%s has a space or a comma, so it would add to helmDefaults.args; "+
					"pass it in a release's set or values", c.Passed())
			}
		}
	}
	return nil
}

// pathFields name files, in any of Helmfile's types.
var pathFields = strings.Fields("Chart OverrideChart Path File LockFile ValuesPathPrefix CaFile CertFile KeyFile")

// fillFields fills every string below a pointer to one of Helmfile's types. It leaves Helm values, which keep
// their types, and hooks, which may never run.
func (r *run) fillFields(origin string, pointer any) {
	scope := r.in.Inject.Scope()
	var fill func(v reflect.Value, name string)
	fill = func(v reflect.Value, name string) {
		switch kind := v.Kind(); {
		case name == "Value" || name == "Hooks" || name == "SetValuesTemplate" || !v.IsValid():
		case kind == reflect.String && placeholder.In(v.String()) && slices.Contains(pathFields, name):
			v.SetString(scope.Path(origin, v.String()))
		case kind == reflect.String && placeholder.In(v.String()):
			v.SetString(scope.Text(origin, v.String(), false))
		case kind == reflect.Pointer:
			fill(v.Elem(), name)
		case kind == reflect.Slice:
			for _, item := range v.Seq2() {
				fill(item, name)
			}
		case kind == reflect.Struct:
			for field, child := range v.Fields() {
				if field.IsExported() {
					fill(child, field.Name)
				}
			}
		}
	}
	fill(reflect.ValueOf(pointer), "")
}
