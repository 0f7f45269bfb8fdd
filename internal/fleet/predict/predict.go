// Package predict says what the sync does when a fleet goes from one rendered side to another, Application by
// Application and object by object. It changes neither side.
//
// A run is one Application's sync, and has a task for each object. Runs are planned side by side, each as if nothing
// else happened. They are then settled, parents first: an Application may itself be deleted, or never updated.
package predict

import (
	"cmp"
	"maps"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
)

// Prediction is what a change does to a fleet. It holds secrets in the clear.
type Prediction struct {
	// Applications are those that differ, by name.
	Applications []Application
	Unchanged    int
	Unseen       []Unseen
	Findings     []check.Finding
	Skipped      []string
	Assumed      [2]fleet.Assumptions
	// Schemaless counts the objects that were written, and whose kind has no known schema.
	Schemaless int
	// Mask hides the secrets of every Application.
	Mask mask.Mask
}

// Application is what happens to one. A directory that is compared by itself has no name.
type Application struct {
	Name   string
	Action Action
	// From and To are its destinations before and after.
	From, To *application.Destination
	Moved    bool
	Changes  []Change
	// Mask hides on both sides what is a secret on either.
	Mask mask.Mask
}

// Model predicts syncs. It compiles each CustomResourceDefinition once, however many it predicts. The zero value is
// ready.
type Model struct {
	// Sandbox, if set, runs the jq paths of the sides. No prediction holds once it has failed.
	Sandbox *controller.Sandbox
	schemas apiserver.Schemas
}

// Sync is that of a new Model.
func Sync(before, after *fleet.Result) *Prediction { return new(Model).Sync(before, after) }

// Sync takes the side before as the cluster, and syncs the side after onto it. It leaves out an Application that failed
// on either side, and one that a failure may be hiding.
func (m *Model) Sync(before, after *fleet.Result) *Prediction {
	c := m.compare(before, after)
	_, clashes := after.Owners()
	p := &Prediction{
		Unseen: c.unseen(), Findings: check.Clashes(clashes), Mask: fleet.MaskOf(before, after),
		Skipped: slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Skipped, after.Skipped)))),
	}
	p.Assumed = [2]fleet.Assumptions{before.Assumed, after.Assumed}
	p.Doubt(fleet.HiddenClusterChanges(before, after))
	c.syncAll()
	for _, r := range c.runs {
		app, findings := c.describe(r)
		p.Findings, p.Schemaless = append(p.Findings, findings...), p.Schemaless+r.schemaless()
		if seen := c.addBranches(p, r, &app); app.Action != Changed || app.Moved || len(app.Changes) > 0 {
			p.Applications = append(p.Applications, app)
		} else if seen {
			p.Unchanged++
		}
	}
	p.Findings = slices.Concat(p.Findings, c.brokenReferences(), c.checkRoots())
	check.Sort(p.Findings)
	return p
}

// comparison is one sync of a whole fleet.
type comparison struct {
	sides         [2]*fleet.Result
	before, after *side
	sandbox       *controller.Sandbox
	// standing is set if there is no side before.
	standing     bool
	names        map[*fleet.Application]string
	clusterKinds manifest.ClusterKinds
	byName       map[string][2]*fleet.Application
	// newRules has the projects that the change alters.
	newRules map[string]bool
	// handedOver names the Applications that go from one holder to another.
	handedOver []string
	// generated has the ApplicationSet that makes an Application after the change.
	generated map[string]fleet.Subject

	// runs are in the order of their names. Those in bySubject are by the name in their manifest.
	runs      []*run
	bySubject map[fleet.Subject][]*run
	// sets are by namespace and name.
	sets map[[2]string]*set
	// doomed has, by name, the deleted Namespaces that hold Applications.
	doomed map[string]outcome
}

func (m *Model) compare(before, after *fleet.Result) *comparison {
	c := &comparison{
		sides: [2]*fleet.Result{before, after}, names: fleet.Names(before, after),
		clusterKinds: fleet.ClusterKinds(before, after), newRules: map[string]bool{},
		generated: map[string]fleet.Subject{}, doomed: map[string]outcome{}, sandbox: m.Sandbox,
	}
	for _, cluster := range after.Facts.Clusters {
		maps.Copy(c.clusterKinds, manifest.ClusterKindsOf(cluster.Definitions))
	}
	c.byName = c.pairs()
	c.before = newSide(before, &side{}, c.clusterKinds, &m.schemas)
	c.after = newSide(after, c.before, c.clusterKinds, &m.schemas)
	for name, project := range c.after.projects {
		c.newRules[name] = !reflect.DeepEqual(project, c.before.projects[name])
	}
	for _, app := range after.Applications {
		if holder := holderOf(app.Ancestors); holder.Kind == fleet.SetKind {
			c.generated[app.Manifest.Name] = holder
		}
	}
	for name, pair := range c.byName {
		if pair[0] != nil && pair[1] != nil && holderOf(pair[0].Ancestors) != holderOf(pair[1].Ancestors) {
			c.handedOver = append(c.handedOver, name)
		}
	}
	slices.Sort(c.handedOver)
	return c
}

// syncAll plans each Application's sync by itself, and then follows what they do to each other. It starts again if a
// Namespace takes Applications with it.
func (c *comparison) syncAll() {
	names := slices.Sorted(maps.Keys(c.byName))
	for again := true; again; {
		c.runs, c.bySubject = make([]*run, len(names)), map[fleet.Subject][]*run{}
		c.sets = map[[2]string]*set{}
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, name := range names {
			group.Go(func() error {
				c.runs[i] = c.plan(name, c.byName[name], c.byName[name][1])
				return nil
			})
		}
		_ = group.Wait() // Nothing fails.
		for _, r := range c.runs {
			subject := fleet.Subject{Kind: fleet.ApplicationKind, Name: cmp.Or(r.old, r.now).Manifest.Name}
			c.bySubject[subject] = append(c.bySubject[subject], r)
		}
		for _, r := range c.runs {
			c.settle(r)
		}
		again = c.deleteNamespaces()
	}
	c.deleteDefinitions()
	c.deleteProjects()
	c.deleteClusters()
}
