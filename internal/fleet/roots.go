package fleet

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/argocd/slugs"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// usualNamespace is where Argo CD runs unless something says otherwise.
const usualNamespace = "argocd"

func (w *walk) search() find.Search {
	return find.Search{
		Tree: w.top, Trusted: w.Job.Trust.IsPerson(),
		Stdin: w.side.Stdin, MayBeEmpty: w.side.Compared, NotManifests: w.side.NotManifests,
	}
}

// roots also reads the side's clusters.
func (w *walk) roots(ctx context.Context) (all []*found, _ error) {
	if err := w.readClusters(); err != nil {
		return nil, err
	}
	w.result.read = append(w.top.Relative(append([]string{w.side.Clusters}, w.side.NotManifests...)), w.side.read...)
	w.namespace = cmp.Or(w.givenNamespace(), usualNamespace)
	var roots []find.Candidate
	for _, path := range w.side.Paths {
		roots = append(roots, w.search().File(path))
	}
	for _, root := range append(roots, w.side.Roots...) {
		if root.Tool != "" {
			all = append(all, w.build(ctx, root)...)
		} else {
			all = append(all, w.take(root)...)
		}
	}
	return all, nil
}

// take returns the Applications and ApplicationSets of a file.
func (w *walk) take(file find.Candidate) (all []*found) {
	subject := Subject{FileKind, file.Path}
	w.result.met[subject], w.result.Declared = true, append(w.result.Declared, file.Settings...)
	if file.Err != nil || len(file.Objects) > 0 || len(file.Settings) == 0 {
		w.result.read = append(w.result.read, file.Path)
	}
	if file.Err != nil && file.Named {
		w.fail(subject, file.Err, inputs{})
	} else if file.Err != nil {
		w.fail(subject, file.Err, w.inputsOf(nil).add(file.Path))
	}
	for _, object := range file.Objects {
		all = append(all, &found{Object: object, ancestors: []Subject{subject}})
	}
	return all
}

// build renders a chart, a kustomization or a program as an Application would that someone made by hand, and returns
// the Applications and ApplicationSets that it yields.
func (w *walk) build(ctx context.Context, root find.Candidate) (all []*found) {
	subject := Subject{RootKind, root.String()}
	if w.result.met[subject] = true; MatchesAny(w.Skip, subject.SkipName()) {
		w.result.Skipped = append(w.result.Skipped, subject.SkipName())
		w.noteSkipped(&found{Object: w.standIn(root), pulls: pulls{"HEAD": true}})
		return nil
	}
	app := w.application(ctx, &found{
		Object: w.standIn(root), ancestors: []Subject{subject}, pulls: pulls{"HEAD": true}, byHand: true,
	})
	w.result.built = append(w.result.built, app)
	if app.Err != nil {
		w.fail(subject, app.Err, w.applicationInputs(app))
		return nil
	}
	step := w.maker(app)
	for _, object := range app.Objects {
		if find.IsApplication(object) {
			all = append(all, &found{
				Object: object, ancestors: []Subject{subject}, mask: app.Mask, masked: app.Masked, madeBy: step,
			})
		}
	}
	app.Objects = slices.DeleteFunc(slices.Clone(app.Objects), find.IsApplication)
	w.noteRendered(app)
	if w.Recursive && len(app.Objects) > 0 && w.selects(app.Name) {
		w.result.Applications = append(w.result.Applications, app)
	} else {
		w.result.otherUses = append(w.result.otherUses, app.uses()...)
	}
	w.result.read = append(w.result.read, readBy(w.top, app)...)
	return all
}

func releaseName(text string) string {
	const longest = 53
	return cmp.Or(slugs.Make(text, longest, true), "top")
}

// SkipName is what --skip and --app call an Application, an ApplicationSet or a root.
func (s Subject) SkipName() string {
	if s.Kind != RootKind {
		return s.Name
	}
	dir, _, _ := strings.Cut(s.Name, " with ")
	return "root." + releaseName(strings.ReplaceAll(dir, "/", "-"))
}

// standIn is the manifest of the Application that builds a root.
func (w *walk) standIn(root find.Candidate) manifest.Object {
	source := manifest.Map{"path": root.Path, "targetRevision": "HEAD"}
	if root.IsProgram() {
		source["path"] = path.Dir(root.Path)
	}
	switch root.Tool {
	case argocd.DirectoryTool:
		source["directory"] = manifest.Map{"include": glob.QuoteMeta(path.Base(root.Path))}
	case argocd.HelmTool:
		var files []any
		for _, file := range root.ValueFiles {
			files = append(files, file)
		}
		source["helm"] = manifest.Map{"releaseName": releaseName(path.Base(root.Path)), "valueFiles": files}
	}
	object, _ := manifest.New(manifest.Map{ // It is all text.
		"apiVersion": "argoproj.io/v1alpha1", "kind": ApplicationKind,
		"metadata": manifest.Map{"name": Subject{RootKind, root.Path}.SkipName()},
		"spec": manifest.Map{
			"project": "default", "source": source,
			"destination": manifest.Map{"server": argocd.InClusterServer, "namespace": w.namespace},
		},
	}, root.Path)
	return object
}

// dropManagedRoots leaves the objects of a root that manages itself to the Application that does so.
func (w *walk) dropManagedRoots() {
	w.result.Applications = slices.DeleteFunc(slices.Clone(w.result.Applications), func(root *Application) bool {
		return root.ByHand && slices.ContainsFunc(w.result.rendered, func(app *Application) bool {
			return !app.ByHand && app.Err == nil && slices.ContainsFunc(app.Sources, func(s *Source) bool {
				return s.Job.Dir == root.Sources[0].Job.Dir
			})
		})
	})
}

func (w *walk) givenNamespace() string {
	return cmp.Or(w.ControllerNamespace, w.side.ArgoCD.Namespace, w.side.Facts.Namespace)
}

// likelyNamespace is Argo CD's usual one, unless the roots of an app-of-apps are all in another.
func (w *walk) likelyNamespace(roots []*found) string {
	if !w.Recursive || len(roots) == 0 ||
		slices.ContainsFunc(roots, func(root *found) bool { return root.Namespace != roots[0].Namespace }) {
		return usualNamespace
	}
	return cmp.Or(roots[0].Namespace, usualNamespace)
}

// homeByName returns what the rendered roots seem to take for Argo CD's own cluster: the only one that they send
// Applications to, if they call it by a name for which only the fleet itself may have an address.
func (w *walk) homeByName(roots []*Application) (home string) {
	rendered := readableClusters(slices.Concat(w.facts.secrets, w.side.otherSecrets))
	for _, app := range roots {
		name := app.Spec.Destination.Name
		isRendered := slices.ContainsFunc(rendered, func(c appset.Cluster) bool { return name != "" && c.Name == name })
		if !slices.ContainsFunc(app.Objects, find.IsApplication) {
			continue
		} else if app.Cluster != name && !isRendered || home != "" && home != app.Cluster {
			return ""
		}
		home = app.Cluster
	}
	return home
}

// clusterOf is the destination that all the Applications among the roots have, if there is one.
func (w *walk) clusterOf(roots []*found) (shared string) {
	for _, root := range roots {
		if root.Kind != ApplicationKind || !w.Recursive {
			continue
		}
		app, _ := w.parse(root) // Its render reports an error.
		cluster := w.cluster(app.Spec.Destination)
		if shared != "" && cluster != shared {
			return ""
		}
		shared = cluster
	}
	return shared
}

// LeadsTo reports whether a root is among the result's own, or whether one of its Applications reads it.
func (r *Result) LeadsTo(root find.Candidate) bool {
	if r.Has(Subject{FileKind, root.Path}) || r.Has(Subject{RootKind, root.String()}) {
		return true
	}
	if root.Tool != "" && !root.IsProgram() {
		return slices.ContainsFunc(r.Applications, func(app *Application) bool {
			namesIt := func(s *Source) bool { return path.Clean(s.Path) == root.Path }
			return !app.ByHand && slices.ContainsFunc(app.Sources, namesIt)
		})
	}
	return len(notRead([]string{root.Path}, []*Result{r})) == 0
}
