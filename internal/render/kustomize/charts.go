package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/inputs"
)

// charts renders helmCharts in process, and lists the results as resources.
func (r rewriter) charts(k *types.Kustomization) error {
	older, globals := types.SplitHelmParameters(k.HelmChartInflationGenerator)
	home := cmp.Or(cmp.Or(k.HelmGlobals, &globals).ChartHome, types.HelmDefaultHome)
	var releases []*helm.Release
	for _, spec := range append(k.HelmCharts, older...) {
		spec.Namespace = cmp.Or(spec.Namespace, k.Namespace)
		release, err := r.release(spec, inputs.Join(r.dir, home))
		if err == nil {
			err = release.Fill(r.in)
		}
		if err != nil {
			return fmt.Errorf("%w\n  in the chart %s", err, spec.Name)
		}
		releases = append(releases, release)
		r.chartScopes = append(r.chartScopes, release.Scope)
	}
	k.HelmCharts, k.HelmChartInflationGenerator, k.HelmGlobals = nil, nil, nil
	// With placeholders unresolved the render will fail, but the other files may hold more to report.
	if len(releases) == 0 || r.in.Inject.Err() != nil {
		return nil
	}
	results, err := helm.RenderAll(r.ctx, r.in, releases)
	if err != nil {
		return err
	}
	for _, objects := range results {
		for i := range objects {
			// This tells Kustomize to leave the chart's namespaces alone. It removes the mark itself.
			err := objects[i].Edit(func(doc manifest.Map) {
				manifest.Ensure(doc, "metadata", "annotations")[konfig.HelmGeneratedAnnotation] = "true"
			})
			if err != nil {
				return err
			}
		}
		k.Resources = append(k.Resources, r.add(manifest.Stream(objects)))
	}
	return nil
}

func (r rewriter) release(spec types.HelmChart, home string) (*helm.Release, error) {
	if strings.Contains(spec.NameTemplate, "{{") {
		return nil, errors.New("nameTemplate would give a new name at each render; set releaseName")
	}
	name := cmp.Or(spec.ReleaseName, spec.NameTemplate, "release-name")
	release := &helm.Release{
		Name: name, Origin: r.origin + ", chart " + spec.Name,
		Options: helm.Options{
			Namespace: spec.Namespace, KubeVersion: spec.KubeVersion, APIVersions: spec.ApiVersions,
			IncludeCRDs: spec.IncludeCRDs, SkipTests: spec.SkipTests, NoHooks: spec.SkipHooks,
		},
	}
	if spec.Version != "" && spec.Repo != "" {
		home = filepath.Join(home, spec.Name+"-"+spec.Version)
	}
	var err error
	switch dir := filepath.Join(home, spec.Name); {
	case r.in.IsDir(dir):
		if release.Chart, err = helm.Local(r.in, dir); err == nil {
			err = release.Chart.BuildDependencies(r.in, dir, helm.Anonymous, true)
		}
	case spec.Repo == "":
		err = fmt.Errorf("the chart has no repo, and is not in %s", r.in.Rel(dir))
	default:
		release.Chart = helm.Remote(host.ChartRef{Repo: spec.Repo, Name: spec.Name, Version: spec.Version, Devel: spec.Devel})
	}
	if err != nil {
		return nil, err
	}
	return release, r.values(spec, release)
}

func (r rewriter) values(spec types.HelmChart, release *helm.Release) error {
	read := func(names ...string) (manifest.Map, error) {
		var files []string
		for _, name := range names {
			if name == "" {
				continue
			}
			file, err := r.locateFile(name)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		return helm.ReadValues(r.in, r.dir, files)
	}
	values, err := read(spec.ValuesFile)
	if err != nil {
		return err
	}
	switch inline := spec.ValuesInline; spec.ValuesMerge {
	case "", "override":
		values = manifest.Merge(values, inline)
	case "merge":
		// Here the values file wins, and without one that is the chart's own.
		if spec.ValuesFile == "" && len(inline) > 0 {
			if values, err = release.Chart.Defaults(r.ctx, r.in); err != nil {
				return err
			}
		}
		values = manifest.Merge(inline, values)
	case "replace":
		if len(inline) > 0 {
			values = inline
		}
	default:
		return fmt.Errorf("valuesMerge must be merge, override or replace, not %q", spec.ValuesMerge)
	}
	additional, err := read(spec.AdditionalValuesFiles...)
	release.Values = manifest.Merge(values, additional)
	return err
}
