package doctor

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bowline/bowline/internal/argocd/application"
)

func TestInputsThatManifestGeneratePathsLeavesOut(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"apps/web/kustomization.yaml": {Data: []byte("resources: [../base]")},
		"apps/web/bowline.yaml":       {Data: []byte("sources: {infra: {module: ../../infra}}")},
		"apps/base/web.yaml":          {},
		"apps/other/web.yaml":         {},
		"infra/main.tf":               {},
	})
	if err != nil {
		t.Fatal(err)
	}
	for annotation, want := range map[string]string{
		"": "", "/": "", "..;/infra": "", ".;../base;/infra/*.tf": "",
		".;/infra": "apps/base/web.yaml", ".;../base;/inf": "infra/main.tf",
	} {
		apps, err := application.Parse(fmt.Appendf(nil, "{kind: Application, spec: {source: {path: apps/web}}, "+
			"metadata: {name: web, annotations: {argocd.argoproj.io/manifest-generate-paths: %q}}}", annotation))
		if err != nil {
			t.Fatal(err)
		}
		got := Source{Root: root, Dir: root + "/apps/web"}.CheckGeneratePaths(apps[0].GeneratePaths())
		if (len(got) == 0) != (want == "") || want != "" && !strings.Contains(fmt.Sprint(got), "to "+want+" would") {
			t.Errorf("%q: got %v, want a warning of %q", annotation, got, want)
		}
	}
}
