package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestOneSourceCoversTheStacksOfTerragrunt(t *testing.T) {
	t.Parallel()
	settings, repo := harness.StartMinIO(t).Backend(""), harness.TempDir(t)
	const include = `include "root" { path = find_in_parent_folders("root.hcl") }` + "\n"
	const block = "terraform {\n backend \"s3\" {}\n}\n"
	harness.WriteFiles(t, repo, harness.Files{
		"live/root.hcl": fmt.Sprintf(`remote_state {
			backend = "s3"
			config  = merge(%s, { key = "${path_relative_to_include()}/terraform.tfstate" })
		}`, settings),
		"live/prod/vpc/terragrunt.hcl": include,
		"live/prod/vpc/main.tf":        block + `output "id" { value = "vpc-1" }`,
		"live/prod/db/terragrunt.hcl": include + `dependency "vpc" { config_path = "../vpc" }
			inputs = { vpc = dependency.vpc.outputs.id }`,
		"live/prod/db/main.tf": block + "variable \"vpc\" {}\n" + `output "host" { value = "db.${var.vpc}" }`,
		"app/app.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: app},
  data: {vpc: "<tf:vpc.id>", db: "<tf:db.host>"}}`,
	})
	harness.Run(t, harness.Command{
		Program: "terragrunt", Dir: filepath.Join(repo, "live"), Env: []string{"TG_TF_PATH=terraform"},
		Args: []string{"run", "--all", "--non-interactive", "apply"},
	})
	harness.Run(t, harness.Command{Program: "git", Args: []string{"init", "--quiet"}, Dir: repo})
	config := harness.WriteFile(t, "config.yaml", fmt.Sprintf(
		`sources: {stacks: {backend: s3, config: %s, modules: {key: ["prod/*"]}, allow: {projects: [shop]}}}`,
		settings))
	generate := func(dbConfig string) harness.Result {
		harness.WriteFiles(t, repo, harness.Files{"app/bowline.yaml": `sources:
  vpc: {module: ../live/prod/vpc, backendConfig: [bucket=state, key=prod/vpc/terraform.tfstate]}
  db: {module: ../live/prod/db, backendConfig: [` + dbConfig + `]}`})
		return bowlineIn(t, filepath.Join(repo, "app"), "generate", "--config", config, "--project", "shop")
	}
	wantLines(t, generate("bucket=state, key=prod/db/terraform.tfstate"), 0, ` *vpc: vpc-1`, ` *db: db.vpc-1`)
	wantRefusal(t, generate("bucket=state, key=staging/db/terraform.tfstate"), "none of the operator's sources")
	wantRefusal(t, generate(""), "does not read terragrunt.hcl")
}
