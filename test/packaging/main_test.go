// Package packaging tests Bowline as it is shipped: installed from a clone, in its image, and as a Helm chart.
package packaging

import (
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// shop is a helmfile whose chart gets a Terraform output.
var shop = harness.Files{
	"bowline.yaml": "sources: {infra: {file: outputs.json}}\n",
	"outputs.json": `{"host": {"type": "string", "value": "db.internal"}}`,
	"helmfile.yaml": "releases: [{name: shop, namespace: shop, chart: ./chart, " +
		"values: [{host: '<tf:infra.host>'}]}]\n",
	"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}\n",
	"chart/templates/settings.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {host: {{ quote .Values.host }}}
`,
}

func checkShop(t *testing.T, manifests string) {
	t.Helper()
	objects := harness.ParseObjects(t, manifests)
	if len(objects) != 1 || objects[0].Namespace() != "shop" || objects[0].String("data", "host") != "db.internal" {
		t.Errorf("the render is:\n%s", manifests)
	}
}
