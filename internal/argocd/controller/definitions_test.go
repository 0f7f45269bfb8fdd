package controller

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// The real definitions are those of the Argo CD in go.mod. ARGOCD_SOURCE names a checkout of another version.
func TestDefinitionsPassAllThatArgoCDsDo(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/argoproj/argo-cd/v2").Output()
	if err != nil {
		t.Fatal(err)
	}
	source := cmp.Or(os.Getenv("ARGOCD_SOURCE"), strings.TrimSpace(string(module)))
	for _, ours := range new(Settings).Definitions() {
		name := strings.TrimSuffix(ours.Name, "s.argoproj.io")
		theirs, err := os.ReadFile(filepath.Join(source, "manifests", "crds", name+"-crd.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		compareSchemas(t, name, specSchema(t, ours.JSON), specSchema(t, theirs))
	}
}

func specSchema(t *testing.T, text []byte) extensionsv1.JSONSchemaProps {
	var definition extensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &definition); err != nil {
		t.Fatal(err)
	}
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

func compareSchemas(t *testing.T, path string, ours, theirs extensionsv1.JSONSchemaProps) {
	if ours.XPreserveUnknownFields != nil {
		return
	}
	if ours.Type != theirs.Type || ours.XIntOrString != theirs.XIntOrString || theirs.XPreserveUnknownFields != nil ||
		!reflect.DeepEqual(ours.Enum, theirs.Enum) {
		t.Errorf("%s has the type %q, and not %q, or other values", path, ours.Type, theirs.Type)
		return
	}
	for _, name := range ours.Required {
		if !slices.Contains(theirs.Required, name) {
			t.Errorf("%s.%s is not required", path, name)
		}
	}
	for name, field := range theirs.Properties {
		compareSchemas(t, path+"."+name, ours.Properties[name], field)
	}
	if theirs.Items != nil {
		compareSchemas(t, path+"[]", *ours.Items.Schema, *theirs.Items.Schema)
	}
	if theirs.AdditionalProperties != nil {
		compareSchemas(t, path+".*", *ours.AdditionalProperties.Schema, *theirs.AdditionalProperties.Schema)
	}
}
