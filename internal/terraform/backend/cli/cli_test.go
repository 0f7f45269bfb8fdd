//go:build e2e

package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// No backend is registered here, so the local one takes the path of those that only the program can read.
func TestTheProgramReadsOtherBackends(t *testing.T) {
	// The state names a provider that is not installed, as real ones do.
	const state = `{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "l",
		"outputs": {"big": {"value": 9007199254740993, "type": "number"}},
		"resources": [{"mode": "managed", "type": "cloud_db", "name": "a",
			"provider": "provider[\"example.com/acme/cloud\"]", "instances": [{"attributes": {}}]}]}`
	for _, program := range []string{"terraform", "tofu"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "pr-7", "terraform.tfstate")
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(state), 0o644)); err != nil {
			t.Fatal(err)
		}
		reader, err := Kind.Open(t.Context(),
			backend.Settings{"program": {Text: program}, "backend": {Text: "local"}, "config": {Block: backend.Settings{
				"path": {Text: filepath.Join(dir, "default.tfstate")}, "workspace_dir": {Text: dir},
			}}})
		if err != nil {
			t.Fatal(err)
		}
		found, err := reader.Read(t.Context(), backend.Request{Workspace: "pr-7"})
		if err != nil {
			t.Fatal(err)
		}
		if set, err := outputs.Decode(found.Body, nil); err != nil ||
			string(set.Outputs["big"].Value) != "9007199254740993" {
			t.Errorf("%s: got %v, %v", program, set, err)
		}
		for _, workspace := range []string{"default", "pr-8"} {
			_, err := reader.Read(t.Context(), backend.Request{Workspace: workspace})
			if !errors.Is(err, outputs.ErrNoState) {
				t.Errorf("%s, workspace %s: got %v", program, workspace, err)
			}
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("%s created something: %v", program, entries)
		}

		// The default workspace's state is the one whose providers init asks for.
		if err := os.Rename(path, filepath.Join(dir, "default.tfstate")); err != nil {
			t.Fatal(err)
		}
		if _, err := reader.Read(t.Context(), backend.Request{Workspace: "default"}); err != nil {
			t.Errorf("%s: %v", program, err)
		}
	}
}
