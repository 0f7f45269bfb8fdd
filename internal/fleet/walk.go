package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/render/reads"
)

// The kinds of Subject.
const (
	ApplicationKind = "Application"
	SetKind         = "ApplicationSet"
	FileKind        = "file"
	// RootKind is for a chart, a kustomization or a program that is a root.
	RootKind = "root"
)

// found is an Application or ApplicationSet, and how the walk came to it.
type found struct {
	manifest.Object
	ancestors []Subject
	// mask and masked are those of the Application that yielded it.
	mask   mask.Mask
	masked bool
	pulls  pulls
	byHand bool
	// madeBy is nil for one that is written in a root's file.
	madeBy *Step
	// remedies are for an ApplicationSet whose generators failed.
	remedies []Remedy
}

// hide masks the secrets of its ancestors in an error, which keeps its Reason.
func (f *found) hide(err error) error {
	if err == nil {
		return nil
	}
	return unseenError{ReasonOf(err), f.mask.Error(err)}
}

func (f *found) subject() Subject { return Subject{f.Kind, f.Name} }

// chain is the ancestors of what f yields.
func (f *found) chain() []Subject { return append(slices.Clip(f.ancestors), f.subject()) }

// walk renders one side, a generation at a time, so that its order and its errors are the same at every run.
type walk struct {
	*Fleet
	side Side
	// top has the files of the side's checkout.
	top    *checkout.Tree
	result Result
	known  map[Subject][]*found
	count  int
	facts  *facts
	// Apps and Skip stand in for the fleet's.
	Apps, Skip []string
	// namespace is where Argo CD runs.
	namespace string
	// home is the cluster of the roots, if they have one, which may be Argo CD's own under another name.
	home string
	// written are the clusters of --clusters or of the fleet's file.
	written []appset.Cluster
	// namesItself is set once a rendered source has the URL of one of the checkout's remotes.
	namesItself bool
	// unselected are the failures of what --app leaves out. They matter only if they may hide what it selects.
	unselected []Failure
	// marked has what the marks of the side, and of the other checkouts that it reads, come to.
	marked markedTrees
}

// isInCluster matches the names that a pod has for its own cluster.
var isInCluster = regexp.MustCompile(`^https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?$`)

func isInClusterOrNone(cluster string) bool { return cluster == "" || isInCluster.MatchString(cluster) }

// isHome reports whether a cluster is taken for Argo CD's own.
func (w *walk) isHome(cluster string) bool { return isInClusterOrNone(cluster) || cluster == w.home }

var errTooMany = fmt.Errorf("there are more than the limit of %d Applications; "+
	"look for one that yields new names without end, and leave it out with --skip", MaxApplications)

func (w *walk) run(ctx context.Context) error {
	generation, err := w.roots(ctx)
	w.namespace = cmp.Or(w.givenNamespace(), w.likelyNamespace(generation))
	w.home = w.clusterOf(generation)
	for depth := 0; err == nil && len(generation) > 0 && (depth == 0 || !w.foundAllNamed()); depth++ {
		if depth == MaxDepth {
			return fmt.Errorf("%s is nested deeper than the limit of %d Applications; "+
				"look for one that yields itself under a new name", generation[0].subject(), MaxDepth)
		}
		var admitted []*found
		if admitted, err = w.expand(ctx, generation); err == nil {
			generation, err = w.renderAll(ctx, admitted)
		}
	}
	if !w.foundAllNamed() {
		w.result.add(w.unselected...)
	}
	w.noteSeen()
	w.dropManagedRoots()
	return cmp.Or(ctx.Err(), err)
}

// MatchesAny reports whether a name matches one of the globs of --app or --skip.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (w *walk) selects(name string) bool { return len(w.Apps) == 0 || MatchesAny(w.Apps, name) }

// foundAllNamed reports whether --app gives whole names, and each has been met, so that nothing else matters.
func (w *walk) foundAllNamed() bool {
	return len(w.Apps) > 0 && !slices.ContainsFunc(w.Apps, func(name string) bool {
		return w.known[Subject{ApplicationKind, name}] == nil
	})
}

// expand replaces ApplicationSets by their Applications, and drops what is skipped or has been met before.
func (w *walk) expand(ctx context.Context, queue []*found) (admitted []*found, _ error) {
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		switch next := queue[0]; {
		case !w.admit(next):
		case next.Kind == ApplicationKind:
			if admitted, w.count = append(admitted, next), w.count+1; w.count > MaxApplications {
				return nil, errTooMany
			}
		default:
			w.result.Sets++
			w.maskClusters(next)
			made, err := w.generate(ctx, next)
			if err = cmp.Or(err, w.checkSetSeen(next)); err != nil {
				w.fail(next.subject(), next.hide(err), w.declaredInputs(next))
			}
			w.noteWithheld(next, func() inputs { return w.declaredInputs(next) })
			if queue = append(queue, made...); len(queue) > appset.MaxParameterSets {
				return nil, errTooMany
			}
		}
	}
	return admitted, ctx.Err()
}

func (w *walk) generate(ctx context.Context, from *found) ([]*found, error) {
	set, err := appset.Parse(json.RawMessage(from.JSON))
	if err != nil {
		return nil, err
	}
	w.result.ApplicationSets = append(w.result.ApplicationSets, ApplicationSet{from.Object, from.ancestors})
	inputs, given := w.side.Generators, pulls{}
	inputs.ArgoCD = w.facts.ArgoCD
	maps.Copy(given, from.pulls)
	inputs.Warn = func(message string) { w.Log.Warn(message) }
	// An error comes back from the worker without its Reason.
	reason := FailedRender
	inputs.Repository = func(url, revision string) (appset.Repository, error) {
		tree, err := w.repository(ctx, w.jobFor(set.Metadata.Name, "", url), gitSource{url, revision, given})
		if err != nil {
			reason = ReasonOf(err)
			from.remedies = hideRemedies(from.mask, w.remediesFor(from.Object, err, reads.Record{}))
		}
		return readRepository{tree, &w.result, from.subject()}, err
	}
	inputs.Plugin = w.pluginFor(from.subject())
	step, inputs := w.stepOfSet(from, inputs)
	objects, err := w.Engine.Applications(ctx, w.jobFor(set.Metadata.Name, "", ""), from.Object, given.watch(inputs))
	if err != nil {
		return nil, unseenError{reason, from.blameGenerator(err)}
	}
	step.Objects, w.result.makers = objects, append(w.result.makers, step)
	made, chain := make([]*found, len(objects)), from.chain()
	for i, object := range objects {
		made[i] = &found{
			Object: object, ancestors: chain, mask: from.mask, masked: from.masked, pulls: given, madeBy: step,
		}
	}
	return made, nil
}

// renderAll renders a generation on all cores, and returns the next.
func (w *walk) renderAll(ctx context.Context, generation []*found) (next []*found, _ error) {
	if !w.Recursive || w.foundAllNamed() {
		generation = slices.DeleteFunc(generation, func(f *found) bool { return !w.selects(f.Name) })
	}
	if w.facts.onlyHome {
		generation = slices.DeleteFunc(generation, func(f *found) bool {
			app, _ := w.parse(f) // One that does not parse renders nothing.
			// The roots tell which cluster is Argo CD's.
			return len(f.ancestors) > 1 && !w.isHome(w.cluster(app.Spec.Destination))
		})
	}
	w.Progress(len(generation), 0)
	applications := make([]*Application, len(generation))
	yielded := nameCount{known: w.known, names: map[string]bool{}}
	group, running := errgroup.WithContext(ctx)
	// The engine bounds the renders. The rest wait for it, or for downloads.
	const downloads = 8
	group.SetLimit(2*runtime.GOMAXPROCS(0) + downloads)
	for i, f := range generation {
		group.Go(func() error {
			if running.Err() != nil {
				return running.Err()
			}
			defer w.Progress(0, 1)
			if w.Rendering != nil {
				w.Rendering(f.Object)
			}
			applications[i] = w.application(ctx, f)
			w.blameAPIs(ctx, applications[i])
			if w.Recursive && w.count+yielded.add(applications[i].Objects) > MaxApplications {
				return errTooMany
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	w.noteRendered(applications...)
	if w.home == "" && w.side.Guessed && len(generation) > 0 && len(generation[0].ancestors) == 1 {
		w.home = w.homeByName(applications)
	}
	for i, app := range applications {
		if app.Err != nil {
			w.fail(generation[i].subject(), app.Err, w.applicationInputs(app))
		} else if w.noteWithheld(generation[i], func() inputs { return w.applicationInputs(app) }) {
			w.result.fromWithheld = append(w.result.fromWithheld, app)
		}
		if w.selects(app.Name) {
			w.result.Applications = append(w.result.Applications, app)
		} else {
			w.result.otherUses = append(w.result.otherUses, app.uses()...)
			w.result.read = append(w.result.read, readBy(w.top, app)...)
		}
		chain, step := generation[i].chain(), w.maker(app)
		for _, object := range app.Objects {
			switch {
			case !w.Recursive || !find.IsApplication(object):
			case !w.isHome(app.Cluster):
				// It belongs to the Argo CD of that cluster.
				w.result.Skipped = append(w.result.Skipped, object.Name+" (in "+app.Cluster+")")
			default:
				// Like any object, one that names no namespace lands in the destination's.
				object.Namespace = cmp.Or(object.Namespace, app.Spec.Destination.Namespace)
				next = append(next, &found{
					Object: object, ancestors: chain, mask: app.Mask, masked: app.Masked, pulls: app.pulls,
					madeBy: step,
				})
			}
		}
	}
	return next, nil
}

func (w *walk) noteRendered(apps ...*Application) {
	w.result.rendered = append(w.result.rendered, apps...)
	for _, app := range apps {
		for _, s := range app.Sources {
			w.namesItself = w.namesItself || w.top.Clone.HasRemote(s.RepoURL)
		}
	}
}
