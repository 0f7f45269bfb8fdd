package predict

import (
	"testing"
)

func TestACommitMayOutrunItsTerms(t *testing.T) {
	const (
		first  = "unless the Application gets its new manifest first, which is a race"
		manual = "syncPolicy: {}"
		guard  = "syncPolicy: {syncOptions: [Prune=false]}"
	)
	project := func(more string) string {
		return argo("AppProject", "retail", "", "{sourceRepos: ['*'], destinations: [{server: '*', namespace: shop}], "+
			more+"}")
	}
	retail := func(namespace string) string {
		return argo("Application", "shop", "", spec("web", namespace, "project: retail, "+prunes))
	}
	with := func(rootPolicy, apps string) tree { return family(rootPolicy, apps).with(web(claim("", "slow"))) }
	without := func(apps string) tree { return children(apps).with(web("")) }
	try(t, []example{
		{"a destination that is refused", with(prunes, project("")+retail("shop")),
			without(project("") + retail("other")),
			[]string{"refused shop", losesClaim + " (" + first + ")",
				"prune shop ConfigMap shop/fixed (once the sync is no longer refused)"}},
		{"a project that no longer permits it", with(prunes, project("")+retail("shop")),
			without(project("namespaceResourceBlacklist: [{group: '', kind: PersistentVolumeClaim}]") + retail("shop")),
			[]string{losesClaim + " (unless Argo CD gets its new settings first, which is a race)"}},
		{"a guard beats a person", with(prunes, app("shop", "", manual)), without(app("shop", "", guard)), nil},
		{"unless it waits for one", with(manual, app("shop", "", manual)), without(app("shop", "", guard)),
			[]string{losesClaim + " (at a sync that prunes; " + first + ")"}},
		{"a prune does not wait for the parent", with(manual, app("shop", "", prunes)),
			without(app("shop", "", options("Validate=false"))), []string{losesClaim}},
	})
}

func TestASharedObjectWaitsForItsOwnersDeletion(t *testing.T) {
	shared, confirm := options("FailOnSharedResource=true"), cascades+", "+annotated("Prune=confirm")
	findings := Sync(family(prunes, app("shop", confirm, shared)).walk(),
		family(prunes, app("store", confirm, shared)).walk()).Findings
	expect(t, findings[:1], []string{"refused store PersistentVolumeClaim shop/data " +
		"(unless the Application shop deletes it first, which is a race) ~ Shared resource found"})
}
