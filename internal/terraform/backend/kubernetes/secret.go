package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bowline/bowline/internal/support/wildcard"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// SecretKind reads the operator's secret: sources. Its settings are the fields of config.SecretSource.
var SecretKind = backend.Kind{
	Name: "secret",
	Open: func(_ context.Context, s backend.Settings) (backend.Backend, error) {
		cluster, err := connect(nil)
		return controllerSecret{cluster, s}, err
	},
}

// typeSuffix marks the key in which tofu-controller keeps the type of a value that is not a string.
const typeSuffix = "__type"

type controllerSecret struct {
	api
	settings backend.Settings
}

func (c controllerSecret) Read(ctx context.Context, _ backend.Request) (*backend.State, error) {
	found, err := c.secret(ctx, c.settings.Text("namespace"), c.settings.Text("name"))
	if err != nil {
		return nil, err
	}
	// Crossplane may create the Secret before it has anything to put there.
	if len(found.Data) == 0 {
		return nil, outputs.Errorf(outputs.ErrNoState,
			"Secret %s/%s is empty", c.settings.Text("namespace"), c.settings.Text("name"))
	}
	set, err := decodeSecret(found.Data, c.settings)
	return &backend.State{Outputs: set}, err
}

func decodeSecret(data map[string][]byte, s backend.Settings) (*outputs.Set, error) {
	format := s.Text("format")
	set := &outputs.Set{Outputs: map[string]outputs.Output{}, FoldCase: true}
	for key, value := range data {
		output := outputs.Output{Sensitive: !wildcard.MatchesAnyCase(s.List("public"), key)}
		isJSON := wildcard.MatchesAnyCase(s.List("json"), key)
		switch format {
		case "tofu-controller":
			if typed, ok := strings.CutSuffix(key, typeSuffix); ok && data[typed] != nil {
				continue
			}
			if output.Type = outputs.Compact(data[key+typeSuffix]); output.Type != nil {
				isJSON = string(output.Type) != `"string"`
			}
		case "terranetes":
			value = wholeNumber(value)
		}
		switch {
		case !utf8.Valid(value):
			return nil, fmt.Errorf("the Secret's key %q is not text, so Terraform did not write it", key)
		case isJSON:
			if output.Value = outputs.Compact(value); output.Value == nil {
				return nil, fmt.Errorf("the Secret's key %q is not JSON; "+
					"take it out of secret.json, or use jsonencode() in the output", key)
			}
		default:
			output.Type = json.RawMessage(`"string"`)
			output.Value, _ = json.Marshal(string(value)) // A string always has a JSON form.
		}
		if string(output.Value) != "null" {
			set.Outputs[key] = output
		}
	}
	return set, nil
}

// wholeNumber undoes Terranetes' printing of 4651090 as 4.65109e+06, where no digit was lost.
func wholeNumber(value []byte) []byte {
	n, err := strconv.ParseFloat(string(value), 64)
	if err != nil || fmt.Sprint(n) != string(value) || n != math.Trunc(n) || math.Abs(n) >= 1<<53 {
		return value
	}
	return strconv.AppendFloat(nil, n, 'f', -1, 64)
}
