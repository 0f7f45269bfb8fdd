package predict

import (
	"testing"
)

func widgetsDefinition(metadata, served string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", metadata,
		"spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, "+
			"served: "+served+", storage: true, schema: {openAPIV3Schema: {type: object}}}]}")
}

func widget(metadata string) string { return object("example.com/v1", "Widget", "w", metadata, "") }

func TestAKindOfUnknownScope(t *testing.T) {
	under := func(lists string) tree {
		project := argo("AppProject", "retail", "", "{sourceRepos: ['*'], "+lists+
			", destinations: [{server: '*', namespace: shop}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}")
		return family(prunes, project+app("shop", cascades, "project: retail, "+prunes)).with(web(""))
	}
	const coreOnly = "namespaceResourceWhitelist: [{group: '', kind: '*'}]"
	try(t, []example{
		{"moves", one(prunes, widget("namespace: a")), web(widget("namespace: b")),
			[]string{"data-loss shop Widget a/w (if the kind Widget has a namespace)"}},
		{"is not listed", under(coreOnly), web(widget("namespace: shop")),
			[]string{"unsure shop Widget shop/w ~ unless the kind Widget has no namespace"}},
		{"is forbidden by name", under("namespaceResourceBlacklist: [{group: '*', kind: Widget}]"), web(widget("")),
			[]string{"refused shop Widget shop/w ~ not permitted"}},
		{"is put elsewhere", under("description: any"), web(widget("namespace: other")),
			[]string{"refused shop Widget other/w"}},
	})
}

func TestADefinitionTakesItsObjects(t *testing.T) {
	asHook := widgetsDefinition("annotations: {helm.sh/hook: pre-install}", "true")
	skipped := widgetsDefinition("annotations: {argocd.argoproj.io/hook: Skip}", "false")
	try(t, []example{
		{"a hook", one(prunes, asHook+widget("")), web(asHook + widget("") + configMap("new", "", "")), []string{
			"data-loss shop CustomResourceDefinition widgets.example.com",
			"data-loss shop Widget shop/w ~ its CustomResourceDefinition is deleted",
		}},
		{"one that is never applied has no say", one(prunes, widgetsDefinition("", "true")+widget("")),
			web(skipped + widget("")), []string{"never-arrives shop CustomResourceDefinition widgets.example.com"}},
	})
}
