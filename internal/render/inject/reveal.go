package inject

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/template"

	yaml11 "go.yaml.in/yaml/v2"
	yaml12 "go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/render/placeholder"
)

// Reveal is what text templates see of the environment value written under key. What a template can
// print without harm is filled now, so that it can be tested and computed with too. The rest stays a
// placeholder, and is filled exactly in the values that it ends up in.
func (in *Injector) Reveal(key, written string) any {
	in.mu.Lock()
	defer in.mu.Unlock()
	scope := in.Scope()
	data, failures := walker{Scope: scope}.resolve(written, environmentValue(key))
	if failures != nil || scope.Sensitive() {
		return written
	}
	if parts, _ := placeholder.Parse(written); len(parts) == 1 && parts[0].Placeholder != nil && parts[0].Placeholder.Filters == nil {
		data = showLeaves(key, data, *parts[0].Placeholder, printableWhole)
	} else if data = printableWhole(key, data, written); data == any(written) {
		return written
	}
	for _, u := range scope.uses {
		if !slices.ContainsFunc(in.exposed, func(earlier use) bool { return earlier.digest == u.digest }) {
			in.exposed = append(in.exposed, u)
		}
	}
	return data
}

func environmentValue(key string) shape { return shape{helm: true, secret: true, key: key} }

// Helm reads numbers as floats, and prints those from here on with an exponent.
const firstExponent = 1_000_000

// printableWhole is data if it reads back the same wherever a template prints it, and otherwise written.
func printableWhole(key string, data any, written string) any {
	// Helmfile takes any other condition for false. As a placeholder, it is refused.
	if _, isBool := data.(bool); key == "enabled" && !isBool {
		return written
	}
	switch data := data.(type) {
	case nil, bool:
		return data
	case int64:
		if -firstExponent < data && data < firstExponent {
			return int(data)
		}
	case float64:
		if math.Abs(data) < firstExponent && math.Abs(data) > 0.001 {
			return data
		}
	case string:
		if data == "" || printableText(data) {
			return data
		}
	}
	return written
}

// quietText means nothing to YAML within either kind of quotes or brackets, nor to Helm's --set.
var quietText = regexp.MustCompile(`^[\pL\pN_/][\pL\pN_/ .:@=+&%~-]*$`)

func printableText(text string) bool {
	// --set reads these words in any case.
	if !quietText.MatchString(text) || hazards(text) > 0 || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text)) {
		return false
	}
	for _, unmarshal := range []func([]byte, any) error{yaml11.Unmarshal, yaml12.Unmarshal} {
		var read any
		if unmarshal([]byte(text), &read) != nil || read != any(text) {
			return false
		}
	}
	return true
}

// CheckTest reports a placeholder that a template takes for true, unless that is right.
func (in *Injector) CheckTest(place, written string) {
	in.checkUse(place, written, func(data any) bool {
		truth, _ := template.IsTrue(data)
		return truth
	})
}

// CheckComputation reports a placeholder that a template computes with, in place of its value.
func (in *Injector) CheckComputation(place, written string) {
	in.checkUse(place, written, func(any) bool { return false })
}

func (in *Injector) checkUse(place, written string, harmless func(data any) bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	parts, _ := placeholder.Parse(written)
	scope := in.Scope()
	data, failures := walker{Scope: scope}.resolve(written, environmentValue(""))
	for _, err := range failures {
		in.report(err, place)
	}
	first := slices.IndexFunc(parts, func(part placeholder.Part) bool { return part.Placeholder != nil })
	if failures != nil || first < 0 || harmless(data) {
		return
	}
	reason := "YAML could misread its value; use the placeholder's filters or, for a number or one line, .Values.tf or .Values.var"
	if scope.Sensitive() {
		reason = "it is sensitive; use the placeholder's filters, or leave the work to the chart"
	}
	in.report(fmt.Errorf("a template can only print %s, because %s", parts[first].Placeholder, reason), place)
}
