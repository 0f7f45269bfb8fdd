package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

const sleeperManifests = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

const sleeperSet = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %[1]s}
spec:
  goTemplate: true
  generators:
    - plugin:
        configMapRef: {name: %[2]s}
        requeueAfterSeconds: 1
        input:
          parameters: {forge: %[2]s, repo: acme/sleeper, sleepAfter: 8s, status: true, comment: true,
            ports: 32701-32709, url: "https://{name}.example.com:{port}"}
  template:
    metadata: {name: "{{ .name }}"}
    spec:
      project: default
      destination: {server: https://kubernetes.default.svc, namespace: %[1]s}
      syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
      source:
        repoURL: %[3]q
        targetRevision: "{{ .head_sha }}"
        path: .
        plugin: {name: bowline, parameters: [{name: sleep, string: "{{ .asleep }}"}]}
`

func (r *previewRig) sleepAndStatus(t *testing.T) {
	set := r.name + "-sleep"
	repo := r.gitea.NewRepo(t, "sleeper", harness.Files{"db.yaml": sleeperManifests})
	commit := pushBranch(t, repo, "nap", "file")
	r.openPull(t, "sleeper", "nap", "Nap")
	r.applySet(t, fmt.Sprintf(sleeperSet, set, r.name, repo.URL))
	var name string
	for name = range r.waitApplications(t, set, 1) {
	}
	claim := r.WaitFor(t, "PersistentVolumeClaim", set, "data").String("metadata", "uid")
	url := "https://" + name + ".example.com:32701"
	hasStatus := func(state, description string) error {
		statuses := r.gitea.API(t, http.MethodGet, "/repos/acme/sleeper/commits/"+commit+"/statuses", "")
		for _, status := range statuses.Objects("items") {
			if status.String("context") == "bowline-preview/"+set && status.String("target_url") == url &&
				status.String("status") == state && strings.Contains(status.String("description"), description) {
				return nil
			}
		}
		return fmt.Errorf("the statuses are %v", statuses)
	}
	replicas := func() string {
		deployment, _ := r.Get("Deployment", set, "db")
		return deployment.String("spec", "replicas")
	}

	r.WaitValue(t, "Deployment", set, "db", "0", "spec", "replicas")
	r.waitComment(t, "sleeper", "1", "is asleep", "To wake it, push a commit", url)
	harness.Eventually(t, "a status that says it sleeps", func() error { return hasStatus("success", "asleep") })
	r.reconcile(t, set)
	if spec := r.applications(t, set)[name].String("spec", "source", "plugin"); !strings.Contains(spec, "true") {
		t.Fatalf("Bowline's own comment or status woke the preview: %s", spec)
	}

	commit = pushBranch(t, repo, "nap", "file")
	woke := false
	harness.Eventually(t, "the push to wake it", func() error {
		woke = woke || replicas() == "1"
		if woke && hasStatus("pending", "being deployed") == nil {
			return nil
		}
		// On a machine that stalls, it can fall asleep again before anything has looked.
		if hasStatus("success", "asleep") == nil {
			commit = pushBranch(t, repo, "nap", "file")
		}
		return fmt.Errorf("it has %s replicas; %v", replicas(), hasStatus("pending", "being deployed"))
	})
	kept := r.WaitFor(t, "PersistentVolumeClaim", set, "data")
	if kept.String("metadata", "uid") != claim || kept.String("metadata", "deletionTimestamp") != "" {
		t.Errorf("the volume claim was not kept: %v", kept)
	}

	commit = repo.Commit(t, harness.Files{"db.yaml": "kind: ["})
	repo.Git(t, "push", "--quiet", "origin", "HEAD:refs/heads/nap")
	r.waitComment(t, "sleeper", "1", "Commit: "+commit[:8], "Argo CD cannot render it")
	harness.Eventually(t, "a status that says it failed", func() error { return hasStatus("failure", "cannot render") })
}
