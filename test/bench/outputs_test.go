//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
	"github.com/bowline/bowline/test/load"
)

// The outputs that platform's database gets: ordinary ones, or ones that YAML could misread and a secret.
const (
	ordinaryOutputs = `{"name": {"type": "string", "value": "shop"}, "account": {"type": "string", "value": "acme"},
		"quota": {"type": "number", "value": 500}, "password": {"type": "string", "value": "example-password"}}`
	awkwardOutputs = `{"name": {"type": "string", "value": "shop"}, "account": {"type": "string", "value": "007123"},
		"quota": {"type": "number", "value": 4651090},
		"password": {"type": "string", "value": "Tr0ub4dor's, \"3\" #horses", "sensitive": true}}`
)

func platformWith(t *testing.T, outputs string) harness.Files {
	const name, database = "helmfile.yaml.gotmpl", "values: [{auth: {postgresPassword: {{ .Values.password }}}}]"
	files := corpus("platform")(t)
	if !strings.Contains(files[name], database) {
		t.Fatal("platform's database has other values than the benchmark expects")
	}
	files[name] = "values:\n- db: {name: <tf:infra.name>, account: <tf:infra.account>, quota: <tf:infra.quota>,\n" +
		"    password: <tf:infra.password>}\n" + strings.Replace(files[name], database, `values:
      - auth: {database: {{ .Values.db.name }}, postgresPassword: {{ .Values.db.password }}}
        commonAnnotations: {account: {{ .Values.db.account }}, quota: "{{ .Values.db.quota }}"}`, 1)
	files["outputs.json"] = outputs
	files["bowline.yaml"] = "sources: {infra: {file: outputs.json, allowSensitive: true}}\n"
	return files
}

// runOutputs has Bowline as its own peer: what awkward and sensitive outputs cost, against ordinary ones.
func runOutputs(t *testing.T, charts *editions) {
	for _, r := range []row{
		{name: "outputs-cold", work: work{cold: true}, target: "at most 1.5 times the ordinary time"},
		{name: "outputs-cached", target: "one release is rendered again"},
	} {
		t.Run(r.name, func(t *testing.T) {
			with := func(outputs string) result {
				r.work.root, r.work.charts = checkout(t, platformWith(t, outputs)), charts
				return measure(t, startSidecar(t, load.NewClient(t)), r.work, true)
			}
			ordinary, awkward := with(ordinaryOutputs), with(awkwardOutputs)
			fmt.Printf("| %s, ordinary / awkward and sensitive | %s | %s | %s / %s | %d / %d MiB | %s |\n", r.name,
				ratio(ordinary.idle, awkward.idle), ratio(ordinary.loaded, awkward.loaded),
				short(ordinary.cpu), short(awkward.cpu), ordinary.peakMiB, awkward.peakMiB, r.target)
		})
	}
}
