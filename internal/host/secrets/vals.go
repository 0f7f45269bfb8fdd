package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/helmfile/vals"
	"go.yaml.in/yaml/v3"
)

const maxReferenceLength = 16 << 10

// vals quotes the value when it has the wrong shape.
var quotesValue = regexp.MustCompile(`(?i)unexpected type|unmarshal|yaml|invalid character`)

func newRuntime() (*vals.Runtime, error) {
	strict, _ := strconv.ParseBool(os.Getenv("HELMFILE_VALS_FAIL_ON_MISSING_KEY_IN_MAP"))
	return vals.New(vals.Options{LogOutput: io.Discard, AWSLogLevel: "off", FailOnMissingKeyInMap: strict})
}

// Lookup resolves one vals reference to JSON.
func (k *Resolver) Lookup(ctx context.Context, text string) ([]byte, error) {
	ref, err := parseReference(text)
	if err != nil {
		return nil, err
	}
	var value []byte
	if err = k.permit(ref); err == nil {
		value, err = runGuarded(ctx, func() ([]byte, error) { return k.evaluate(text, ref.path) })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s: %w", ref, err)
	}
	if string(value) == "null" {
		k.warn(fmt.Sprintf("%s has no such key, so the value is null, as it is for Helmfile", ref))
	}
	return value, nil
}

func (k *Resolver) evaluate(reference, path string) ([]byte, error) {
	runtime, err := k.vals()
	if err != nil {
		return nil, err
	}
	result, err := runtime.Eval(map[string]any{"value": reference})
	if err != nil {
		if quotesValue.MatchString(strings.ReplaceAll(err.Error(), "/"+path, "")) {
			return nil, errors.New("the secret is not a YAML or JSON map with that key; check the part after #")
		}
		// The query may hold a token.
		return nil, fmt.Errorf("%.600s", queryText.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""))
	}
	if encoded, err := json.Marshal(result["value"]); err == nil {
		return encoded, nil
	}
	// Some providers give maps whose keys are not typed as strings.
	var plain any
	if text, err := yaml.Marshal(result["value"]); err == nil && yaml.Unmarshal(text, &plain) == nil {
		if encoded, err := json.Marshal(plain); err == nil {
			return encoded, nil
		}
	}
	return nil, errors.New("the value cannot be written as JSON; select a single key with #/")
}

var queryText = regexp.MustCompile(`\?[^\s"#]+`)
