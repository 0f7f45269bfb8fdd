package helm

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// validate checks values against values.schema.json with the library that Helm uses. Helm's own
// check would fetch a remote $ref by itself, and read any file that one names.
func (o outline) validate(loader schemaLoader, values manifest.Map) error {
	if o.schema != nil {
		schema, err := compile(o.schema, loader)
		if err != nil {
			return fmt.Errorf("cannot use the values.schema.json of the chart %s: %w", o.name, err)
		}
		if err := schema.Validate(values); err != nil {
			_, details, _ := strings.Cut(err.Error(), "\n")
			return fmt.Errorf("the values do not fit the schema of the chart %s:\n%s", o.name, details)
		}
	}
	for _, sub := range o.subcharts {
		if own, ok := values[sub.name].(manifest.Map); ok {
			if err := sub.validate(loader, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func compile(text []byte, loader schemaLoader) (*jsonschema.Schema, error) {
	const location = "file:///values.schema.json"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader)
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

type schemaLoader struct {
	ctx context.Context
	in  *inputs.Inputs
}

func (l schemaLoader) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "http", "https":
		data, err := l.in.Fetch(l.ctx, host.RemoteRef{URL: url})
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(data))
	case "urn":
		return true, nil // As in Helm, what cannot be looked up allows anything.
	}
	return nil, fmt.Errorf("a $ref must be within the schema, or an http(s) URL, and %s is neither", url)
}
