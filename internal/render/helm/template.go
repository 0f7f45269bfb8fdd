package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// loaded is a chart and its values as one of Helm's SDKs has made them ready.
type loaded struct {
	outline
	values  manifest.Map
	cluster string
	crds    []file
	execute func() (map[string]string, error)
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
		repeated := *r
		repeated.Values = manifest.Merge(defaults, r.Values)
		r = &repeated
	}
	if r.Binary != "" {
		return r.runBinary(ctx, in, files)
	}
	if r.EnableDNS && !in.Grant.Commands {
		return nil, errors.New("enableDNS needs the network, " +
			"which a render has only with commands: true under the operator's grants")
	}
	l, err := r.load(ctx, in, files)
	if err != nil {
		return nil, err
	}
	docs, err := r.execute(l, in.HelmMajor == 3)
	if err != nil {
		return nil, err
	}
	if len(r.PostRenderer) > 0 {
		return r.postRender(ctx, in, docs)
	}
	return objectsOf(docs), nil
}

// execute runs the templates, and returns their documents in order.
func (r *Release) execute(l *loaded, trim bool) ([]document, error) {
	var rendered map[string]string
	var err error
	r.player.During(func() { rendered, err = l.execute() })
	if err != nil {
		return nil, err
	}
	var docs []document
	if r.IncludeCRDs {
		docs = crdDocuments(l.crds)
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			docs = append(docs, split(name, rendered[name], trim, false)...)
		}
	}
	return r.arrange(docs)
}

func (r *Release) load(ctx context.Context, in *inputs.Inputs, files []file) (l *loaded, err error) {
	if in.HelmMajor == 4 {
		l, err = load4(ctx, files, r)
	} else {
		l, err = load3(files, r, templateCache{Shared: in.Shared})
	}
	if err != nil {
		return nil, err
	}
	if err := r.Chart.checkComplete(l.outline); err != nil {
		return nil, err
	}
	return l, r.check(ctx, in, l)
}

// check holds the release to the chart's kubeVersion and schemas.
func (r *Release) check(ctx context.Context, in *inputs.Inputs, l *loaded) error {
	if l.kubeVersion != "" && !chartutil.IsCompatibleRange(l.kubeVersion, l.cluster) {
		return fmt.Errorf("the chart %s needs Kubernetes %s, and the cluster is %s; for a dry-run, pass --kube-version",
			l.name, l.kubeVersion, l.cluster)
	}
	if r.SkipSchemaValidation {
		return nil
	}
	return l.validate(schemaLoader{ctx, in}, l.values)
}
