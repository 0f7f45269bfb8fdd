package syncs

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bowline/bowline/test/harness"
)

// fleet is one side of a scenario: a root, and two Applications that deploy objects. Each of the two is held by the
// root, by a parent below it, or by an ApplicationSet. Every name starts with the scenario's id.
type fleet struct {
	id          string
	root        app
	parent      *app
	apps        []*app
	sets        []*set
	project     *project
	cluster     *cluster
	directories map[string][]*object
}

type app struct {
	name, directory, namespace string
	// holder is "root", "parent", or the name of a set, whose template then decides the settings.
	holder string
	settings
}

type settings struct {
	// automated is nil for an Application that a person syncs.
	automated          []string
	options            []string
	finalizer, project string
	// annotation is the Application's own sync options, which its parent reads.
	annotation string
	// ignores is a jq path in ignoreDifferences.
	ignores string
	// managed is a label's value in managedNamespaceMetadata, and cluster the name of another than Argo CD's own.
	managed, cluster string
}

type set struct {
	name, policy        string
	finalized, preserve bool
	annotation          string
	// ignores is a pointer in ignoreApplicationDifferences.
	ignores  string
	template settings
	// selects is set if it makes its Applications only for a cluster of the scenario that is not retired.
	selects bool
}

type project struct {
	// With inherits it has what globalProject has. With scoped, a Secret gives it the repository.
	finalized, inherits, scoped bool
	// forbids is "destination", "repository" or a kind.
	forbids string
}

// cluster is Argo CD's own under another address, of which it manages only the namespaces a and b.
type cluster struct {
	clusterResources, retired bool
	api                       *harness.Cluster
}

type object struct {
	kind, name  string
	annotations map[string]any
	// value may change, and fixed is in a field that may not.
	value, fixed string
}

const (
	syncOptions = "argocd.argoproj.io/sync-options"
	hook        = "argocd.argoproj.io/hook"
	wave        = "argocd.argoproj.io/sync-wave"
	finalizer   = "resources-finalizer.argocd.argoproj.io"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// sometimes picks a choice once in so many times, and else gives the zero value.
func sometimes[T any](r *rand.Rand, times int, choices ...T) (choice T) {
	if r.IntN(times) == 0 {
		return pick(r, choices...)
	}
	return choice
}

// drawFleet gives the first Application that holder, unless it is empty.
func drawFleet(r *rand.Rand, id, holder string) *fleet {
	f := &fleet{id: id, directories: map[string][]*object{}}
	f.root = app{name: "root", directory: "root", settings: drawParent(r)}
	for i, name := range []string{"one", "two"} {
		a := &app{name: name, directory: name, namespace: pick(r, "a", "a", "b"), settings: drawSettings(r)}
		if a.holder = pick(r, "root", "root", "root", "early"); i == 0 && holder != "" {
			a.holder = holder
		}
		f.apps = append(f.apps, a)
		f.addHolder(r, a.holder)
		for n := range 2 - i + r.IntN(2) {
			f.directories[name] = append(f.directories[name], drawObject(r, fmt.Sprint(name, n), n > 0))
		}
	}
	return f
}

func (f *fleet) addHolder(r *rand.Rand, holder string) {
	switch {
	case holder == "parent" && f.parent == nil:
		f.parent = &app{name: "parent", directory: "parent", holder: "root", settings: drawParent(r)}
	case holder != "root" && holder != "parent" && f.set(holder) == nil:
		f.sets = append(f.sets, &set{
			name: holder, policy: sometimes(r, 2, "create-only", "create-update", "create-delete", "sync"),
			finalized: r.IntN(3) == 0, preserve: r.IntN(5) == 0, annotation: sometimes(r, 8, "Prune=false"),
			template: drawSettings(r),
		})
	}
}

func (f *fleet) set(name string) *set {
	if at := slices.IndexFunc(f.sets, func(s *set) bool { return s.name == name }); at >= 0 {
		return f.sets[at]
	}
	return nil
}

// settingsOf returns those that decide for an Application.
func (f *fleet) settingsOf(a *app) *settings {
	if s := f.set(a.holder); s != nil {
		return &s.template
	}
	return &a.settings
}

func drawAutomated(r *rand.Rand) []string {
	prunes := []string{"prune"}
	return pick(r, nil, []string{}, []string{"prune", "allowEmpty"}, prunes, prunes, prunes, prunes, prunes)
}

func drawParent(r *rand.Rand) settings {
	s := settings{automated: drawAutomated(r), finalizer: pick(r, "", finalizer, finalizer, finalizer+"/background")}
	const propagation = "PrunePropagationPolicy="
	if option := sometimes(r, 3, propagation+"background", propagation+"orphan", "PruneLast=true"); option != "" {
		s.options = []string{option}
	}
	return s
}

func drawSettings(r *rand.Rand) settings {
	s := settings{
		automated: drawAutomated(r), finalizer: pick(r, "", finalizer, finalizer, finalizer, finalizer+"/background"),
		annotation: sometimes(r, 6, "Prune=false", "Delete=false", "Prune=confirm"),
	}
	option := sometimes(r, 2, "Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm", "ServerSideApply=true",
		"Replace=true", "PruneLast=true", "ApplyOutOfSyncOnly=true", "FailOnSharedResource=true")
	s.options = slices.DeleteFunc([]string{option, pick(r, "", createNamespace)}, func(o string) bool {
		return o == ""
	})
	return s
}

// drawObject makes a hook only if it may, since an Application of hooks alone never syncs.
func drawObject(r *rand.Rand, name string, mayBeHook bool) *object {
	o := &object{
		kind: pick(r, "ConfigMap", "PersistentVolumeClaim", "PersistentVolumeClaim", "Deployment", "StatefulSet",
			"RoleBinding", "Widget"),
		name: name, value: "first", fixed: "first", annotations: map[string]any{},
	}
	option := func(value string) [2]string { return [2]string{syncOptions, value} }
	choices := [][2]string{
		option("Prune=false"), option("Delete=false"), option("Prune=false,Delete=false"), option("Prune=confirm"),
		option("Delete=confirm"), option("Force=true,Replace=true"), option("Force=true,ServerSideApply=false"),
		option("Replace=true"), option("PruneLast=true"), {"helm.sh/resource-policy", "keep"},
		{"argocd.argoproj.io/compare-options", "IgnoreExtraneous"}, {wave, "-1"}, {wave, "1"},
	}
	if mayBeHook {
		choices = append(choices, [2]string{hook, "PreSync"}, [2]string{"helm.sh/hook", "post-install"},
			[2]string{hook, "Skip"})
	}
	if annotation := sometimes(r, 2, choices...); annotation[0] != "" {
		o.annotations[annotation[0]] = annotation[1]
	}
	return o
}
