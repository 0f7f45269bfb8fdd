package helm

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A new release of Helm needs new constants, and with a new client-go a new builtInAPIVersions.
func TestCapabilitiesAreThoseOfTheLinkedHelm(t *testing.T) {
	for module, version := range map[string]string{"helm.sh/helm/v3": helm3Version, "helm.sh/helm/v4": helm4Version} {
		printed, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Version}} {{.GoMod}}",
			module).Output()
		if err != nil {
			t.Fatal(err)
		}
		linked, path, _ := strings.Cut(strings.TrimSpace(string(printed)), " ")
		if linked != version {
			t.Errorf("%s is at %s, and charts are told %s", module, linked, version)
		}
		requirements, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		client := "k8s.io/client-go v0." + strings.TrimPrefix(kubeClientVersion, "v1.") + "."
		if !strings.Contains(string(requirements), client) {
			t.Errorf("%s %s does not require %s*", module, linked, client)
		}
	}
}
