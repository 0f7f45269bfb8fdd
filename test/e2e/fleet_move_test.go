package e2e

import (
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// asPlugin gives Bowline what an Application's helm block gave Argo CD.
func asPlugin(t *testing.T, helm harness.Object) harness.Object {
	parameters := []harness.Parameter{{Name: "helm.valueFiles", Array: helm.Strings("valueFiles")}}
	for key := range helm {
		switch key {
		case "values", "valuesObject":
			parameters = append(parameters, harness.Parameter{Name: "helm.values", String: helm.String(key)})
		case "releaseName":
			parameters = append(parameters, harness.Parameter{Name: "helm.releaseName", String: helm.String(key)})
		case "valueFiles":
		default:
			t.Errorf("the test cannot move helm.%s", key)
		}
	}
	return harness.Object{"name": "bowline", "parameters": parameters}
}

func TestARealFleetsHelmApplicationsMoveToBowlineWithAnEmptyDiff(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, harness.ReadFiles(t, harness.Fleet(t, "repo")))
	bowline := func(args ...string) string {
		return harness.Run(t, harness.Command{Program: harness.Bowline(t), Dir: repo.Dir, Args: args})
	}
	var native, moved []string
	for _, app := range harness.ParseObjects(t, bowline("generate", "-f", harness.Fleet(t, "production.yaml"))) {
		source := app.Object("spec", "source")
		if app.Kind() != "Application" || !harness.InFleetRepository(app) || source.Object("helm") == nil {
			continue
		}
		native = append(native, app.String())
		source["plugin"] = asPlugin(t, source.Object("helm"))
		delete(source, "helm")
		moved = append(moved, app.String())
	}
	repo.Commit(t, harness.Files{"apps.yaml": strings.Join(native, "\n---\n")})
	harness.WriteFiles(t, repo.Dir, harness.Files{"apps.yaml": strings.Join(moved, "\n---\n")})
	if report := bowline("diff", "-f", "apps.yaml"); report != "" || len(moved) < 50 {
		t.Errorf("moving %d Applications changes\n%s", len(moved), report)
	}
}
