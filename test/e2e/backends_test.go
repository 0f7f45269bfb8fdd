package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

const everyTypeModule = `
variable "secret" { sensitive = true }
variable "padding" { default = "" }
resource "terraform_data" "padding" { input = var.padding }
output "workspace" { value = terraform.workspace }
output "big" { value = 9007199254740993 }
output "third" { value = 1 / 3 }
output "account" { value = "012345678901" }
output "text" { value = "é <a> & \"b\"\n" }
output "nested" { value = { list = tolist(["a"]), none = null, on = true } }
output "secret" {
  value     = var.secret
  sensitive = true
}`

// listOutputs runs `bowline outputs` on the one source in an operator's file.
func listOutputs(t *testing.T, source string, env []string, args ...string) harness.Result {
	t.Helper()
	config := harness.WriteFile(t, "config.yaml", "sources: {infra: "+source+"}")
	return harness.Try(t, harness.Command{
		Program: harness.Bowline(t), Env: env, Args: append([]string{"outputs", "infra", "--config", config}, args...),
	})
}

var exactOutputs = []string{"--show-sensitive", "--output=json"}

func (m rootModule) wantSameOutputs(t *testing.T, got harness.Result) {
	t.Helper()
	want := exactJSON(t, m.run(t, "output", "-json")).String()
	if got.ExitCode != 0 || exactJSON(t, got.Stdout).String() != want {
		t.Errorf("got %s%s\nwant %s", got.Stdout, got.Stderr, want)
	}
}

// wantEverySettingAccepted gives Bowline the whole schema of the backend, which init saves with a null
// for each setting that was left out. A name that Bowline lacks would make it refuse the operator's file.
func (m rootModule) wantEverySettingAccepted(t *testing.T, backend string) {
	t.Helper()
	var saved struct {
		Backend struct{ Config json.RawMessage }
	}
	text := harness.ReadFile(t, filepath.Join(m.dir, ".terraform", "terraform.tfstate"))
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, ": null", `: ""`)), &saved); err != nil {
		t.Fatal(err)
	}
	sources := fmt.Sprintf("{backend: local, config: {path: %q}}, whole: {backend: %s, config: %s}",
		harness.WriteFile(t, "outputs.json", "{}"), backend, saved.Backend.Config)
	if got := listOutputs(t, sources, nil); got.ExitCode != 0 {
		t.Errorf("with every setting of %s: %s", m.program, got.Stderr)
	}
}

func wantRefusal(t *testing.T, got harness.Result, text string) {
	t.Helper()
	if got.ExitCode != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, text) {
		t.Errorf("got exit code %d and %s%s\nwant only an error with %q", got.ExitCode, got.Stdout, got.Stderr, text)
	}
}

func TestBackendsReadWhatTerraformWrote(t *testing.T) {
	t.Parallel()
	// This does not compress, so Consul, Kubernetes and PostgreSQL each give the state in parts.
	noise := make([]byte, 700_000)
	_, _ = rand.Read(noise)
	padding := harness.Files{
		"padding.auto.tfvars.json": harness.Object{"padding": base64.StdEncoding.EncodeToString(noise)}.String(),
	}
	for backend, start := range map[string]func(*testing.T) stateServer{
		"s3": startS3State, "pg": startPostgresState, "consul": startConsulState, "http": startHTTPState,
		"kubernetes": startKubernetesState, "azurerm": startAzureState, "gcs": startGCSState,
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			source := func(settings string) string {
				return fmt.Sprintf("{backend: %s, config: %s}", backend, settings)
			}
			wantRefusal(t, listOutputs(t, source(server.reader("absent")), server.env), "no state yet")
			for _, program := range []string{"terraform", "tofu"} {
				m := newRootModule(t, program, backend, server.writer(program), everyTypeModule, server.env...)
				reader := source(server.reader(program))
				secret := "secret=" + harness.PlantSecret(t)
				m.apply(t, secret)
				m.wantSameOutputs(t, listOutputs(t, reader, server.env, exactOutputs...))
				m.wantEverySettingAccepted(t, backend)
				if backend == "http" {
					continue
				}
				wantRefusal(t, listOutputs(t, reader, server.env, "--workspace=pr-7"), "no state yet")
				// This would fail if the read had created the workspace.
				m.run(t, "workspace", "new", "pr-7")
				// OpenTofu does not cut a state to fit a Secret.
				if backend != "kubernetes" || program != "tofu" {
					harness.WriteFiles(t, m.dir, padding)
				}
				m.apply(t, secret)
				m.wantSameOutputs(t, listOutputs(t, reader, server.env, append(exactOutputs, "--workspace=pr-7")...))
				m.wantSameOutputs(t, harness.Try(t, harness.Command{
					Program: harness.Bowline(t), Env: server.env,
					Args: append([]string{"outputs", m.dir, "--workspace=pr-7"}, exactOutputs...),
				}))
			}
			if server.stranger != nil {
				wantRefusal(t, listOutputs(t, source(server.stranger("terraform")), server.env), "access denied")
			}
		})
	}
}

func TestEncryptedStateFromTofu(t *testing.T) {
	t.Parallel()
	passphrase := harness.PlantSecret(t)
	encryption := func(passphrase string) string {
		return fmt.Sprintf(`key_provider "pbkdf2" "main" {
			passphrase = %q
			iterations = 200000
		}
		method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
		state { method = method.aes_gcm.main }`, passphrase)
	}
	server := startHTTPState(t)
	m := newRootModule(t, "tofu", "http", server.writer("state"), everyTypeModule,
		"TF_ENCRYPTION="+encryption(passphrase))
	m.apply(t, "secret="+harness.PlantSecret(t))
	source := func(name, more string, args ...any) string {
		return fmt.Sprintf("{backend: http, config: %s, %s}", server.reader(name), fmt.Sprintf(more, args...))
	}
	byTofu := func(name, passphrase string) string {
		return source(name, "exec: tofu, encryption: {configFile: %q}",
			harness.WriteFile(t, "encryption.hcl", encryption(passphrase)))
	}

	wantRefusal(t, listOutputs(t, source("state", ""), nil), "the state is encrypted")
	m.wantSameOutputs(t, listOutputs(t, source("state", ""), m.env, exactOutputs...))
	m.wantSameOutputs(t, listOutputs(t, source("state", "encryption: {passphraseFile: %q}",
		harness.WriteFile(t, "passphrase", passphrase+"\n")), nil, exactOutputs...))
	m.wantSameOutputs(t, listOutputs(t, byTofu("state", passphrase), nil, exactOutputs...))
	wantRefusal(t, listOutputs(t, byTofu("state", harness.PlantSecret(t)), nil), "the state is encrypted")
	wantRefusal(t, listOutputs(t, byTofu("absent", passphrase), nil), "no state yet")
}

func TestEncryptedStateWithAChainAndAdditionalData(t *testing.T) {
	t.Parallel()
	passphrase := harness.PlantSecret(t)
	encryption := fmt.Sprintf(`key_provider "pbkdf2" "first" {
			passphrase               = %q
			iterations               = 200000
			key_length               = 64
			encrypted_metadata_alias = "renamed"
		}
		key_provider "pbkdf2" "second" {
			chain      = key_provider.pbkdf2.first
			iterations = 200000
		}
		method "aes_gcm" "main" {
			keys = key_provider.pbkdf2.second
			aad  = [1, 2, 255]
		}
		state { method = method.aes_gcm.main }`, passphrase)
	m := newRootModule(t, "tofu", "local", "{}", everyTypeModule, "TF_ENCRYPTION="+encryption)
	m.apply(t, "secret="+harness.PlantSecret(t))
	source := func(key, text string) string {
		return fmt.Sprintf("{backend: local, config: {path: %q}, encryption: {%s: %q}}",
			filepath.Join(m.dir, "terraform.tfstate"), key, harness.WriteFile(t, key, text))
	}
	m.wantSameOutputs(t, listOutputs(t, source("configFile", encryption), nil, exactOutputs...))
	wantRefusal(t, listOutputs(t, source("passphraseFile", passphrase), nil), "exec: tofu")
}

func TestOutputsCommandMasksAndAppliesPolicy(t *testing.T) {
	t.Parallel()
	secret := harness.PlantSecret(t)
	m := newRootModule(t, "terraform", "local", "{}", everyTypeModule)
	m.apply(t, "secret="+secret)
	source := fmt.Sprintf("{backend: local, config: {path: %q}, allow: {projects: [shop]}}",
		filepath.Join(m.dir, "terraform.tfstate"))
	for _, args := range [][]string{nil, {"--project=shop", "--show-sensitive"}} {
		wantLines(t, listOutputs(t, source, nil, args...), 0, `big +number +9007199254740993`,
			`secret +string +\(sensitive\)`)
	}
	wantRefusal(t, listOutputs(t, source, nil, "--project=blog"), `project "blog" may not use it`)

	// What it saves stands in for the source, and holds no sensitive value.
	saved := listOutputs(t, source, nil, "--output=json").Stdout
	if strings.Contains(saved, secret) {
		t.Errorf("the sensitive value is in %s", saved)
	}
	harness.WriteFiles(t, m.dir, harness.Files{
		"dev.json": saved, "bowline.yaml": `sources: {saved: {file: "<var:env>.json"}}`,
	})
	wantLines(t, bowlineIn(t, m.dir, "outputs", "--var", "env=dev"), 0, `saved.account +string +"012345678901"`)
}
