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
	app := argo.CreateApp(t, harness.AppSpec{
		RepoURL: harness.NewRepo(t, harness.Files{"README": ""}).URL, Manual: true,
	})
	argo.Kubectl(t, "create", "--dry-run=server", "--filename", harness.Checkout("examples", "drift", "cronjob.yaml"))
	for _, program := range []string{"terraform", "tofu"} {
		// In this backend, init creates a missing state. The plan's account can neither write nor lock.
		namespace := harness.UniqueName(t)
		secretReader(t, argo.Cluster, namespace)
		argo.Patch(t, "Role", namespace, "reader",
			`{"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}]}`)
		settings := harness.Object{"namespace": namespace, "secret_suffix": "state"}.String()
		m := newRootModule(t, program, "kubernetes", settings, code, "KUBE_CONFIG_PATH="+argo.Kubeconfig)
		m.run(t, "workspace", "new", "prod")
		before, after := harness.PlantSecret(t), harness.PlantSecret(t)
		m.apply(t, "password="+before)
		files, reader := harness.ReadFiles(t, m.dir), argo.KubeconfigFor(t, namespace, "reader")
		drift := func(password string, args ...string) harness.Result {
			result := harness.Try(t, harness.Command{
				Program: harness.Bowline(t), Dir: m.dir, Args: append([]string{"drift", "--program", program}, args...),
				Env: []string{
					"TF_VAR_password=" + password, "KUBE_CONFIG_PATH=" + reader, "KUBECONFIG=" + argo.Kubeconfig,
				},
			})
			if strings.Contains(result.Stdout, "planted") {
				t.Errorf("a value is in %s", result.Stdout)
			}
			return result
		}

		wantLines(t, drift(before), 0, `\. \(workspace prod\) has not drifted\.`)
		wantLines(t, drift(after, "--application", app.Name), 2, ` *update +terraform_data.db \(input\)`,
			` *update +output.password`)
		if got := drift(after, "-o", "json"); got.ExitCode != 2 ||
			exactJSON(t, got.Stdout).String("changes", "0", "address") != "terraform_data.db" {
			t.Errorf("got %+v", got)
		}
		wantRefusal(t, drift(before, "--workspace", "absent"), "no state yet")
		wantRefusal(t, drift(before, "--var", "unknown="+after), "undeclared variable")
		if !maps.Equal(files, harness.ReadFiles(t, m.dir)) {
			t.Error("the module's directory changed")
		}
	}
	events := eventsOf(t, argo, app, "TerraformDrifted")
	if len(events) != 2 || !strings.Contains(events[0], "terraform_data.db") {
		t.Errorf("the Events are %q", events)
	}
}

func TestDriftGivesVariablesToEveryCommandThatNeedsThem(t *testing.T) {
	t.Parallel()
	const note = `note=it's "a" $b \ c; d`
	for program, code := range map[string]string{
		"tofu": `variable "stage" {}
			terraform {
				backend "local" { path = "${var.stage}.tfstate" }
			}`,
		"terraform": `variable "stage" {
				type  = string
				const = true
			}`,
	} {
		m := rootModule{program: program, dir: harness.TempDir(t)}
		harness.WriteFiles(t, m.dir, harness.Files{
			"main.tf": code + `
				variable "note" {}
				module "stage" { source = "./${var.stage}" }
				output "note" { value = var.note }`,
			"prod/main.tf": "", "my prod.tfvars": `stage = "prod"`,
		})
		m.run(t, "init", "-var=stage=prod")
		m.apply(t, "stage=prod", note)
		for _, stage := range []string{"--var=stage=prod", "--var-file=my prod.tfvars"} {
			wantLines(t, bowlineIn(t, m.dir, "drift", "--program", program, stage, "--var", note), 0,
				`.* has not drifted\.`)
		}
	}
}
