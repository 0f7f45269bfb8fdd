package helmfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/kustomize"
	"github.com/bowline/bowline/internal/render/plain"
)

// directory renders a release whose chart is a kustomization or a directory of manifests.
func (b *builder) directory(dir string, chart *helm.Release) (objects []manifest.Object, err error) {
	if kustomize.Present(b.in, dir) {
		objects, err = b.kustomization(dir, chart.Values)
	} else if objects, err = b.manifests(dir); err == nil {
		// Patches see these objects with their namespace.
		err = manifest.ClusterKindsOf(objects).Fill(objects, cmp.Or(b.spec.ForceNamespace, b.spec.Namespace))
	}
	if err != nil {
		return nil, err
	}
	if len(chart.PostRenderer) > 0 {
		return nil, fmt.Errorf("a post-renderer needs a chart, and %s has no Chart.yaml; use strategicMergePatches or transformers", b.in.Rel(dir))
	}
	if chart.Transform == nil || b.in.Inject.Err() != nil {
		return withoutDroppedHooks(objects, chart.Options), nil
	}
	held := map[string][]string{}
	for _, object := range objects {
		held[object.String()] = object.Outputs
	}
	if objects, err = chart.Transform.Apply(objects); err != nil {
		return nil, err
	}
	for i, object := range objects {
		objects[i].Outputs = held[object.String()]
	}
	if err := chart.Scope.RefuseLeaks(objects); err != nil {
		return nil, err
	}
	return objects, chart.Scope.Mark(objects)
}

// kustomization takes images, namePrefix, nameSuffix and namespace from the release's values.
func (b *builder) kustomization(dir string, values manifest.Map) ([]manifest.Object, error) {
	var settings struct {
		Images                            []types.Image
		NamePrefix, NameSuffix, Namespace string
	}
	encoded, err := manifest.EncodeJSON(values)
	if err == nil {
		err = json.Unmarshal(encoded, &settings)
	}
	if err != nil {
		return nil, fmt.Errorf("the values of a kustomization may set images, namePrefix, nameSuffix and namespace, all as strings: %w", err)
	}
	return kustomize.RenderWith(b.ctx, b.in, dir, types.Kustomization{
		Images: settings.Images, NamePrefix: settings.NamePrefix, NameSuffix: settings.NameSuffix,
		Namespace: cmp.Or(b.spec.Namespace, settings.Namespace),
	})
}

// manifests reads the YAML files at any depth. Those ending in .gotmpl are Helmfile templates.
func (b *builder) manifests(dir string) ([]manifest.Object, error) {
	var objects []manifest.Object
	err := b.in.Walk(dir, func(name string, info fs.FileInfo) error {
		plainName, templated := strings.CutSuffix(name, ".gotmpl")
		file := filepath.Join(dir, name)
		if info.IsDir() || !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(plainName)) ||
			strings.HasPrefix(info.Name(), "_") || b.in.Has(dir, name+".gotmpl") {
			return nil
		}
		text, err := b.readFile(file)
		if err == nil && templated {
			text, err = b.renderManifest(dir, text)
		}
		var docs []any
		if err == nil {
			docs, err = manifest.Parse(text)
		}
		if err != nil {
			return fmt.Errorf("%w\n  in %s", err, b.in.Rel(file))
		}
		found, err := plain.Objects(b.in, docs, b.in.Rel(file))
		objects = append(objects, found...)
		return err
	})
	return objects, err
}

func (b *builder) renderManifest(dir string, text []byte) ([]byte, error) {
	// Helmfile gives out its template data only here.
	spec := b.spec
	spec.Dependencies, spec.JSONPatches, spec.StrategicMergePatches, spec.Transformers = nil, nil, nil, nil
	spec.Values, spec.Secrets, spec.SetValues = nil, nil, nil
	prepared, clean, err := b.state.PrepareChartify(&standIn{run: b.run}, &spec, dir, 0)
	defer clean()
	if err != nil {
		return nil, err
	}
	parsed, err := template.New("manifest").Funcs(prepared.Opts.TemplateFuncs).Parse(string(text))
	if err != nil {
		return nil, err
	}
	var rendered bytes.Buffer
	err = parsed.Execute(&rendered, prepared.Opts.TemplateData)
	return rendered.Bytes(), err
}
