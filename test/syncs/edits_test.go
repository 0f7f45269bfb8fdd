package syncs

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// scenario is a fleet and one change to it.
type scenario struct {
	edit          string
	before, after *fleet
}

// edit is a kind of change. It is made to the first Application, or to that one's first object.
type edit struct {
	name string
	// holders are those that the first Application may have. Without any, it may have any.
	holders []string
	// prepare, if set, gives both sides what the change needs.
	prepare, change func(r *rand.Rand, f *fleet)
}

func drawScenario(seed int) scenario {
	e := edits[seed%len(edits)]
	var sides [2]*fleet
	for side := range sides {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		holders := e.holders
		if holders == nil {
			holders = []string{"root", "root", "root", "early", "parent"}
		}
		if sides[side] = drawFleet(r, fmt.Sprintf("s%d-", seed), pick(r, holders...)); e.prepare != nil {
			e.prepare(r, sides[side])
		}
		if side == 1 {
			e.change(r, sides[side])
		}
	}
	return scenario{e.name, sides[0], sides[1]}
}

func (f *fleet) first() *object { return f.directories["one"][0] }

// take removes one of the first Application's objects, of which it has at least two.
func (f *fleet) take(at int) *object {
	taken := f.directories["one"][at]
	f.directories["one"] = slices.Delete(f.directories["one"], at, at+1)
	return taken
}

func (f *fleet) add(kind, name string) *object {
	o := &object{kind: kind, name: name, value: "first", fixed: "first", annotations: map[string]any{}}
	f.directories["one"] = append(f.directories["one"], o)
	return o
}

func removeFirst(_ *rand.Rand, f *fleet) { f.apps = f.apps[1:] }

func removeLastObject(_ *rand.Rand, f *fleet) { f.take(len(f.directories["one"]) - 1) }

func renderNamespace(r *rand.Rand, f *fleet) {
	if o := f.add("Namespace", f.apps[0].namespace); r.IntN(4) == 0 {
		o.annotations[syncOptions] = pick(r, "Prune=false", "Delete=false", "Prune=confirm")
	}
}

func useProject(r *rand.Rand, f *fleet) {
	f.project, f.settingsOf(f.apps[0]).project = &project{finalized: r.IntN(4) == 0}, "project"
}

func pointElsewhere(r *rand.Rand, f *fleet) {
	f.apps[0].directory = "other"
	f.directories["other"] = []*object{f.first(), drawObject(r, "other", false)}
}

const createNamespace, outOfSyncOnly = "CreateNamespace=true", "ApplyOutOfSyncOnly=true"

// addOption gives the first Application a sync option, and returns its settings.
func (f *fleet) addOption(option string) *settings {
	s := f.settingsOf(f.apps[0])
	if !slices.Contains(s.options, option) {
		s.options = append(s.options, option)
	}
	return s
}

// fail adds an object that is refused, beside a prune that may come before or after it.
func fail(kind string) func(*rand.Rand, *fleet) {
	return func(r *rand.Rand, f *fleet) {
		f.take(0)
		f.add(kind, "bad").annotations[wave] = pick(r, "-1", "0", "1")
	}
}

var inSet = []string{"early"}

var edits = []edit{
	{name: "remove an object", change: func(r *rand.Rand, f *fleet) { f.take(r.IntN(2)) }},
	{name: "remove an Application", change: removeFirst},
	{name: "rename an object", change: func(r *rand.Rand, f *fleet) {
		f.directories["one"][r.IntN(2)].name = "renamed"
	}},
	{name: "rename an Application", change: func(_ *rand.Rand, f *fleet) { f.apps[0].name = "renamed" }},
	{name: "rename an ApplicationSet", holders: inSet, change: func(_ *rand.Rand, f *fleet) {
		for _, a := range f.apps {
			if a.holder == "early" {
				a.holder = "renamed"
			}
		}
		f.sets[0].name = "renamed"
	}},
	{name: "remove a Namespace", prepare: renderNamespace, change: removeLastObject},
	{name: "change a field that may not change", prepare: func(r *rand.Rand, f *fleet) {
		if options := pick(r, "", "Force=true,Replace=true", "Force=true,ServerSideApply=false"); options != "" {
			f.first().annotations[syncOptions] = options
		}
	}, change: func(_ *rand.Rand, f *fleet) { f.first().fixed = "second" }},
	{name: "move an object to the other Application", change: func(_ *rand.Rand, f *fleet) {
		f.directories["two"] = append(f.directories["two"], f.take(0))
	}},
	{name: "move an Application to another holder", change: func(r *rand.Rand, f *fleet) {
		holders := slices.DeleteFunc([]string{"root", "parent", "early", "late"}, func(holder string) bool {
			return holder == f.apps[0].holder
		})
		f.apps[0].holder = pick(r, holders...)
		f.addHolder(r, f.apps[0].holder)
	}},
	{name: "forbid something in a project", prepare: useProject, change: func(r *rand.Rand, f *fleet) {
		f.project.forbids = pick(r, "destination", "repository", f.first().kind)
	}},
	{name: "remove an ApplicationSet", holders: inSet, change: func(_ *rand.Rand, f *fleet) {
		f.sets, f.apps = nil, slices.DeleteFunc(f.apps, func(a *app) bool { return a.holder == "early" })
	}},
	{name: "make a hook of an object", change: func(r *rand.Rand, f *fleet) {
		annotation := pick(r, [2]string{"helm.sh/hook", "test"}, [2]string{hook, "PreSync"}, [2]string{hook, "Skip"},
			[2]string{hook, "PostSync"}, [2]string{"helm.sh/hook", "pre-rollback"})
		f.first().annotations[annotation[0]] = annotation[1]
		if r.IntN(3) == 0 {
			f.first().annotations["argocd.argoproj.io/hook-delete-policy"] = "HookSucceeded"
		}
	}},
	{name: "move an Application to another namespace", change: func(_ *rand.Rand, f *fleet) {
		f.apps[0].namespace = "c"
	}},
	{name: "add an invalid object, and remove another", change: fail("invalid")},
	{name: "remove a parent", holders: []string{"parent"}, change: func(_ *rand.Rand, f *fleet) {
		f.parent, f.apps = nil, f.apps[1:]
	}},
	{name: "remove an Application with its Namespace", prepare: renderNamespace, change: removeFirst},
	{name: "change a value", change: func(r *rand.Rand, f *fleet) { f.directories["one"][r.IntN(2)].value = "second" }},
	{name: "remove every object", change: func(_ *rand.Rand, f *fleet) { f.directories["one"] = nil }},
	{name: "add a version that is not served, and remove an object", prepare: func(r *rand.Rand, f *fleet) {
		if r.IntN(2) == 0 {
			f.addOption("SkipDryRunOnMissingResource=true")
		}
	}, change: fail("unserved")},
	{name: "point an Application at another path", change: pointElsewhere},
	{name: "remove a project", prepare: useProject, change: func(_ *rand.Rand, f *fleet) { f.project = nil }},
	{name: "change an ignored field", prepare: func(r *rand.Rand, f *fleet) {
		s := f.settingsOf(f.apps[0])
		if s.ignores = ".metadata.labels.value"; r.IntN(3) > 0 {
			s.options = append(s.options, "RespectIgnoreDifferences=true")
		}
	}, change: func(r *rand.Rand, f *fleet) {
		if f.first().value = "second"; r.IntN(2) == 0 {
			f.add("ConfigMap", "added")
		}
	}},
	{name: "write something that Argo CD refuses", change: func(r *rand.Rand, f *fleet) {
		annotation := pick(r, [2]any{wave, 2}, [2]any{"note", nil},
			[2]any{syncOptions, "Force=true,ServerSideApply=true"})
		f.first().annotations[annotation[0].(string)] = annotation[1]
		f.take(1)
	}},
	{name: "rename a Namespace", prepare: renderNamespace, change: func(_ *rand.Rand, f *fleet) {
		objects := f.directories["one"]
		objects[len(objects)-1].name = "c"
	}},
	{name: "give an Application a name that is not valid", change: func(_ *rand.Rand, f *fleet) {
		f.apps[0].name = "not_valid"
	}},
	{name: "remove a definition", prepare: func(_ *rand.Rand, f *fleet) { f.add("CustomResourceDefinition", "things") },
		change: func(r *rand.Rand, f *fleet) { pick(r, removeFirst, removeLastObject)(r, f) }},
	{name: "leave a Namespace to managedNamespaceMetadata", prepare: func(r *rand.Rand, f *fleet) {
		renderNamespace(r, f)
		f.addOption(createNamespace).managed = pick(r, "", "first", "first")
	}, change: func(r *rand.Rand, f *fleet) {
		removeLastObject(r, f)
		f.settingsOf(f.apps[0]).managed = "first"
	}},
	{name: "add managedNamespaceMetadata", prepare: func(r *rand.Rand, f *fleet) {
		useProject(r, f)
		f.project.forbids = pick(r, "", "", "Namespace")
		f.addOption(createNamespace)
	}, change: func(r *rand.Rand, f *fleet) { f.settingsOf(f.apps[0]).managed = pick(r, "first", "not valid") }},
	{name: "change what an ApplicationSet ignores", holders: inSet, prepare: func(r *rand.Rand, f *fleet) {
		f.sets[0].ignores = pick(r, "/spec/source/path", "/spec/source/path", "/spec/syncPolicy")
	}, change: func(r *rand.Rand, f *fleet) {
		pointElsewhere(r, f)
		if r.IntN(2) == 0 {
			f.addOption("Validate=false")
		}
	}},
	{name: "forbid what a project has from elsewhere", prepare: func(r *rand.Rand, f *fleet) {
		useProject(r, f)
		f.project.scoped = r.IntN(2) == 0
	}, change: func(_ *rand.Rand, f *fleet) {
		f.project.forbids, f.project.inherits = "repository", !f.project.scoped
	}},
	{name: "name what Argo CD lacks", holders: []string{"root", "parent"}, change: func(r *rand.Rand, f *fleet) {
		*pick(r, &f.apps[0].project, &f.apps[0].cluster) = "missing"
	}},
	{name: "go beyond a cluster's namespaces", holders: []string{"root"}, prepare: func(r *rand.Rand, f *fleet) {
		f.cluster, f.apps[0].cluster = &cluster{clusterResources: r.IntN(2) == 0}, f.id+"cluster"
	}, change: func(r *rand.Rand, f *fleet) {
		if f.take(0); r.IntN(3) == 0 {
			f.apps[0].namespace = "c"
		} else {
			f.add("Namespace", "c")
		}
	}},
	{name: "change an object beside a Job that is replaced", prepare: func(r *rand.Rand, f *fleet) {
		f.add("Job", "job").annotations[syncOptions] = "Replace=true"
		if r.IntN(3) == 0 {
			f.addOption(outOfSyncOnly)
		}
	}, change: func(_ *rand.Rand, f *fleet) { f.first().value = "second" }},
	{name: "change an ignored field that may not change", prepare: func(r *rand.Rand, f *fleet) {
		f.first().kind, f.settingsOf(f.apps[0]).ignores = "Widget", ".spec.fixed"
		delete(f.first().annotations, syncOptions)
		if r.IntN(2) == 0 {
			f.addOption(outOfSyncOnly)
		}
	}, change: func(r *rand.Rand, f *fleet) {
		if f.first().fixed = "second"; r.IntN(2) == 0 {
			f.add("ConfigMap", "added")
		}
	}},
	{name: "add a hook for a failed sync, and remove an object", change: func(r *rand.Rand, f *fleet) {
		f.take(0)
		f.add(pick(r, "unserved", "unserved", "invalid"), "bad").annotations[hook] = "SyncFail"
	}},
	{name: "relabel or remove a cluster", holders: inSet, prepare: func(_ *rand.Rand, f *fleet) {
		f.cluster, f.sets[0].selects = &cluster{clusterResources: true}, true
		f.sets[0].template.cluster = f.id + "cluster"
	}, change: func(r *rand.Rand, f *fleet) {
		if f.cluster.retired = true; r.IntN(3) == 0 {
			f.cluster = nil
		}
	}},
}
