package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestTerranetesExample(t *testing.T) {
	argo, dir := harness.ArgoCD(t), harness.Checkout("examples", "terranetes")
	wantLines(t, bowlineIn(t, dir, "generate", "database", "--outputs", "network=network.json"), 0, `- subnet-0b2$`,
		`database/[0-9a-f]{40}\.tar\.gz`)
	wantLines(t, bowlineIn(t, dir, "generate", "shop", "--outputs", "db=db.json"), 0,
		`shop@db.internal.example.com:5432/shop`)

	// The test writes the Secret as Terranetes would. The plugin and the watcher have only the example's rights to it.
	repo := harness.NewRepo(t, harness.ReadFiles(t, filepath.Join(dir, "shop")))
	argo.Configure(t, strings.ReplaceAll(harness.ReadFile(t, filepath.Join(dir, "config.yaml")),
		"https://git.example.com/acme/*", repo.URL))
	argo.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"+
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: argocd-repo-server}}")
	argo.Apply(t, harness.ReadFile(t, filepath.Join(dir, "rbac.yaml")))
	w := newWatchers(t, argo, "KUBECONFIG="+argo.KubeconfigFor(t, harness.ArgoNamespace, "argocd-repo-server"))
	w.start(t, w.address, "1s")
	app := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL})
	app.WaitError(t, "no state yet: Secret shop/db does not exist")
	argo.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {ENDPOINT: db, `+
		`PORT: "5432", PASSWORD: `+harness.PlantSecret(t)+`}}`)
	argo.WaitValue(t, "ConfigMap", app.Namespace, "shop", "postgres://shop@db:5432/shop", "data", "DATABASE_URL")
}
