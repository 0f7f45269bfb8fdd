package cluster

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bowline/bowline/generator/internal/preview"
)

func TestStatusIsOnlyThatOfThePresentSpec(t *testing.T) {
	type status = preview.ApplicationStatus
	healthy, outOfSync := status{Sync: "Synced", Health: "Healthy"}, status{Sync: "OutOfSync"}
	sources := strings.NewReplacer(
		"NEW", "{repoURL: r, targetRevision: b, plugin: {env: [{name: A, value: b}]}}",
		"OLD", "{repoURL: r, targetRevision: a, plugin: {env: [{name: A, value: b}]}}",
		"EDITED", "{repoURL: r, targetRevision: b, plugin: {env: [{name: A, value: a}]}}",
		"CHART", "{repoURL: c, chart: redis}",
	)
	const one, several = "{source: NEW}", "{sources: [CHART, NEW]}"
	compared := func(state, to string) string { return "sync: {status: " + state + ", comparedTo: {" + to + "}}" }
	synced := func(phase, source string) string {
		return compared("OutOfSync", "source: NEW") +
			", operationState: {phase: " + phase + ", syncResult: {source: " + source + "}}"
	}
	const blank, broken = "source: {repoURL: ''}, ", ", conditions: [{type: ComparisonError}]"
	for name, c := range map[string]struct {
		spec, status string
		want         status
	}{
		"compared":           {one, compared("Synced", "source: NEW"), healthy},
		"an older commit":    {one, compared("Synced", "source: OLD"), status{}},
		"an older parameter": {one, compared("Synced", "source: EDITED"), status{}},
		"empty fields": {"{source: {repoURL: r, path: '', helm: {}}}",
			compared("Synced", "source: {repoURL: r}"), healthy},
		"several":              {several, compared("Synced", blank+"sources: [CHART, NEW]"), healthy},
		"several, older":       {several, compared("Synced", blank+"sources: [CHART, OLD]"), status{}},
		"not synced yet":       {one, synced("Succeeded", "OLD"), outOfSync},
		"being synced":         {one, synced("Running", "NEW"), outOfSync},
		"drifted after a sync": {one, synced("Succeeded", "NEW"), status{Sync: "OutOfSync", Health: "Healthy"}},
		"a failed sync":        {one, synced("Failed", "NEW"), status{Sync: "OutOfSync", SyncFailed: true}},
		"an older failed sync": {one, synced("Failed", "OLD"), outOfSync},
		"a failed render": {one, compared("Unknown", "source: NEW") + broken,
			status{Sync: "Unknown", RenderFailed: true}},
		"an older failed render": {one, compared("Unknown", "source: OLD") + broken, status{}},
		"an invalid spec":        {one, "conditions: [{type: InvalidSpecError}]", status{RenderFailed: true}},
	} {
		var object unstructured.Unstructured
		text := sources.Replace("{spec: " + c.spec + ", status: {health: {status: Healthy}, " + c.status + "}}")
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		if got := applicationOf(&object); !reflect.DeepEqual(got.Status, c.want) {
			t.Errorf("%s: got %+v; want %+v", name, got.Status, c.want)
		}
	}
}
