package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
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
	data = textfile.Clean(data)
	docs, err := parse(data)
	// Helm stops reading where a first key that is indented is followed by one that is not.
	var first manifest.Map
	if err != nil && d == AsHelm && yaml.Unmarshal(data, &first) == nil &&
		(helmMajor == 3 || !laterDocument.Match(data)) {
		return first, nil
	}
	if err != nil {
		return nil, err
	}
	if helmMajor == 3 || d == AsKustomize {
		docs = docs[:min(1, len(docs))]
	}
	values := manifest.Map{}
	for _, doc := range docs {
		fields, ok := doc.(manifest.Map)
		if text, _ := doc.(string); placeholder.Whole(text) != nil {
			return nil, fmt.Errorf("%s cannot be a whole values file; put it under a key", text)
		} else if !ok {
			return nil, errors.New("values must be a map of keys and values")
		}
		if fields, err = AsHelmReads(fields); err != nil {
			return nil, err
		}
		values = manifest.Merge(values, fields)
	}
	return values, nil
}

var laterDocument = regexp.MustCompile(`\n---`)

// AsHelmReads returns a copy of values with the types that they would have in a values file.
func AsHelmReads(values manifest.Map) (manifest.Map, error) {
	encoded, err := manifest.EncodeJSON(values)
	if err != nil {
		return nil, err
	}
	read := manifest.Map{}
	return read, json.Unmarshal(encoded, &read)
}

// readValues merges values files, later ones winning.
func (f *Flags) readValues(in *inputs.Inputs) (manifest.Map, error) {
	merged := manifest.Map{}
	for _, file := range f.ValueFiles {
		data, err := in.ReadBytes(inputs.Join(f.Dir, file))
		if err != nil {
			return nil, fmt.Errorf("cannot read a values file: %w", err)
		}
		values, err := ParseValues(data, in.HelmMajor)
		if err == nil && len(values) > 0 && in.HelmMajor == 3 && startsEmpty(textfile.Clean(data)) {
			err = errors.New("the first document of the values is empty, and Helm 3 reads no other; " +
				"remove the --- after it")
		}
		if err != nil {
			return nil, fmt.Errorf("%w\n  in %s", err,
				cmp.Or(f.Origins[string(data)], in.Rel(inputs.Join(f.Dir, file))))
		}
		merged = in.Inject.MergeValues(merged, values)
	}
	return merged, nil
}

func startsEmpty(data []byte) bool {
	var first manifest.Map
	return laterDocument.Match(data) && yaml.Unmarshal(data, &first) == nil && first == nil
}

// MergeValues applies the values flags in Helm's order.
func (f *Flags) MergeValues(in *inputs.Inputs) (manifest.Map, error) {
	values, err := f.readValues(in)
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
			// A setting may reach into a map or a list that a placeholder stands for.
			if alone := (manifest.Map{}); kind.parse(setting, alone) == nil {
				unfoldBelow(in, values, alone)
			}
			if err := kind.parse(setting, values); err != nil {
				name, _, _ := strings.Cut(setting, "=")
				return nil, fmt.Errorf("cannot set %s: %w", name, err)
			}
		}
	}
	return values, nil
}

func unfoldBelow(in *inputs.Inputs, values, set manifest.Map) {
	for key, below := range set {
		inner, isMap := below.(manifest.Map)
		if _, isList := below.([]any); (isMap || isList) && values[key] != nil {
			values[key] = in.Inject.Unfold("the values that are set below "+key, values[key])
			unfoldBelow(in, manifest.Child(values, key), inner)
		}
	}
}

// asStrings adds the string filter to each placeholder, so that --set-string keeps its meaning.
func asStrings(setting string) string {
	parts, err := placeholder.Parse(setting)
	if err != nil {
		return setting // It is reported when the values are filled.
	}
	var out strings.Builder
	for _, part := range parts {
		if part.Placeholder != nil && strings.HasSuffix(part.Source, ">") {
			part.Source = strings.TrimSuffix(part.Source, ">") + "|string>"
		}
		out.WriteString(part.Source)
	}
	return out.String()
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
	if encoded, _ := manifest.EncodeJSON(values); !c.own && !in.Inject.Verbatim() && placeholder.InFile(encoded) {
		return nil, errors.New("the chart's own values hold a placeholder, which only the repository may use")
	}
	return values, err
}
