package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// TestOutputChangeReachesAnApplicationAndItsPreview is the whole product at once, with the watcher
// and the generator run from the Helm chart.
func TestOutputChangeReachesAnApplicationAndItsPreview(t *testing.T) {
	argo, gitea, minio := harness.ArgoCD(t), harness.StartGitea(t), harness.StartMinIO(t)
	apply := storyInfrastructure(t, minio)
	apply("db-1.internal")
	repo := gitea.NewRepo(t, "shop", withSettingsChart(harness.Files{
		"helmfile.yaml": storyHelmfile("blue"),
		"bowline.lock":  "{version: 1, sources: [{source: story, outputs: {db_host: db-1.internal}}]}",
	}))
	argo.Configure(t, fmt.Sprintf(`
sources:
  story: {backend: s3, config: %s, allow: {repos: [%q]}}
forges:
  story: {type: gitea, api: %q, tokenFile: %q, allow: {repos: [acme/shop]}}
`, minio.Backend("shop.tfstate"), repo.URL, gitea.URL, harness.WriteFile(t, "token", gitea.Token)))
	installed := newServices(t, argo)
	installed.helmInstall(t)
	installed.start(t, harness.Bowline(t))
	t.Run("LeastPrivilege", installed.checkPrivileges)

	app := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL})
	app.WaitSynced(t, repo.Head(t))
	expect := func(namespace, colour, host string) {
		t.Helper()
		argo.WaitValue(t, "ConfigMap", namespace, "shop", fmt.Sprintf(`{"colour":%q,"host":%q}`, colour, host), "data")
	}
	expect(app.Namespace, "blue", "db-1.internal")
	locked := argo.CreateApp(t,
		harness.AppSpec{RepoURL: repo.URL, Parameters: []harness.Parameter{{Name: "lock", String: "true"}}})
	expect(locked.Namespace, "blue", "db-1.internal")

	repo.Git(t, "switch", "--create", "green")
	repo.Commit(t, harness.Files{"helmfile.yaml": storyHelmfile("green")})
	repo.Git(t, "push", "origin", "green")
	gitea.API(t, http.MethodPost, "/repos/acme/shop/pulls",
		`{"title": "Paint it green", "head": "green", "base": "main"}`)
	argo.Apply(t, fmt.Sprintf(storyPreviews, repo.URL))
	t.Cleanup(func() { argo.Delete(t, "ApplicationSet", harness.ArgoNamespace, "story") })
	const preview = "story-pr-1"
	argo.App(preview).WaitSynced(t, repo.Head(t))
	expect(preview, "green", "db-1.internal")

	apply("db-2.internal")
	installed.applied(t)
	expect(app.Namespace, "blue", "db-2.internal")
	expect(preview, "green", "db-2.internal")
	harness.Eventually(t, "an Event that names the output", func() error {
		for _, event := range argo.List(t, "Event", harness.ArgoNamespace) {
			if event.String("involvedObject", "name") == preview &&
				strings.Contains(event.String("message"), "db_host") {
				return nil
			}
		}
		return harness.ErrNotFound
	})
	harness.Eventually(t, "an Event that says the lock is behind", func() error {
		if len(eventsOf(t, argo, locked, "OutputsPending")) == 0 {
			return harness.ErrNotFound
		}
		return nil
	})
	expect(locked.Namespace, "blue", "db-1.internal")
	t.Run("MonitoredMetricsExist", installed.checkMetrics)

	gitea.API(t, http.MethodPatch, "/repos/acme/shop/pulls/1", `{"state": "closed"}`)
	argo.WaitGone(t, "Application", harness.ArgoNamespace, preview)
	argo.WaitGone(t, "Namespace", "", preview)
	expect(app.Namespace, "blue", "db-2.internal")

	installed.checkNothingWasForbidden(t)
}

func storyHelmfile(colour string) string {
	return "releases: [{name: shop, chart: ./chart, values: [{data: {colour: " + colour +
		", host: '<tf:story.db_host>'}}]}]\n"
}

const storyPreviews = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: story}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - plugin:
        configMapRef: {name: bowline}
        requeueAfterSeconds: 2
        input:
          parameters: {forge: story, repo: acme/shop}
  template:
    metadata: {name: "story-pr-{{.number}}"}
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: "story-pr-{{.number}}"}
      source:
        repoURL: %q
        targetRevision: "{{.head_sha}}"
        path: .
        plugin:
          name: bowline
          parameters:
            - {name: namespace, string: "story-pr-{{.number}}"}
            - {name: createNamespace, string: "true"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
`

// storyInfrastructure makes a Terraform module with its state in MinIO, and returns its apply. The
// state also holds a secret, which must reach no log.
func storyInfrastructure(t *testing.T, minio *harness.MinIO) (apply func(host string)) {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"backend.tf.json": `{"terraform": {"backend": {"s3": ` + minio.Backend("shop.tfstate") + `}}}`,
		"main.tf": fmt.Sprintf(`
variable "host" {}
resource "terraform_data" "db" { input = var.host }
output "db_host" { value = terraform_data.db.output }
output "db_password" {
  value     = %q
  sensitive = true
}
`, harness.PlantSecret(t)),
	})
	harness.Run(t, harness.Command{Program: "terraform", Dir: dir, Args: []string{"init"}})
	return func(host string) {
		harness.Run(
			t,
			harness.Command{
				Program: "terraform", Dir: dir, Args: []string{"apply", "-auto-approve", "-var", "host=" + host},
			},
		)
	}
}
