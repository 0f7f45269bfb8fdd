package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inject"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Dialect is a way to read a values file.
type Dialect int

const (
	// AsHelm is YAML 1.1.
	AsHelm Dialect = iota + 1
	// AsKustomize is YAML 1.2, in which Kustomize reads a file that it merges with valuesInline.
	AsKustomize
)

// ParseValues reads a values file as Helm does: YAML 1.1, with every number a float. Helm 3 reads
// only the first document of a file, and Helm 4 merges them all.
func ParseValues(data []byte, helmMajor int) (manifest.Map, error) {
	return AsHelm.Parse(data, helmMajor)
}

// Parse is ParseValues in either dialect.
func (d Dialect) Parse(data []byte, helmMajor int) (manifest.Map, error) {
	parse := manifest.Parse
	if d == AsKustomize {
		parse = manifest.ParseYAML12
	}
	docs, err := parse(textfile.Clean(data))
	if err != nil {
		return nil, err
	}
	if helmMajor == 3 || d == AsKustomize {
		docs = docs[:min(1, len(docs))]
	}
	values := manifest.Map{}
	for _, doc := range docs {
		fields, ok := doc.(manifest.Map)
		if !ok {
			return nil, errors.New("values must be a map of keys and values")
		}
		if fields, err = AsHelmReads(fields); err != nil {
			return nil, err
		}
		values = manifest.Merge(values, fields)
	}
	return values, nil
}

// AsHelmReads returns a copy of values with the types that they would have in a values file.
func AsHelmReads(values manifest.Map) (manifest.Map, error) {
	encoded, err := manifest.EncodeJSON(values)
	if err != nil {
		return nil, err
	}
	read := manifest.Map{}
	return read, json.Unmarshal(encoded, &read)
}

// ReadValues merges values files, later ones winning.
func ReadValues(in *inputs.Inputs, dir string, files []string) (manifest.Map, error) {
	merged := manifest.Map{}
	for _, file := range files {
		data, err := in.ReadBytes(inputs.Join(dir, file))
		if err != nil {
			return nil, fmt.Errorf("cannot read a values file: %w", err)
		}
		values, err := ParseValues(data, in.HelmMajor)
		if err != nil {
			return nil, fmt.Errorf("%w\n  in %s", err, in.Rel(inputs.Join(dir, file)))
		}
		merged = inject.MergeValues(merged, values)
	}
	return merged, nil
}

// MergeValues applies the values flags in Helm's order.
func (f *Flags) MergeValues(in *inputs.Inputs) (manifest.Map, error) {
	values, err := ReadValues(in, f.Dir, f.ValueFiles)
	if err != nil {
		return nil, err
	}
	setFile := func(setting string, into map[string]any) error {
		return strvals.ParseIntoFile(setting, into, func(name []rune) (any, error) {
			data, err := in.ReadBytes(inputs.Join(f.Dir, string(name)))
			return string(data), err
		})
	}
	setString := func(setting string, into map[string]any) error {
		return strvals.ParseIntoString(asStrings(setting), into)
	}
	for _, kind := range []struct {
		settings []string
		parse    func(string, map[string]any) error
	}{
		{f.SetJSON, strvals.ParseJSON}, {f.Set, strvals.ParseInto}, {f.SetString, setString},
		{f.SetFile, setFile}, {f.SetLiteral, strvals.ParseLiteralInto},
	} {
		for _, setting := range kind.settings {
			if err := kind.parse(setting, values); err != nil {
				name, _, _ := strings.Cut(setting, "=")
				return nil, fmt.Errorf("cannot set %s: %w", name, err)
			}
		}
	}
	return values, nil
}

// asStrings adds the string filter to each placeholder, so that --set-string keeps its meaning.
func asStrings(setting string) string {
	parts, err := placeholder.Parse(setting)
	if err != nil {
		return setting // It is reported when the values are filled.
	}
	var out strings.Builder
	for _, part := range parts {
		if part.Placeholder != nil {
			part.Source = strings.TrimSuffix(part.Source, ">") + "|string>"
		}
		out.WriteString(part.Source)
	}
	return out.String()
}

// placeholderValues picks the values that hold a placeholder out of the values.yaml files of a chart
// in the repository. Laid under the release's own, they are filled only if nothing overrides them.
func (c *Chart) placeholderValues() (manifest.Map, error) {
	if !c.own || !slices.ContainsFunc(c.files, func(f file) bool { return path.Base(f.name) == "values.yaml" && placeholder.InFile(f.data) }) {
		return nil, nil
	}
	defaults, err := c.defaultsUnder("")
	return withPlaceholders(defaults), err
}

func (c *Chart) defaultsUnder(dir string) (manifest.Map, error) {
	own, err := ParseValues(c.file(dir+"values.yaml"), 3)
	if err != nil {
		return nil, fmt.Errorf("%w\n  in the chart's %svalues.yaml", err, dir)
	}
	parent, err := c.metadata(dir)
	if err != nil {
		return nil, err
	}
	defaults := manifest.Map{}
	for _, subdir := range c.subchartDirs(dir) {
		values, err := c.defaultsUnder(subdir)
		if err != nil {
			return nil, err
		}
		var sub chart.Metadata
		if err := yaml.Unmarshal(c.file(subdir+"Chart.yaml"), &sub); err != nil {
			return nil, err
		}
		listed := false
		for _, dependency := range parent.Dependencies {
			if dependency.Name == sub.Name {
				defaults[cmp.Or(dependency.Alias, sub.Name)], listed = values, true
			}
		}
		if !listed {
			defaults[sub.Name] = values
		}
	}
	return manifest.Merge(defaults, own), nil
}

func withPlaceholders(values manifest.Map) manifest.Map {
	picked := manifest.Map{}
	for key, value := range values {
		child, isMap := value.(manifest.Map)
		if encoded, _ := manifest.EncodeJSON(value); !placeholder.InFile(encoded) {
			continue
		}
		// Helm replaces a list whole, so a list is taken whole.
		if picked[key] = value; isMap {
			picked[key] = withPlaceholders(child)
		}
	}
	return picked
}

// hashValue writes types as well as values, since a template prints 1000000 and 1e+06 differently.
func hashValue(hash io.Writer, value any) {
	switch value := value.(type) {
	case manifest.Map:
		_, _ = fmt.Fprintf(hash, "map %d\n", len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			hashValue(hash, key)
			hashValue(hash, value[key])
		}
	case []any:
		_, _ = fmt.Fprintf(hash, "list %d\n", len(value))
		for _, item := range value {
			hashValue(hash, item)
		}
	default:
		_, _ = fmt.Fprintf(hash, "%T %#[1]v\n", value)
	}
}

// Defaults returns the chart's values.yaml, for Kustomize to merge with a release's values.
func (c *Chart) Defaults(ctx context.Context, in *inputs.Inputs) (manifest.Map, error) {
	if err := c.resolve(ctx, in); err != nil {
		return nil, err
	}
	files, err := c.assemble(ctx, in)
	if err != nil {
		return nil, err
	}
	data := (&Chart{files: files}).file("values.yaml")
	values, err := AsKustomize.Parse(data, in.HelmMajor)
	if encoded, _ := manifest.EncodeJSON(values); !c.own && placeholder.InFile(encoded) {
		return nil, errors.New("the chart's own values hold a placeholder, which only the repository may use")
	}
	return values, err
}
