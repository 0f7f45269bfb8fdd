package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// awkwardOutputs gives, for each output, its Terraform expression and the JSON that must arrive.
var awkwardOutputs = map[string][2]string{
	"big":     {`9007199254740993`, `9007199254740993`},
	"quota":   {`4651090`, `4651090`},
	"account": {`"012345678901"`, `"012345678901"`},
	"truth":   {`"true"`, `"true"`},
	"power":   {`"1e3"`, `"1e3"`},
	"norway":  {`"no"`, `"no"`},
	"pem": {`"-----BEGIN X-----\nAAAA\nBBBB\n-----END X-----\n"`,
		`"-----BEGIN X-----\nAAAA\nBBBB\n-----END X-----\n"`},
	"text": {`"\"it's\": ref+exec://x <tf:a.b> # end\""`, `"\"it's\": ref+exec://x <tf:a.b> # end\""`},
	"list": {`["a", 4651090, true, ["no"]]`, `["a",4651090,true,["no"]]`},
	"map":  {`{ "a.b" = { big = 9007199254740993 }, on = "off" }`, `{"a.b":{"big":9007199254740993},"on":"off"}`},
}

func TestAppliedStateArrivesExactlyInEveryRenderer(t *testing.T) {
	var module, values strings.Builder
	for name, output := range awkwardOutputs {
		fmt.Fprintf(&module, "resource \"terraform_data\" %q { input = %s }\n"+
			"output %[1]q { value = terraform_data.%[1]s.output }\n", name, output[0])
		fmt.Fprintf(&values, "%s: <tf:infra.%[1]s>, ", name)
	}
	module.WriteString(`output "braces" { value = "{{ x }}" }`)
	spec := "{" + values.String() + "braces: <tf:infra.braces%s>, printed: <tf:infra.quota | string>}"
	object := "{apiVersion: example.com/v1, kind: Thing, metadata: {name: thing}, spec: " + fmt.Sprintf(spec, "") + "}"
	chart := func(filter string) harness.Files {
		return harness.Files{
			"chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
			// Printing the number itself is what gives 4.65109e+06 with Helm's own values.
			"chart/templates/thing.yaml": "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: thing}\nspec:\n" +
				"  printed: \"{{ .Values.quota }}\"\n{{ omit .Values \"printed\" | toYaml | indent 2 }}",
			"chart/bowline.yaml": "helm: {values: " + fmt.Sprintf(spec, filter) + "}",
			"helmfile/helmfile.yaml": "releases: [{name: thing, chart: ../chart, values: [" +
				fmt.Sprintf(spec, filter) + "]}]",
		}
	}

	for _, program := range []string{"terraform", "tofu"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			harness.WriteFiles(t, dir, harness.Files{
				"main.tf": module.String(), "plain/thing.yaml": object,
				"kustomize/thing.yaml": object, "kustomize/kustomization.yaml": "resources: [thing.yaml]",
			})
			harness.Run(t, harness.Command{
				Program: program, Args: []string{"apply", "-auto-approve", "-input=false"}, Dir: dir,
			})
			generate := func(renderer string) harness.Result {
				return harness.Try(t, harness.Command{
					Program: harness.Bowline(t), Env: []string{"PATH="},
					Args: []string{
						"generate", filepath.Join(dir, renderer), "-o", "json", "--outputs",
						"infra=" + filepath.Join(dir, "terraform.tfstate"),
					},
				})
			}

			harness.WriteFiles(t, dir, chart(""))
			for _, renderer := range []string{"chart", "helmfile"} {
				if result := generate(renderer); result.ExitCode == 0 || result.Stdout != "" ||
					!strings.Contains(result.Stderr, "add | raw") {
					t.Errorf("%s must refuse a template, and gave %+v", renderer, result)
				}
			}

			harness.WriteFiles(t, dir, chart(" | raw"))
			want := map[string]string{"braces": `"{{ x }}"`, "printed": `"4651090"`}
			for name, output := range awkwardOutputs {
				want[name] = output[1]
			}
			for _, renderer := range []string{"plain", "kustomize", "chart", "helmfile"} {
				result := generate(renderer)
				var thing struct{ Spec map[string]json.RawMessage }
				if err := json.Unmarshal([]byte(result.Stdout), &thing); err != nil {
					t.Fatalf("%s: %v\n%s", renderer, err, result.Stderr)
				}
				for name, text := range want {
					if got := string(thing.Spec[name]); got != text {
						t.Errorf("%s: %s is %s, want %s", renderer, name, got, text)
					}
				}
			}
		})
	}
}
