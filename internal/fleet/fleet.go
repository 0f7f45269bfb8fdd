// Package fleet renders all the Applications of each Argo CD, with no cluster. It runs in the process that holds
// the caller's credentials, and leaves every source and every ApplicationSet's templates to the engine.
package fleet

import (
	"context"
	"log/slog"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/engine/heap"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/support/once"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// The limits that end a runaway.
const (
	MaxApplications = 20_000
	MaxDepth        = 100
)

// Options hold for every side that a Fleet renders.
type Options struct {
	Engine *engine.Engine
	// Job has what all renders share: the caller's rights and flags, and the cluster's capabilities.
	Job engine.Job
	// Project, if set, replaces each Application's.
	Project string
	// ControllerNamespace is where Argo CD runs, if the caller knows.
	ControllerNamespace string
	// ArgoCDVersion and ArgoCDParams, where they are set, beat what the fleet tells of the Argo CD that it installs.
	ArgoCDVersion argocd.Version
	ArgoCDParams  map[string]bool
	// Plugins has, for the name of another plugin, the built-in tool that renders its sources.
	Plugins map[string]argocd.Tool

	// Recursive follows the Applications and ApplicationSets that renders yield.
	Recursive bool
	// ListOnly renders nothing that Recursive does not need.
	ListOnly bool
	// ListMarks notes what marked values use, which a side otherwise does only if it has outputs for the next update.
	ListMarks bool
	// Apps and Skip are patterns of names. Without Apps, every Application is selected. A pattern may start with that
	// of an Argo CD's name and a slash.
	Apps, Skip []string
	// Fetch downloads a git repository that is not checked out, and a revision that a clone lacks.
	Fetch bool
	// Branches say which sources follow the side, and which stay at a revision of their own.
	Branches checkout.Branches
	// TrustsRevisions gives a person's rights even to a revision that is not in their history.
	TrustsRevisions bool
	// Scratch is for revisions and downloads, and the caller removes it. Its path is free of symbolic links.
	Scratch string

	Log *slog.Logger
	// Progress is told how many more Applications were found, and how many more are done.
	Progress func(found, done int)
	// Rendering, if set, is told of each Application's manifest before its sources are rendered.
	Rendering func(manifest.Object)
}

// Side is one state of everything that a fleet is made from. All its paths are absolute.
type Side struct {
	// Root is the checkout that sources are read from, unless Repos has a directory for their URL.
	Root  string
	Repos map[string]string
	// Revision is Root's, in any of git's spellings. If it is empty, the side is the working tree.
	Revision string
	// Paths are files, and directories to search, for Applications and ApplicationSets. Stdin is for the path "-".
	Paths []string
	Stdin []byte
	// Whole has Split take the roots from the fleet's file, or find them.
	Whole bool
	// InsteadOfFile, if set, is taken for the fleet's file, and Facts for the facts that it names.
	InsteadOfFile *find.Config
	// Compared is set for a side of a diff, which may lack a path or have no Application in it.
	Compared bool
	// BeforeWorkingTree is set if the other side is the working tree, which adds the files that git does not track.
	BeforeWorkingTree bool
	// Dir, if set, is rendered in their place, as one Application without a name.
	Dir string
	// Given is read in place of the states that it names.
	Given sources.Given
	// Before is set for the side before a change. It renders even with a lock that the state has left behind.
	Before bool
	// NotManifests are files and directories that were named for another purpose.
	NotManifests []string
	// Clusters, if set, is a file of Argo CD's cluster Secrets.
	Clusters string
	// Generators has all but the Repository, the Clusters and the Plugin, which the fleet gives.
	Generators appset.Inputs
	// Plugin answers for Bowline's generator.
	Plugin Plugin

	// Split sets the rest. Config is the fleet's file, and ArgoCD its entry for the one that this side is of.
	Config find.Config
	ArgoCD find.ArgoCD
	Facts  find.Facts
	// Roots are those that Paths led to, or that were found.
	Roots []find.Candidate
	// Guessed is set if nobody has said that these are all the roots.
	Guessed bool
	// listed are the clusters of the file that ArgoCD names, and read the files that Split has read.
	listed []appset.Cluster
	read   []string
	// otherSecrets are those that the other side of a change renders. ShareClusters sets them.
	otherSecrets []ClusterSecret
}

// Result is a rendered side.
type Result struct {
	// ArgoCD is the name of the one that was rendered, if the fleet has several.
	ArgoCD  string
	Config  find.Config
	Facts   find.Facts
	Assumed Assumptions
	// Declared are the AppProjects and Argo CD's ConfigMaps that are beside the roots, and that no Application renders.
	Declared []manifest.Object
	// Listed are the clusters that the generators were given.
	Listed []appset.Cluster
	// ClusterSecrets are those that the side renders, by name, even in Applications that are not selected.
	ClusterSecrets []ClusterSecret
	// lacksClusters is set if --app may have kept the walk from some that matter.
	lacksClusters bool
	// Branches is set by Branch. Its keys are those of Names.
	Branches map[string]*Branches
	// rendered has the Applications that are not selected too.
	rendered []*Application
	// built has those that stand for roots, failed or not.
	built []*Application
	// makers are the steps that yield Applications.
	makers []*Step

	// Applications are the selected ones, failed or not, parents first.
	Applications []*Application
	// Failures are of Applications, ApplicationSets and files.
	Failures []Failure
	// Unseen is what could not be seen for a Reason that is no failure.
	Unseen  []Failure
	Skipped []string
	// Absent are the paths, of those that the caller named, that a compared side lacks.
	Absent []string
	// Sets counts the ApplicationSets that were met.
	Sets int
	// ApplicationSets are those that could be read.
	ApplicationSets []ApplicationSet
	// Drawn is set by FindDrawn. It has, for a Secret, the keys whose values a template draws.
	Drawn map[Place][]string

	// otherUses are those of generators, of marks, and of the parents that --app leaves out.
	otherUses []use
	// generatorFiles are those that each ApplicationSet's git generators read.
	generatorFiles map[Subject][]File
	// top has the side's files, and read names those that anything but Applications has read.
	top  *checkout.Tree
	read []string
	met  map[Subject]bool
	// withheld says what each root or ApplicationSet lacks that uses a value which setup left out.
	withheld map[Subject]error
	// fromWithheld has the Applications, selected or not, that are one of those or come from one.
	fromWithheld []*Application
	// clusters are those that the facts know, as the side was rendered for them. Any other is like otherCluster.
	clusters     map[string]find.Cluster
	otherCluster find.Cluster
}

// Has reports whether the side has an Application, an ApplicationSet or a file of them, even one that is not selected.
func (r *Result) Has(subject Subject) bool { return r.met[subject] }

// Subject names an Application, an ApplicationSet or a file.
type Subject struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
}

func (s Subject) String() string { return s.Kind + " " + s.Name }

// ApplicationSet is one that was met. Its Ancestors led to it, starting with the file.
type ApplicationSet struct {
	Manifest  manifest.Object
	Ancestors []Subject
}

// Application is a rendered Application.
type Application struct {
	*application.Application
	// Name is unique in a Result. It starts with the namespace only where two namespaces share the rest.
	Name     string
	Manifest manifest.Object
	// Ancestors led to it, starting with the file.
	Ancestors []Subject
	// Cluster is the destination's address, or its name where no address is known.
	Cluster string

	Sources []*Source
	// Objects is nil if Err is set.
	Objects []manifest.Object
	Err     error
	// Mask hides the secrets of its own renders and of its ancestors', if the job's flags ask for them to be traced.
	Mask mask.Mask
	// Masked is set if its objects or its manifest have a mask in the place of a sensitive output.
	Masked bool
	// ByHand is set for one that stands for a root which is a chart or a kustomization. It has no manifest of its own,
	// and has the root's objects other than Applications and ApplicationSets.
	ByHand bool

	pulls pulls
	// walk rendered it, and madeBy yielded its manifest.
	walk   *walk
	madeBy *Step
	// apisKnown is set if the facts list its cluster's APIs.
	apisKnown bool
}

// Fleet renders sides, even at the same time. A source that two sides give the same inputs is rendered once.
type Fleet struct {
	Options
	// clones are by directory, and downloads by the reference of a repository or of a chart.
	clones once.Map[string, *checkout.Clone]
	trees  once.Map[treeKey, *checkout.Tree]
	// foreign says which trees are not in the caller's history, and forks which downloads share the checkout's.
	foreign, forks once.Map[*checkout.Tree, bool]
	downloads      once.Map[any, *checkout.Tree]
	// These hold what was parsed: clusters by file, and Applications by their text.
	clusters  once.Map[string, []appset.Cluster]
	manifests once.Map[string, *application.Application]
	// markedFiles are by tree, and editedTrees by what an update changes in one.
	markedFiles once.Map[*checkout.Tree, []*marks.File]
	editedTrees once.Map[string, *checkout.Tree]
}

// New returns a Fleet.
func New(options Options) *Fleet {
	heap.ForRender(0)
	options.Engine.Expect(options.Job.Trust)
	return &Fleet{Options: options}
}

func (f *Fleet) newWalk(ctx context.Context, side Side, known *facts) (*walk, error) {
	w := &walk{Fleet: f, side: side, facts: known, Apps: known.apps, known: map[Subject][]*found{}}
	w.Skip = slices.Concat(patternsFor(side.ArgoCD.Name, f.Skip), side.ArgoCD.Skip)
	w.result = Result{
		ArgoCD: side.ArgoCD.Name, Config: side.Config, Facts: side.Facts, met: map[Subject]bool{},
		clusters: known.clusters, otherCluster: known.otherCluster, generatorFiles: map[Subject][]File{},
		withheld: map[Subject]error{},
	}
	err := w.open(ctx)
	w.result.top = w.top
	return w, err
}

// walkSide renders a side once, for what is known so far.
func (f *Fleet) walkSide(ctx context.Context, side Side, known *facts) (*Result, error) {
	w, err := f.newWalk(ctx, side, known)
	if err != nil {
		return nil, err
	}
	if w.side.Dir != "" {
		w.directory(ctx)
		w.noteMarks()
		return &w.result, ctx.Err()
	}
	if err := w.run(ctx); err != nil {
		return nil, err
	}
	for app, name := range Names(&w.result) {
		app.Name = name
	}
	w.noteMarks()
	w.result.ClusterSecrets, w.result.lacksClusters = w.clusterSecrets(), len(w.Apps) > 0 && w.needsClusters()
	return &w.result, nil
}

// MaskOf hides the secrets of every Application of the results.
func MaskOf(results ...*Result) (all mask.Mask) {
	for _, result := range results {
		for _, app := range result.Applications {
			all = all.With(app.Mask...)
		}
	}
	return all
}
