package predict

import (
	"strings"
	"testing"
)

// Real Argo CD judges the same rules in test/syncs.

const (
	losesClaim = "data-loss shop PersistentVolumeClaim shop/data"
	prunesShop = "prune root Application argocd/shop"
)

func TestPrunes(t *testing.T) {
	data, none := claim("", "slow"), web("")
	widget := object("example.com/v1", "Widget", "w", "", "")
	try(t, []example{
		{"a claim", one(prunes, data), none, []string{losesClaim + " ~ Prune=false"}},
		{"a custom resource", one(prunes, widget), none, []string{"data-loss shop Widget shop/w"}},
		{"a well-known one", one(prunes, object("monitoring.coreos.com/v1", "ServiceMonitor", "m", "", "")), none,
			[]string{"prune shop ServiceMonitor shop/m"}},
		{"by hand", one("", data), none, []string{losesClaim + " (at a sync that prunes)"}},
		{"annotated", one(prunes, claim(annotated("Prune=false"), "slow")), none, nil},
		{"Delete=false is not for prunes", one(prunes, claim(annotated("Delete=false"), "slow")), none,
			[]string{losesClaim}},
		{"the Application's default", one(options("Prune=false"), data), none, nil},
		{"the object beats that", one(options("Prune=false"), claim(annotated("Prune=true"), "slow")), none,
			[]string{losesClaim}},
		{"the default comes too late", one(prunes, data), one(options("Prune=false"), ""),
			[]string{losesClaim + " (unless the Application gets its new manifest first, which is a race)"}},
		{"so does the end of pruning", one(prunes, data), one("", ""),
			[]string{losesClaim + " (unless the Application gets its new manifest first, which is a race)"}},
		{"confirmed", one(prunes, claim(annotated("Prune=confirm"), "slow")), none,
			[]string{losesClaim + " (once a person confirms the deletions)"}},
		{"the last object", tree{"roots": app("shop", "", prunes), "web": data}, tree{"web": ""},
			[]string{losesClaim + " (at a sync by hand, since allowEmpty is not set)"}},
		{"extraneous", one(prunes, claim("annotations: {argocd.argoproj.io/compare-options: IgnoreExtraneous}",
			"slow")),
			none, []string{losesClaim + " (at the next sync)"}},
		{"a hook", one(prunes, claim("annotations: {helm.sh/hook: pre-install}", "slow")), none, nil},
		{"owned", one(prunes, claim("ownerReferences: [{kind: Widget}]", "slow")), none, nil},
		{"becomes a test", one(prunes, data), web(claim("annotations: {helm.sh/hook: test}", "slow")),
			[]string{losesClaim + " ~ becomes a hook"}},
		{"a generated name", one(prunes, configMap("env-5f2k7m9gtb", "", "")),
			web(configMap("env-8d6h4c2bmk", "", "")), nil},
		{"the last generated name", one(prunes, configMap("env-5f2k7m9gtb", "", "")), none,
			[]string{"prune shop ConfigMap shop/env-5f2k7m9gtb"}},
		{"a kind of unknown scope", one(prunes, widget),
			tree{"roots": strings.Replace(app("shop", cascades, prunes), "namespace: shop", "namespace: store", 1)},
			[]string{"data-loss shop Widget shop/w (if the kind Widget has a namespace)",
				"prune shop ConfigMap shop/fixed"}},
	})
}

func TestANamespaceIsLeftToItsApplication(t *testing.T) {
	const managed = "syncPolicy: {automated: {prune: true}, managedNamespaceMetadata: {}}"
	namespace := object("v1", "Namespace", "shop", "", "")
	replaced := claim(annotated("Force=true,Replace=true"), "slow")
	const race = " (unless the Application gets its new manifest first, which is a race)"
	try(t, []example{
		{"in a later commit", one(managed, namespace), web(""), nil},
		{"which starts a sync", one(managed, namespace+replaced), web(replaced), []string{losesClaim + " ~ each sync"}},
		{"in the same", one("syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}", namespace),
			one(strings.Replace(managed, "managed", "syncOptions: [CreateNamespace=true], managed", 1), ""),
			[]string{"data-loss shop Namespace shop" + race, "prune shop ConfigMap shop/fixed" + race}},
	})
}

func TestADefinitionThatBringsTheTrackingLabel(t *testing.T) {
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com",
		"labels: {app.kubernetes.io/instance: shop}", "")
	under := func(method string) tree {
		settings := configMap("argocd-cm", "", "application.resourceTrackingMethod: "+method)
		return family(prunes, settings+app("shop", "", prunes)).with(web(definition))
	}
	try(t, []example{
		{"label", under("label"), web(""), []string{"data-loss shop CustomResourceDefinition widgets.example.com"}},
		{"annotation", under("annotation+label"), web(""), nil},
	})
}

func TestStatelessKindsArePrunes(t *testing.T) {
	before := one(prunes, object("example.com/v1", "Widget", "w", "", ""))
	after := before.with(web("")).walk()
	after.Config.Stateless = []string{"Widget.example.com"}
	expect(t, Sync(before.walk(), after).Findings, []string{"prune shop Widget shop/w"})
}

func TestOlderArgoCDHasNoDefaultForPrune(t *testing.T) {
	files := one(options("Prune=false"), claim("", "slow"))
	before, after := files.walk(), files.with(web("")).walk()
	before.Assumed.ArgoCD.Version, after.Assumed.ArgoCD.Version = "3.3", "3.3"
	expect(t, Sync(before, after).Findings, []string{losesClaim})
}

func TestApplications(t *testing.T) {
	shop, none := app("shop", cascades, prunes), children("")
	kept := func(metadata string) tree { return family(prunes, shop).with(tree{"web": claim(metadata, "slow")}) }
	try(t, []example{
		{"removed", family(prunes, shop), none, []string{losesClaim + " ~ finalizer", prunesShop}},
		{"no finalizer", family(prunes, app("shop", "", prunes)), none, []string{prunesShop}},
		{"not pruned", family(prunes, app("shop", cascades+", "+annotated("Prune=false"), prunes)), none, nil},
		{"by hand", family("", shop), none, []string{
			losesClaim + " (at a sync of the Application root that prunes)", prunesShop + " (at a sync that prunes)"}},
		{"Delete=false", kept(annotated("Delete=false")), none, []string{prunesShop}},
		{"kept by Helm", kept("annotations: {helm.sh/resource-policy: keep}"), none, []string{prunesShop}},
		{"Prune=false is not for deletions", kept(annotated("Prune=false")), none, []string{losesClaim, prunesShop}},
		{"renamed", family(prunes, shop), children(app("store", cascades, prunes)), []string{
			losesClaim + " (unless the Application store takes it over first, which is a race)", prunesShop}},
		{"renamed safely", family(prunes, app("shop", "", prunes)), children(app("store", "", prunes)),
			[]string{prunesShop}},
		{"a root that renders itself", family(prunes, root(prunes)+shop), children(root(prunes)),
			[]string{losesClaim, prunesShop}},
	})
}

func TestAnApplicationThatWasNotFollowedMayHoldData(t *testing.T) {
	files := family(prunes, app("shop", cascades, prunes))
	before := files.walk()
	before.Applications = before.Applications[:1]
	expect(t, Sync(before, files.with(children("")).walk()).Findings,
		[]string{"data-loss root Application argocd/shop"})
}

func TestApplicationSets(t *testing.T) {
	const shop, deletesShop = "{app: shop}", "prune shop Application argocd/shop"
	set := func(name, metadata, policy, elements string) string {
		return applicationSet(name, metadata, policy, "web", elements)
	}
	const keeps, removes = "applicationsSync: create-update", "prune root ApplicationSet argocd/early"
	const race = " (unless the ApplicationSet early lets go of its Applications first, which is a race)"
	const takesOver = "unless the ApplicationSet early takes it over first, which is a race"
	const stalled = " (once what the ApplicationSet early makes is no longer refused)"
	params := func(data string) string { return configMap("argocd-cmd-params-cm", "", data) }
	ignoring := func(path, metadata string) string {
		return strings.Replace(applicationSet("early", "", "", path, shop), "template: {metadata: {",
			"ignoreApplicationDifferences: [{jsonPointers: [/spec/source/path]}], template: {metadata: {"+metadata, 1)
	}
	const policy = "applicationsetcontroller.policy: sync"
	try(t, []example{
		{"an element goes", family(prunes, set("early", "", "", shop)), children(set("early", "", "", "")),
			[]string{losesClaim + " ~ preserveResourcesOnDeletion", deletesShop}},
		{"it never deletes", family(prunes, set("early", "", keeps, shop)), children(set("early", "", keeps, "")), nil},
		{"the controller's policy wins", family(prunes, params(policy)+set("early", "", keeps, shop)),
			children(params(policy) + set("early", "", keeps, "")), []string{losesClaim, deletesShop}},
		{"renamed", family(prunes, set("early", "", "", shop)), children(set("late", "", "", shop)),
			[]string{losesClaim + " ~ created again", removes, deletesShop}},
		{"renamed as orphans", family(options("PrunePropagationPolicy=orphan"), set("early", "", "", shop)),
			children(set("late", "", "", shop)), []string{removes}},
		{"removed in the foreground", family(prunes, set("early", cascades, keeps, shop)), children(""),
			[]string{losesClaim + race, removes, deletesShop + race}},
		{"removed in the background", family(options("PrunePropagationPolicy=background"),
			set("early", cascades, keeps, shop)), children(""), []string{removes}},
		{"it gives a finalizer to what it takes over", family(prunes, app("shop", "", prunes)),
			children(set("early", "", "", shop)), []string{
				losesClaim + " (" + takesOver + "; unless the Application is deleted under its old manifest first, " +
					"which is a race) ~ preserveResourcesOnDeletion", prunesShop + " (" + takesOver + ")"}},
		{"or it does not", family(prunes, app("shop", "", prunes)),
			children(set("early", "", "preserveResourcesOnDeletion: true", shop)),
			[]string{prunesShop + " (" + takesOver + ")"}},
		{"it only creates", family(prunes, set("early", "", "applicationsSync: create-only", shop)),
			children(applicationSet("early", "", "applicationsSync: create-only", "other", shop)),
			[]string{"never-arrives shop ~ not updated by the ApplicationSet early, unless its controller"}},
		{"an ignored path", family(prunes, ignoring("web", "")), children(ignoring("other", "labels: {a: b}, ")),
			[]string{"never-arrives shop ~ ignoreApplicationDifferences"}},
		{"an ignored path that stays", family(prunes, ignoring("web", "")),
			children(ignoring("web", "labels: {a: b}, ")), nil},
		{"a name that stops the deletions", family(prunes, set("early", "", "", shop)),
			children(applicationSet("early", "", "", "other", "{app: my_shop}")),
			[]string{"refused my_shop", losesClaim + stalled, deletesShop + stalled}},
		{"a name that is not valid", family(prunes, set("early", "", "", "")),
			children(set("early", "", "", "{app: my_shop}")), []string{"refused my_shop ~ metadata.name"}},
	})
}

func TestNamespaces(t *testing.T) {
	namespace := func(name string) string { return object("v1", "Namespace", name, "", "") }
	base := argo("Application", "base", "", spec("base", "base", prunes))
	fleet := func(more, name string) tree {
		return tree{
			"roots": base + app("shop", cascades, more), "base": fixed + namespace(name),
			"web": claim(annotated("Prune=false,Delete=false"), "slow"),
		}
	}
	replaced := claim(annotated("Force=true,Replace=true"), "slow")
	const goes = "data-loss base Namespace shop"
	try(t, []example{
		{"another Application's claim", fleet(options("CreateNamespace=true"), "shop"), tree{"base": fixed},
			[]string{goes, losesClaim + " ~ its Namespace shop"}},
		{"which then cannot sync", fleet(prunes, "shop"), tree{"base": fixed},
			[]string{`refused shop PersistentVolumeClaim shop/data ~ namespaces "shop" not found`, goes, losesClaim}},
		{"one that each sync replaces", one(options("CreateNamespace=true"), namespace("shop")+replaced), web(replaced),
			[]string{"data-loss shop Namespace shop", losesClaim + " ~ it is deleted, since its Namespace",
				"prune shop ConfigMap shop/fixed"}},
		{"one that holds Applications", fleet(prunes, "argocd").with(tree{"web": claim("", "slow")}),
			tree{"base": fixed},
			[]string{"data-loss base Namespace argocd", losesClaim}},
	})
}
