package helmfile

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/helmfile/helmfile/pkg/state"
	"github.com/helmfile/helmfile/pkg/yaml"

	"github.com/bowline/bowline/internal/manifest"
)

// expandReleases is st.ExecuteTemplates, in place. Helmfile sets up a template engine for each field
// of each release, twice, which is most of a render whose releases are cached. So it is given only the
// releases that have something to expand.
func (r *run) expandReleases(st *state.HelmState, dir string) error {
	s := stubber{run: r, file: st.FilePath, dir: dir}
	one := *st
	one.Templates, one.CommonLabels = maps.Clone(st.Templates), s.labels(st.CommonLabels)
	for name, template := range one.Templates {
		template.ReleaseSpec = s.release(template.ReleaseSpec)
		one.Templates[name] = template
	}
	for i := range st.Releases {
		if release, ok := literalRelease(st, st.Releases[i]); ok {
			st.Releases[i] = release
			continue
		}
		one.Releases = []state.ReleaseSpec{s.release(st.Releases[i])}
		if _, err := one.ExecuteTemplates(); err != nil {
			return err
		}
		st.Releases[i] = one.Releases[0]
		for _, entry := range st.Releases[i].Values {
			if values, ok := entry.(manifest.Map); ok {
				delete(values, stubKey)
			}
		}
	}
	return nil
}

// literalRelease gives what Helmfile would make of a release, if it holds no template and inherits nothing.
func literalRelease(st *state.HelmState, r state.ReleaseSpec) (out state.ReleaseSpec, ok bool) {
	if len(st.DefaultInherit)+len(r.Inherit)+len(r.ValuesTemplate)+len(r.SetValuesTemplate) > 0 ||
		cmp.Or(r.InstalledTemplate, r.ConditionTemplate, r.WaitTemplate, r.VerifyTemplate) != nil {
		return out, false
	}
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	maps.Copy(labels, st.CommonLabels)
	r.Labels = labels
	r.KubeContext = cmp.Or(r.KubeContext, st.HelmDefaults.KubeContext)
	r.KubeVersion = cmp.Or(r.KubeVersion, st.KubeVersion)
	if len(r.ApiVersions) == 0 {
		r.ApiVersions = st.ApiVersions
	}
	// Helmfile copies a release through YAML, which also settles the types of its values.
	text, err := yaml.Marshal(r)
	if err != nil || bytes.Contains(text, []byte("{{")) || yaml.Unmarshal(text, &out) != nil {
		return out, false
	}
	for _, field := range []*string{&out.Name, &out.Chart, &out.Namespace, &out.Version} {
		*field = strings.TrimSpace(*field)
	}
	out.PostRendererArgs = append([]string{}, out.PostRendererArgs...)
	hasOddKeys := func(values any) bool { _, odd := values.(map[any]any); return odd }
	return out, out.Chart != "" && !slices.ContainsFunc(out.Values, hasOddKeys)
}
