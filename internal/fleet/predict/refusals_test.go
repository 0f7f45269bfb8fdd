package predict

import (
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/find"
)

func retail(metadata, spec string) string {
	return argo("AppProject", "retail", metadata, "{"+spec+"}")
}

const (
	anyRepository  = "sourceRepos: ['*'], "
	anyDestination = "destinations: [{server: '*', namespace: '*'}], "
)

var retailShop = app("shop", cascades, "project: retail, "+prunes)

func edited(files tree, name, old, now string) tree {
	return tree{name: strings.Replace(files[name], old, now, 1)}
}

func TestWhatAProjectHasFromElsewhere(t *testing.T) {
	open, closed := retail("", anyRepository+anyDestination), retail("", anyDestination)
	secret := func(kind, data string) string {
		return object("v1", "Secret", "s", "labels: {argocd.argoproj.io/secret-type: "+kind+"}",
			"stringData: {"+data+"}")
	}
	const url, here = "url: 'https://git.example.com/a', ", "server: 'https://kubernetes.default.svc', project: retail"
	global := configMap("argocd-cm", "",
		`globalProjects: "[{projectName: base, labelSelector: {matchLabels: {a: b}}}]"`)
	base := func(spec string) string { return global + argo("AppProject", "base", "", "{"+spec+"}") }
	sealed := object("bitnami.com/v1alpha1", "SealedSecret", "s", "", "spec: {encryptedData: {project: x}, "+
		"template: {metadata: {labels: {argocd.argoproj.io/secret-type: repository}}}}")
	change := func(name, objects string, want ...string) example {
		return example{name, family(prunes, open+retailShop), children(objects + retailShop), want}
	}
	const noRepository = "refused shop ~ application repo"
	try(t, []example{
		change("nothing", closed, noRepository),
		change("a repository", closed+secret("repository", url+"project: retail")),
		change("another project's", closed+secret("repository", url+"project: other"), noRepository),
		change("credentials are no repository", closed+secret("repo-creds", url+"project: retail"), noRepository),
		change("a sealed one", closed+sealed, "unsure shop ~ a Secret that Bowline cannot read"),
		change("a cluster", retail("", anyRepository)+secret("cluster", here)),
		change("some of its namespaces", retail("", anyRepository)+secret("cluster", here+", namespaces: 'argocd, b'"),
			"refused shop ~ namespace 'shop' do not match", "refused shop PersistentVolumeClaim shop/data"),
		change("only other names", retail("", anyRepository+"destinations: [{name: prod, namespace: '*'}]"),
			"unsure shop ~ unless Argo CD has another name for its own cluster"),
		change("the usual name", retail("", anyRepository+"destinations: [{name: in-cluster, namespace: '*'}]")),
		change("a global project", base(anyRepository)+retail("labels: {a: b}", anyDestination)),
		change("that selects others", base(anyRepository)+closed, noRepository),
		change("that is not in git", global+retail("labels: {a: b}", anyDestination)),
		change("that forbids", base(anyRepository+"namespaceResourceBlacklist: [{group: '', kind: '*'}]")+
			retail("labels: {a: b}", anyDestination), "refused shop PersistentVolumeClaim shop/data"),
	})
}

func TestAProjectThatMayInherit(t *testing.T) {
	const only = anyRepository + anyDestination + "namespaceResourceWhitelist: "
	base := argo("AppProject", "base", "", "{"+only+"[{group: '', kind: '*'}]}")
	with := func(labels, others string) tree {
		return family(prunes, retailShop+others+retail(labels, only+"[{group: '', kind: ConfigMap}]"))
	}
	const labels, doubt = "labels: {a: b}", "argocd-cm makes base a global project"
	const forbidden = "refused shop Secret shop/new ~ not permitted"
	more := web(claim("", "slow") + object("v1", "Secret", "new", "", ""))
	open := family(prunes, retailShop+base+retail(labels, anyRepository+anyDestination))
	try(t, []example{
		{"an object", with(labels, base), more, []string{"unsure shop Secret shop/new ~ unless " + doubt}},
		{"a deletion", with(labels, base), web(""), []string{losesClaim + " (if " + doubt + " for it)"}},
		{"a repository", open, children(retailShop + base + retail(labels, anyDestination)),
			[]string{"unsure shop ~ unless " + doubt}},
		{"no label selects it", with("", base), more, []string{forbidden}},
		{"nothing to inherit", with(labels, ""), more, []string{forbidden}},
		{"the settings are known", with(labels, base+configMap("argocd-cm", "", "a: b")), more, []string{forbidden}},
	})
}

func TestAClusterOfSomeNamespaces(t *testing.T) {
	limited := func(data string) tree {
		secret := object("v1", "Secret", "s", "labels: {argocd.argoproj.io/secret-type: cluster}",
			"stringData: {server: 'https://kubernetes.default.svc', "+data+"}")
		files := family(prunes, secret+app("shop", cascades, prunes))
		return files.with(web(claim("", "slow")))
	}
	add := func(objects string) tree { return web(claim("", "slow") + objects) }
	narrow := limited("namespaces: 'argocd, shop'")
	wide := limited("namespaces: 'argocd,shop', clusterResources: 'true'")
	elsewhere := configMap("new", "namespace: other", "")
	namespace := func(metadata string) string { return object("v1", "Namespace", "other", metadata, "") }
	const notManaged = `refused shop ConfigMap other/new ~ namespace "other" for ConfigMap "new" is not managed`
	try(t, []example{
		{"within", narrow, add(configMap("new", "", "")), nil},
		{"beyond", narrow, add(elsewhere), []string{notManaged}},
		{"nothing is pruned", narrow, web(elsewhere),
			[]string{notManaged, losesClaim + " (once the sync is no longer refused)"}},
		{"cluster-scoped", narrow, add(namespace("")), []string{"refused shop Namespace other ~ in namespaced mode"}},
		{"with clusterResources", wide, add(namespace("")), nil},
		{"for an operator", wide, add(namespace("labels: {argocd.argoproj.io/managed-by: argocd}") + elsewhere),
			[]string{"unsure shop ConfigMap other/new ~ an operator adds the namespace"}},
		{"a namespace is taken away", narrow, limited("namespaces: argocd"),
			[]string{"refused shop ConfigMap shop/fixed", "refused shop PersistentVolumeClaim shop/data"}},
		{"as before", narrow.with(add(elsewhere)), add(elsewhere + configMap("more", "namespace: other", "")),
			[]string{"never-arrives shop ~ before the change too"}},
	})
}

func TestWhatHoldsASyncUp(t *testing.T) {
	window := func(fields string) tree {
		return family(prunes, retailShop+retail("", anyRepository+anyDestination+
			"syncWindows: [{kind: deny, schedule: '0 22 * * *', "+fields+"}]"))
	}
	const nightly = "duration: 8h, applications: ['sh*']"
	paused := app("shop", "annotations: {argocd.argoproj.io/skip-reconcile: 'true'}", prunes)
	try(t, []example{
		{"a window", window(nightly), web(""), []string{losesClaim + " (when the sync windows allow it)"}},
		{"for others", window("duration: 8h, namespaces: [other]"), web(""), []string{losesClaim}},
		{"that cannot be read", window(nightly), window("duration: 1d, applications: ['*']"),
			[]string{"refused shop ~ cannot parse duration '1d'"}},
		{"paused", family(prunes, paused), web(""),
			[]string{losesClaim + " (once the annotation skip-reconcile is removed)", "never-arrives shop"}},
	})
}

func TestWhatAnApplicationNeeds(t *testing.T) {
	files := family(prunes, retail("", anyRepository+anyDestination)+retailShop)
	files["roots"] = root("project: default, " + prunes)
	added := func(name, text string, want ...string) example {
		return example{name, files, tree{"apps": files["apps"] + text, "new": configMap("new", "", "")}, want}
	}
	fresh := func(more string) string { return argo("Application", "new", "", spec("new", "new", more)) }
	good := fresh("project: default")
	but := func(old, now string) string { return strings.Replace(good, old, now, 1) }
	const server = "server: 'https://kubernetes.default.svc', "
	const managed = "syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {a: "
	elsewhere := but("namespace: argocd", "namespace: team-a")
	try(t, []example{
		added("nothing more", good),
		added("a project", fresh(""), "refused new ~ spec.project: Required"),
		added("one that is there", fresh("project: retial"), "unsure new ~ project retial which does not exist"),
		added("a cluster", but(server, ""), "refused new ~ server and name missing"),
		added("one that is known", but(server, "name: prod, "), `unsure new ~ cluster "prod" not found`),
		added("a path", but(`path: "new"`, `path: ""`), "refused new ~ either spec.source.path"),
		added("a chart's version", but(`path: "new"`, "chart: web"), "refused new ~ targetRevision is required"),
		added("a Namespace", fresh("project: retail, "+options("CreateNamespace=true")),
			"unsure new ~ unless the Namespace new is there already: resource :Namespace is not permitted"),
		added("a managed one", fresh("project: retail, "+managed+"b}}}"), "refused new ~ :Namespace is not permitted"),
		added("with valid labels", fresh("project: default, "+managed+"'b c'}}}"), "refused new ~ failed to apply"),
		added("to be found", elsewhere, "never-arrives new (unless Argo CD's application.namespaces has team-a)"),
		added("where Argo CD looks", elsewhere+configMap("argocd-cmd-params-cm", "", "application.namespaces: team-*")),
	})
}

func TestFactsListEveryClusterAndKind(t *testing.T) {
	files := one(prunes, "")
	findings := func(edits tree) []check.Finding {
		before, after := files.walk(), files.with(edits).walk()
		after.Facts.Clusters = []find.Cluster{{
			Cluster: appset.Cluster{Server: argocd.InClusterServer}, APIs: []string{"example.com/v1/Widget"},
		}}
		before.Facts = after.Facts
		return Sync(before, after).Findings
	}
	expect(t, findings(web(object("example.com/v1", "Widget", "w", "", ""))), nil)
	expect(t, findings(web(object("example.com/v1", "Wigdet", "w", "", ""))), []string{
		"refused shop Wigdet shop/w (unless the cluster has gained that kind since its facts were read) ~ no matches"})
	expect(t, findings(edited(files, "roots", "kubernetes.default.svc", "prod.example.com")), []string{
		"refused shop (unless Argo CD has gained that cluster since its facts were read) ~ prod.example.com"})
}

func TestAMisspeltKind(t *testing.T) {
	files := one(prunes, object("example.com/v1", "Widget", "w", "", ""))
	with := func(apiVersion, kind, metadata string) tree { return web(object(apiVersion, kind, "w", metadata, "")) }
	const lost, hint = "data-loss shop Widget shop/w", " shop/w ~ did you mean example.com/Widget?"
	try(t, []example{
		{"the kind", files, with("example.com/v1", "Wigdet", ""),
			[]string{lost + " (if the cluster has the kind Wigdet)", "unsure shop Wigdet" + hint}},
		{"the group", files, with("exmple.com/v1", "Widget", ""),
			[]string{lost + " (if the cluster has the kind Widget)", "unsure shop Widget" + hint}},
		{"another kind", files, with("example.com/v1", "Gadget", ""), []string{lost}},
	})
}

func TestArgoCDsOwnKindsHaveSchemas(t *testing.T) {
	const misplaced, field = "syncPolicy: {automated: {}, prune: true}", " ~ spec.syncPolicy.prune"
	shop := family(prunes, app("shop", "", prunes))
	set := func(policy string) string { return applicationSet("early", "", policy, "web", "{app: shop}") }
	try(t, []example{
		{"a child", shop, children(app("shop", "", misplaced)),
			[]string{"unknown-field root Application argocd/shop" + field}},
		{"a root", one(prunes, ""), one(misplaced, ""), []string{"unknown-field  Application argocd/shop" + field}},
		{"that had it before", one(misplaced, ""), one("revisionHistoryLimit: 1, "+misplaced, ""), nil},
		{"a newer field", shop, children(app("shop", "", "syncPolicy: {automated: {enabled: true}}")), nil},
		{"an option that is no text", shop, children(app("shop", "", options("true"))),
			[]string{"refused root Application argocd/shop ~ syncOptions[0]"}},
		{"a policy", tree{"roots": set("")}, tree{"roots": set("applicationsSync: create")},
			[]string{"refused  ApplicationSet argocd/early ~ Unsupported value"}},
	})
}

func TestARefusalThatBecomesDoubtfulLeavesTheObject(t *testing.T) {
	files := one(prunes, claim("", "slow"))
	for _, stays := range []bool{true, false} {
		p := Sync(files.walk(), files.with(web(claim("", "fast"))).walk())
		var others []check.Finding
		if stays {
			others = p.Findings
		}
		p.Qualify(len(p.Findings), others, "unless the apply allows it")
		if c := p.Applications[0].Changes[0]; (c.Refused != "") != stays || c.MayPass == stays {
			t.Errorf("certain is %t, with refused %q and mayPass %t", stays, c.Refused, c.MayPass)
		}
	}
}
