package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestDriftPlansAndChangesNothing(t *testing.T) {
	t.Parallel()
	const code = `
variable "password" { sensitive = true }
resource "terraform_data" "db" { input = var.password }
output "password" {
  value     = var.password
  sensitive = true
}`
	argo := harness.ArgoCD(t)
	app := argo.CreateApp(t, harness.AppSpec{RepoURL: harness.NewRepo(t, harness.Files{"README": ""}).URL, Manual: true})
	argo.Kubectl(t, "create", "--dry-run=server", "--filename", harness.Checkout("examples", "drift", "cronjob.yaml"))
	for _, program := range []string{"terraform", "tofu"} {
		// In this backend, init creates a missing state. The plan's account can neither write nor lock.
		namespace := harness.UniqueName(t)
		secretReader(t, argo.Cluster, namespace)
		argo.Patch(t, "Role", namespace, "reader", `{"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}]}`)
		settings := harness.Object{"namespace": namespace, "secret_suffix": "state"}.String()
		m := newRootModule(t, program, "kubernetes", settings, code, "KUBE_CONFIG_PATH="+argo.Kubeconfig)
		m.run(t, "workspace", "new", "prod")
		before, after := harness.PlantSecret(t), harness.PlantSecret(t)
		m.apply(t, "password="+before)
		files, reader := harness.ReadFiles(t, m.dir), argo.KubeconfigFor(t, namespace, "reader")
		drift := func(password string, args ...string) harness.Result {
			result := harness.Try(t, harness.Command{
				Program: harness.Bowline(t), Dir: m.dir, Args: append([]string{"drift", "--program", program}, args...),
				Env: []string{"TF_VAR_password=" + password, "KUBE_CONFIG_PATH=" + reader, "KUBECONFIG=" + argo.Kubeconfig},
			})
			if strings.Contains(result.Stdout, "planted") {
				t.Errorf("a value is in %s", result.Stdout)
			}
			return result
		}

		wantLines(t, drift(before), 0, `\. \(workspace prod\) has not drifted\.`)
		wantLines(t, drift(after, "--application", app.Name), 2, ` *update +terraform_data.db \(input\)`, ` *update +output.password`)
		if got := drift(after, "-o", "json"); got.ExitCode != 2 || exactJSON(t, got.Stdout).String("changes", "0", "address") != "terraform_data.db" {
			t.Errorf("got %+v", got)
		}
		wantRefusal(t, drift(before, "--workspace", "absent"), "no state yet")
		wantRefusal(t, drift(before, "--var", "unknown="+after), program+" plan failed")
		if !maps.Equal(files, harness.ReadFiles(t, m.dir)) {
			t.Error("the module's directory changed")
		}
	}
	events := eventsOf(t, argo, app, "TerraformDrifted")
	if len(events) != 2 || !strings.Contains(events[0], "terraform_data.db") {
		t.Errorf("the Events are %q", events)
	}
}
