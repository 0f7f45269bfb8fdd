package settings

import (
	"strings"
	"testing"
)

// FuzzParse checks that any bowline.yaml gives settings that can be validated, or an error that names the file.
func FuzzParse(f *testing.F) {
	f.Add(`sources: {infra: {from: "infra-<var:env>"}}
vars: &vars {env: dev, port: 80}
helmfile: {selectors: [tier=web], stateValues: {<<: *vars, list: [1, {a: ~}]}}
helm: {version: 4, values: *vars}
patches: [{patch: "{}", target: {kind: Deployment}}]
`)
	f.Add("helm: {values: &a {a: *a}}")
	f.Add("helm: {values: {? [a]: b, 1: .nan}}")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse([]byte(text))
		if err == nil {
			_ = s.Validate()
		} else if !strings.HasPrefix(err.Error(), FileName+": ") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}
