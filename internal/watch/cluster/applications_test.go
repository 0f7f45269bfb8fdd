package cluster

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/watch"
)

func TestTrim(t *testing.T) {
	for text, want := range map[string]watch.Application{
		`{metadata: {name: web, namespace: team},
		  spec: {syncPolicy: {automated: {selfHeal: true, enabled: false}},
		    sources: [{repoURL: a, chart: c}, {repoURL: b, path: found},
		      {repoURL: b, path: named, plugin: {name: bowline}}]},
		  status: {sourceTypes: [Helm, Plugin, Plugin], sync: {status: Synced, revisions: [r0, r1, r2]}}}`: {
			ID: "team_web", Namespace: "team", Name: "web", Reconciled: true, Rendered: true,
			Sources: []watch.Source{{Repo: "b", Path: "found", Revision: "r1"},
				{Repo: "b", Path: "named", Revision: "r2", Plugin: "bowline"}},
		},
		`{metadata: {name: failing, namespace: argocd, annotations: {argocd.argoproj.io/refresh: hard}},
		  spec: {syncPolicy: {automated: {selfHeal: true}}, source: {repoURL: a, path: p}},
		  status: {sync: {status: Unknown}}}`: {
			ID: "failing", Namespace: "argocd", Name: "failing", Automated: true, SelfHeal: true,
			Refreshing: true, Reconciled: true, Sources: []watch.Source{{Repo: "a", Path: "p"}},
		},
		`{metadata: {name: stuck, namespace: argocd}, spec: {syncPolicy: {automated: {}}},
		  status: {sync: {revision: r1}, operationState: {phase: Failed, syncResult: {revision: r1}}}}`: {
			ID: "stuck", Namespace: "argocd", Name: "stuck", Automated: true, SyncFailed: true,
		},
		`{metadata: {name: moved, namespace: argocd},
		  status: {sync: {revisions: [r2]}, operationState: {phase: Failed, syncResult: {revisions: [r1]}}}}`: {
			ID: "moved", Namespace: "argocd", Name: "moved",
		},
		`{metadata: {name: native, namespace: argocd}, spec: {source: {repoURL: a}}, status: {sourceType: ` +
			`Kustomize, sync: {status: OutOfSync}}}`: {
			ID: "native", Namespace: "argocd", Name: "native", Reconciled: true, Rendered: true,
		},
	} {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		if got := trim(&object, "argocd").(*trimmed).app; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
