package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/argocd/kubeapi"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// Assumptions are what a side was rendered for, which only the live Argo CD and its clusters could confirm.
type Assumptions struct {
	ArgoCD argocd.Installation
	// Installed is set if the version is that of the Argo CD that the fleet installs.
	Installed bool
	// FromFacts is set if there are facts of a live Argo CD, which give whatever they know.
	FromFacts   bool
	KubeVersion string
	// APIsGiven is set if the caller listed the clusters' APIs, so that they have no other.
	APIsGiven bool
	// Directory is set if a directory was rendered by itself, for no Argo CD in particular.
	Directory bool
}

// facts are a side's assumptions. They grow with what its own objects tell of Argo CD and of the clusters.
type facts struct {
	Assumptions
	// apps is the fleet's Apps, or nil while the whole fleet is walked for what it tells.
	apps []string
	// live is the Argo CD of the facts, and version the one that the caller or the fleet's file has named.
	live    argocd.Installation
	version argocd.Version
	// clusters are those of the facts, by address, and otherCluster stands for any other.
	clusters     map[string]find.Cluster
	otherCluster find.Cluster
	// apis are those of a cluster whose own are not known.
	apis []string
	// defined holds the APIs that the fleet's definitions add. An Application gets only the groups that its charts ask
	// about, so that no other is rendered again.
	defined map[identity][]string
	// sawArgoCD is set once the fleet's own Argo CD has been read, so that a render cannot undo what decided it.
	sawArgoCD bool
	// secrets are the clusters that the side renders, and triedSecrets what earlier walks took for them.
	secrets      []ClusterSecret
	triedSecrets [][]ClusterSecret
	// onlyHome is set while the fleet is walked only for those, which no Application for another cluster has.
	onlyHome bool
}

// identity tells an Application from the others of its side.
type identity struct{ namespace, name string }

func (a *Application) identity() identity { return identity{a.Manifest.Namespace, a.Manifest.Name} }

func (f *Fleet) firstFacts(side Side) (*facts, error) {
	known := &facts{
		apps: patternsFor(side.ArgoCD.Name, f.Apps), defined: map[identity][]string{},
		live: argocd.Installation{Version: side.Facts.Version}, version: cmp.Or(f.ArgoCDVersion, side.ArgoCD.Version),
	}
	for key, setting := range known.live.Params() {
		*setting = strings.EqualFold(side.Facts.Params[key], "true")
	}
	given := f.Job.Env.APIVersions()
	known.ArgoCD = f.withFlags(known, known.live)
	known.APIsGiven, known.FromFacts = len(given) > 0, side.ArgoCD.Facts != ""
	err := known.describeClusters(side.Facts, cmp.Or(f.Job.Env[argocd.KubeVersion], side.ArgoCD.KubeVersion), given)
	return known, err
}

// withFlags lays what the caller knows of Argo CD over what the fleet tells, and that over the facts.
func (f *Fleet) withFlags(known *facts, found argocd.Installation) argocd.Installation {
	found.Version = cmp.Or(known.version, found.Version, known.live.Version, argocd.DefaultVersion)
	for key, setting := range found.Params() {
		if on, given := f.ArgoCDParams[key]; given {
			*setting = on
		}
	}
	return found
}

var errUnsettled = errors.New("the fleet's charts go on defining APIs or clusters for each other; " +
	"look for one that makes up names")

// Render tries every Application of a side. Its error is for what ends the whole run, such as a limit.
func (f *Fleet) Render(ctx context.Context, side Side) (*Result, error) {
	known, err := f.firstFacts(side)
	if err != nil {
		return nil, err
	}
	result, err := f.settle(ctx, side, known)
	apps := known.apps
	if err != nil || len(apps) == 0 {
		return result, err
	}
	if known.onlyHome = !f.needsTheRest(ctx, result, known); known.onlyHome && !result.lacksClusters {
		return result, nil
	}
	known.apps = nil
	if _, err := f.settle(ctx, side, known); err != nil {
		return nil, err
	}
	known.apps, known.onlyHome = apps, false
	return f.settle(ctx, side, known)
}

// settle walks a side until its objects tell nothing new. A source that the news does not reach is rendered once.
func (f *Fleet) settle(ctx context.Context, side Side, known *facts) (*Result, error) {
	for range MaxDepth {
		result, err := f.walkSide(ctx, side, known)
		if err != nil {
			return nil, err
		}
		rendered := result.rendered
		if side.Dir != "" {
			rendered = result.Applications
		}
		argoCD, apis := f.learnArgoCD(known, rendered), known.learnAPIs(rendered)
		if !argoCD && !apis && !known.learnClusters(result.ClusterSecrets) {
			result.Assumed, result.rendered, result.ClusterSecrets = known.Assumptions, nil, known.secrets
			result.Assumed.Directory = side.Dir != ""
			return result, nil
		}
	}
	return nil, errUnsettled
}

// learnArgoCD reports whether the fleet installs an Argo CD that renders otherwise than the walk did.
func (f *Fleet) learnArgoCD(known *facts, rendered []*Application) bool {
	if known.sawArgoCD {
		return false
	}
	was, installed := known.ArgoCD, installedArgoCD(rendered, known.live)
	known.Installed = known.version == "" && installed.Version != ""
	unversioned := known.live
	unversioned.Version = ""
	known.sawArgoCD, known.ArgoCD = installed != unversioned, f.withFlags(known, installed)
	return !known.ArgoCD.RendersAs(was)
}

// learnAPIs reports whether a chart has asked in vain for an API that the fleet gives its cluster. Argo CD prunes no
// definition, so an API that was once given stays.
func (known *facts) learnAPIs(rendered []*Application) (learnt bool) {
	var clusters map[string]definitions
	for _, app := range rendered {
		asked, listed := app.questions()
		if len(asked) == 0 && !listed {
			continue
		}
		if clusters == nil {
			clusters = definitionsOf(rendered)
		}
		had := known.defined[app.identity()]
		apis := kubeapi.Union(had, clusters[app.Cluster].apis(asked, listed))
		isGiven := func(api string) bool { return slices.Contains(apis, api) }
		if len(apis) > len(had) && (listed || slices.ContainsFunc(asked, isGiven)) {
			known.defined[app.identity()], learnt = apis, true
		}
	}
	return learnt
}

// questions returns the APIs that the Application's charts asked for in vain, and whether one read the whole list.
func (a *Application) questions() (asked []string, listed bool) {
	for _, source := range a.Sources {
		for _, question := range source.answer.Reads.Questions {
			asked, listed = append(asked, question.APIs...), listed || question.Listed
		}
	}
	return asked, listed
}

// describeCluster returns what Argo CD tells a source of its Application's cluster, and has the source trace what its
// charts ask beyond that. The hydrator tells it nothing.
func (w *walk) describeCluster(app *Application, s *Source) argocd.Env {
	if app.Spec.SourceHydrator.DrySource != nil {
		return argocd.Env{}
	}
	s.Job.Flags.Guess.Trace = true
	apis, cluster := w.facts.apis, w.result.Cluster(app.Cluster)
	if app.apisKnown || cluster.KubeVersion != w.facts.otherCluster.KubeVersion {
		apis = servedBy(cluster)
	}
	if defined := w.facts.defined[app.identity()]; len(defined) > 0 {
		apis = kubeapi.Union(apis, defined)
	}
	if app.Cluster == argocd.InClusterServer {
		apis = kubeapi.Union(apis, kubeapi.ArgoCD)
	}
	return argocd.Env{
		argocd.KubeVersion:     cluster.KubeVersion,
		argocd.KubeAPIVersions: strings.Join(apis, ","),
	}
}

// describeClusterOfDirectory is describeCluster for a source that keeps the caller's variables.
func (w *walk) describeClusterOfDirectory(s *Source) {
	env := argocd.Env{}
	maps.Copy(env, s.Job.Env)
	maps.Copy(env, w.describeCluster(&Application{Application: &application.Application{}}, s))
	s.Job.Env = env
}

// needsTheRest reports whether the Applications that --app kept the walk from could change those that it selects.
func (f *Fleet) needsTheRest(ctx context.Context, result *Result, known *facts) bool {
	return slices.ContainsFunc(result.Applications, func(app *Application) bool {
		if asked, listed := app.questions(); len(asked) > 0 || listed {
			return true
		} else if known.version != "" || known.sawArgoCD || len(app.Sources) == 0 {
			return false
		}
		other := f.otherwise(ctx, app, func(s *Source) bool {
			s.request.HelmMajor = 4
			return s.Tool == argocd.HelmTool || s.Tool == argocd.KustomizeTool
		})
		return (other.Err == nil) != (app.Err == nil) || !secrecy.Same(app.Objects, other.Objects)
	})
}

// definitions are a cluster's CustomResourceDefinitions by group. They are large, and are parsed only on demand.
type definitions map[string]*group

type group struct {
	unparsed []manifest.Object
	apis     []string
}

func definitionsOf(apps []*Application) map[string]definitions {
	clusters := map[string]definitions{}
	for _, app := range apps {
		for _, object := range app.Objects {
			if object.Kind != "CustomResourceDefinition" {
				continue
			}
			if clusters[app.Cluster] == nil {
				clusters[app.Cluster] = definitions{}
			}
			// Kubernetes requires the name to be PLURAL.GROUP.
			_, name, _ := strings.Cut(object.Name, ".")
			g := cmp.Or(clusters[app.Cluster][name], &group{})
			g.unparsed, clusters[app.Cluster][name] = append(g.unparsed, object), g
		}
	}
	return clusters
}

// apis lists those of the groups that were asked about, or all.
func (d definitions) apis(asked []string, all bool) (apis []string) {
	for name, g := range d {
		if !all && !slices.ContainsFunc(asked, func(api string) bool { return strings.HasPrefix(api, name+"/") }) {
			continue
		}
		for _, object := range g.unparsed {
			g.apis = append(g.apis, kubeapi.DefinedBy(object)...)
		}
		g.unparsed, apis = nil, append(apis, g.apis...)
	}
	return apis
}
