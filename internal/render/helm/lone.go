package helm

import (
	"context"
	"fmt"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/settings"
)

// RenderDirectory renders the Application's directory as a chart, with one release. Without a name,
// the release takes the chart's.
func RenderDirectory(ctx context.Context, in *inputs.Inputs, name, namespace string, s settings.Helm) ([]manifest.Object, error) {
	c, err := Local(in, in.Dir)
	if err != nil {
		return nil, err
	}
	if err := c.BuildDependencies(in, in.Dir, Anonymous, false); err != nil {
		return nil, err
	}
	if name == "" {
		metadata, err := c.metadata("")
		if err != nil {
			return nil, err
		}
		name = metadata.Name
	}
	fromFiles, err := (&Flags{Options: Options{Dir: in.Dir}, ValueFiles: s.ValueFiles}).readValues(in)
	if err != nil {
		return nil, err
	}
	inline, err := AsHelmReads(manifest.Merge(nil, s.Values))
	if err != nil {
		return nil, fmt.Errorf("helm.values: %w", err)
	}
	r := &Release{
		Name: name, Origin: "release " + name, Chart: c, Values: in.Inject.MergeValues(fromFiles, inline),
		Options: Options{Namespace: namespace, IncludeCRDs: !s.SkipCrds, SkipTests: true},
	}
	return r.Render(ctx, in)
}

// Render fills and renders one release.
func (r *Release) Render(ctx context.Context, in *inputs.Inputs) ([]manifest.Object, error) {
	if err := r.Fill(in); err != nil {
		return nil, err
	}
	results, err := RenderAll(ctx, in, []*Release{r})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
