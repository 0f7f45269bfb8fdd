package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// rootModule is a directory in which real terraform or tofu runs.
type rootModule struct {
	program, dir string
	env          []string
}

// newRootModule initialises a module whose backend has these settings, as JSON.
func newRootModule(t *testing.T, program, backend, settings, code string, env ...string) rootModule {
	t.Helper()
	m := rootModule{program, harness.TempDir(t), env}
	harness.WriteFiles(t, m.dir, harness.Files{
		"main.tf": code, "backend.tf.json": fmt.Sprintf(`{"terraform": {"backend": {%q: %s}}}`, backend, settings),
	})
	m.run(t, "init")
	return m
}

func (m rootModule) run(t *testing.T, args ...string) string {
	t.Helper()
	return harness.Run(t, harness.Command{Program: m.program, Args: args, Dir: m.dir, Env: m.env})
}

// apply takes variables as NAME=VALUE.
func (m rootModule) apply(t *testing.T, vars ...string) {
	t.Helper()
	args := []string{"apply", "-auto-approve"}
	for _, assignment := range vars {
		args = append(args, "-var", assignment)
	}
	m.run(t, args...)
}

// exactJSON keeps every digit, which reading it as YAML would not.
func exactJSON(t *testing.T, text string) (object harness.Object) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		t.Fatalf("%v, in: %s", err, text)
	}
	return object
}
