package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/draws"
	"github.com/bowline/bowline/internal/render/inputs"
)

// loaded is a chart and its values as one of Helm's SDKs has made them ready.
type loaded struct {
	outline
	values  manifest.Map
	cluster string
	crds    []file
	execute func(inputs.Pass) (map[string]string, error)
}

// preparer makes a release ready for one run of its templates, which may change its values.
type preparer func(context.Context, *Release) (*loaded, error)

func load(in *inputs.Inputs, files []file, templates templateCache) (preparer, error) {
	if in.HelmMajor == 3 {
		return load3(files, templates)
	}
	return load4(files)
}

// outline is what the checks need of a chart, in either SDK.
type outline struct {
	name, kind, kubeVersion string
	schema                  []byte
	requires                []string
	subcharts               []outline
}

func (o outline) check() error {
	if o.kind != "" && o.kind != "application" {
		return fmt.Errorf("the chart %s is a %s chart, which cannot be a release", o.name, o.kind)
	}
	for _, name := range o.requires {
		if !slices.ContainsFunc(o.subcharts, func(sub outline) bool { return sub.name == name }) {
			return fmt.Errorf("the chart %s depends on %s, which is not in its charts/ directory", o.name, name)
		}
	}
	return nil
}

func badKubeVersion(version string) error {
	return fmt.Errorf("%q is not a Kubernetes version; write one such as 1.34.0", version)
}

func (r *Release) template(ctx context.Context, in *inputs.Inputs) ([]manifest.Object, error) {
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return nil, fmt.Errorf("%q cannot name a release: %w", r.Name, err)
	}
	files, err := r.Chart.assemble(ctx, in)
	if err != nil {
		return nil, err
	}
	if r.RepeatDefaults != 0 {
		defaults, err := r.RepeatDefaults.Parse((&Chart{files: files}).file("values.yaml"), in.HelmMajor)
		if err != nil {
			return nil, fmt.Errorf("%w\n  in the chart's values.yaml", err)
		}
		defer func(own manifest.Map) { r.Values = own }(r.Values)
		r.Values = manifest.Merge(defaults, r.Values)
	}
	if r.Binary != "" {
		return r.runBinary(ctx, in, files)
	}
	if r.EnableDNS && !in.Grant.Commands {
		return nil, host.NeedsGrant.Errorf("enableDNS needs the network, " +
			"which a render has only with commands: true under the operator's grants")
	}
	prepare, err := load(in, files, templateCache{in.Shared, &inputs.Shared{}})
	if err != nil {
		return nil, err
	}
	docs, err := r.run(ctx, in, func(ctx context.Context, r *Release) (*loaded, error) {
		l, err := prepare(ctx, r)
		if err != nil {
			return nil, err
		}
		return l, r.Chart.checkComplete(l.outline)
	})
	if err != nil {
		return nil, err
	}
	if len(r.PostRenderer) > 0 {
		return r.postRender(ctx, in, docs)
	}
	return objectsOf(docs), nil
}

// run checks the release, and runs its templates as often as what they draw needs.
func (r *Release) run(ctx context.Context, in *inputs.Inputs, prepare preparer) (docs []document, err error) {
	r.program, r.skipsNotes = programFor(in), in.Trial != nil && in.Trial.Lenient
	checked, earlier := false, map[string]document{}
	templates := func(pass inputs.Pass) ([]manifest.Object, error) {
		l, err := prepare(ctx, r)
		if err == nil && !checked {
			err, checked = r.check(ctx, in, l), true
		}
		if err != nil {
			return nil, err
		}
		docs, err = r.execute(l, pass, in.HelmMajor == 3, earlier)
		r.readClock = r.readClock || pass.ReadClock
		return objectsOf(docs), err
	}
	if r.repeats {
		_, err = in.RepeatTemplates(r.subject, templates)
		return docs, err
	}
	_, err = in.RunTemplates(r.subject, draws.Drawer{
		Name: r.Name, Placement: r.Placement, Inputs: func() string { return r.digest(in) },
	}, templates)
	return docs, err
}

// execute runs the templates once, and returns their documents in order.
func (r *Release) execute(l *loaded, pass inputs.Pass, trim bool, earlier map[string]document) ([]document, error) {
	pass.Functions["deepCopy"] = templateDeepCopy
	if r.questions != nil {
		addTracingFunctions(pass.Functions)
	}
	for _, name := range r.program.lacks {
		pass.Functions[name] = func(...any) (string, error) {
			return "", fmt.Errorf("the Helm that Argo CD ships, %s, has no such function", r.program.version)
		}
	}
	rendered, err := l.execute(pass)
	if err != nil {
		return nil, err
	}
	var docs []document
	if r.IncludeCRDs {
		docs = crdDocuments(l.outline, l.crds)
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !isNotes(name) {
			docs = append(docs, split(name, rendered[name], trim, false)...)
		}
	}
	return r.arrange(docs, earlier)
}

func isNotes(name string) bool { return strings.HasSuffix(name, "NOTES.txt") }

// check holds the release to the chart's kubeVersion and schemas.
func (r *Release) check(ctx context.Context, in *inputs.Inputs, l *loaded) error {
	if l.kubeVersion != "" && !chartutil.IsCompatibleRange(l.kubeVersion, l.cluster) {
		return fmt.Errorf("the chart %s needs Kubernetes %s, and the cluster is %s; for a dry-run, pass --kube-version",
			l.name, l.kubeVersion, l.cluster)
	}
	if r.SkipSchemaValidation || in.Trial != nil {
		return nil
	}
	return l.validate(schemaLoader{ctx, in}, l.values)
}
