package helmfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/inject"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/kustomize"
)

// changes are a release's patches, transformers and forceNamespace. Helmfile has chartify run helm
// and kustomize to make a second chart of them; applied to the objects, they come out the same and
// can be cached.
type changes struct {
	Kustomization types.Kustomization
	Files         map[string][]byte
	Namespace     string

	options helm.Options
	origin  string
	scope   *inject.Scope
}

// transform reads the release's changes, with their placeholders filled. It is nil if there are none.
func (b *builder) transform(chart *helm.Release, chartDir string) (*helm.Transform, error) {
	spec := b.spec
	if len(spec.JSONPatches)+len(spec.StrategicMergePatches)+len(spec.Transformers) == 0 && spec.ForceNamespace == "" {
		return nil, nil
	}
	spec.Dependencies = nil
	prepared, clean, err := b.state.PrepareChartify(&standIn{run: b.run}, &spec, spec.Chart, 0)
	defer clean()
	if err != nil {
		return nil, err
	}
	c := &changes{Files: map[string][]byte{}, Namespace: spec.ForceNamespace, options: chart.Options, origin: b.origin,
		scope: chart.Scope}
	reader := changeReader{b, c, chart, chartDir}
	for _, kind := range []struct {
		name  string
		files []string
		add   func(text []byte) error
	}{
		{"jsonPatches", prepared.Opts.JsonPatches, reader.jsonPatch},
		{"strategicMergePatches", prepared.Opts.StrategicMergePatches, reader.strategicMergePatch},
		{"transformers", prepared.Opts.Transformers, reader.transformer},
	} {
		for i, file := range kind.files {
			text, err := b.in.ReadText(file)
			if err == nil {
				err = kind.add(text)
			}
			if err != nil {
				return nil, fmt.Errorf("%w\n  in %s[%d]", err, kind.name, i)
			}
		}
	}
	chart.RepeatDefaults, chart.ForKustomize = helm.AsHelm, len(c.Files) > 0
	key, err := json.Marshal(c)
	return &helm.Transform{Key: key, Apply: c.apply}, err
}

func (c *changes) apply(objects []manifest.Object) (_ []manifest.Object, err error) {
	if err := fillEveryKind(objects, c.Namespace); err != nil {
		return nil, err
	}
	if len(c.Files) > 0 && len(objects) > 0 {
		if objects, err = kustomize.Transform(objects, c.Kustomization, c.Files, c.origin); err != nil {
			return nil, fmt.Errorf("cannot apply the release's patches: %w", err)
		}
		if err := c.scope.RestoreDigits(objects); err != nil {
			return nil, err
		}
	}
	return withoutDroppedHooks(objects, c.options), nil
}

// fillEveryKind writes a namespace on cluster-scoped objects too, as Helmfile does. Argo CD clears it
// again, but a patch finds its object by it.
func fillEveryKind(objects []manifest.Object, namespace string) error {
	return manifest.ClusterKinds{}.Fill(objects, namespace)
}

func withoutDroppedHooks(objects []manifest.Object, options helm.Options) []manifest.Object {
	return slices.DeleteFunc(objects, func(object manifest.Object) bool {
		if !bytes.Contains(object.JSON, []byte(`"helm.sh/hook"`)) {
			return false
		}
		doc, _ := object.Document()
		return options.Drops(helm.HookEvents(doc))
	})
}

func (c *changes) file(data []byte) string {
	name := fmt.Sprintf("patch-%d.yaml", len(c.Files))
	c.Files[name] = data
	return name
}

type changeReader struct {
	*builder
	changes  *changes
	chart    *helm.Release
	chartDir string
}

// read finds a file that a patch or transformer names: beside the helmfile, or in a local chart.
func (r changeReader) read(name string) ([]byte, error) {
	if r.chartDir != "" && !r.in.Has(r.path(r.dir), name) && r.in.Has(r.chartDir, name) {
		return r.in.ReadText(inputs.Join(r.chartDir, name))
	}
	if r.in.Has(r.vals.dir, name) {
		return r.in.ReadText(r.path(name))
	}
	return r.in.ReadText(r.path(inputs.Join(r.dir, name)))
}

func (r changeReader) jsonPatch(text []byte) error {
	docs, err := manifest.ParseYAML12(text)
	if err != nil || len(docs) == 0 {
		return errors.Join(err, errors.New("a JSON patch needs a target, and a patch or a path"))
	}
	doc, _ := docs[0].(manifest.Map)
	target := &types.Selector{}
	encoded, err := manifest.EncodeJSON(r.chart.Scope.Patch(r.origin, doc["target"], "", ""))
	if err == nil {
		err = json.Unmarshal(encoded, target)
	}
	if err != nil {
		return fmt.Errorf("cannot read the target: %w", err)
	}
	if path := manifest.String(doc, "path"); path != "" {
		text, err = r.read(path)
	} else if doc["patch"] == nil {
		err = errors.New("a JSON patch needs a patch or a path")
	} else {
		text, err = manifest.EncodeJSON(doc["patch"])
	}
	if err != nil {
		return err
	}
	return r.addPatch(text, target)
}

func (r changeReader) strategicMergePatch(text []byte) error { return r.addPatch(text, nil) }

func (r changeReader) addPatch(text []byte, target *types.Selector) (err error) {
	var aim types.Selector
	if target != nil {
		aim = *target
	}
	if text, err = kustomize.FillPatch(r.chart.Scope, r.origin, text, aim.Group, aim.Version, aim.Kind); err != nil {
		return err
	}
	k := &r.changes.Kustomization
	k.Patches = append(k.Patches, types.Patch{Path: r.changes.file(text), Target: target})
	return nil
}

func (r changeReader) transformer(text []byte) error {
	docs, err := manifest.ParseYAML12(text)
	if err != nil {
		return err
	}
	var configs []any
	for _, doc := range docs {
		if list, ok := doc.([]any); ok {
			configs = append(configs, list...)
		} else {
			configs = append(configs, doc)
		}
	}
	for _, config := range configs {
		fields, _ := config.(manifest.Map)
		path := manifest.String(fields, "path")
		if path == "" {
			continue
		}
		patch, err := r.read(path)
		if err == nil {
			target := manifest.Child(fields, "target")
			patch, err = kustomize.FillPatch(r.chart.Scope, path, patch, manifest.String(target, "group"),
				manifest.String(target, "version"), manifest.String(target, "kind"))
		}
		if err != nil {
			return err
		}
		fields["path"] = r.changes.file(patch)
	}
	if text, err = kustomize.FillDocuments(r.chart.Scope, r.origin, configs, "", ""); err != nil {
		return err
	}
	k := &r.changes.Kustomization
	k.Transformers = append(k.Transformers, r.changes.file(text))
	return nil
}
