package predict

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
)

const syncOptions = "argocd.argoproj.io/sync-options"

// prune plans an object that is no longer among those that a sync applies.
func (p *planner) prune(t *task) {
	labelled := p.after.settings.TracksDefinition(*t.Old, p.spec.InstanceName())
	switch t.why = p.untouchable(t, p.spec, labelled); {
	case t.why != "":
		return
	case p.old.Cluster != p.spec.Cluster:
		t.why = "it stays in the old cluster"
		return
	case t.live.Role() == controller.Hook:
		t.why = "it is a hook"
		return
	}
	gone := outcome{
		fate: deleted, why: "it is no longer rendered", propagation: p.policy.PrunePropagation(),
		fix: "to keep it, first merge the annotation " + syncOptions + ": Prune=false",
	}.provided(p.doubts(p.run, t)...)
	if labelled {
		gone.why += " and has the Application's tracking label, and every object of its kind goes with it"
	}
	// A managed Namespace is no extra object, but it differs from the one that Argo CD makes in its place.
	t.extra = t.Place != destinationOf(p.spec) || p.policy.Namespace == nil
	t.drifts = !t.extra || !t.live.IgnoredIfExtra()
	switch {
	case !t.extra:
		t.why = "managedNamespaceMetadata keeps it"
	case p.policy.Option(t.live, "Prune") == "false":
		t.why = "it has Prune=false"
	default:
		t.outcome = gone
	}
}

// untouchable says why an Application never deletes what it has rendered, or is empty. Labelled is for the prune of a
// definition that Argo CD tracks after all.
func (c *comparison) untouchable(t *task, app *fleet.Application, labelled bool) string {
	excluded, _ := c.after.excludes(t.Old, t.Place)
	switch {
	case t.live == nil:
		t.hidden = t.Now == nil && controller.Read(*t.Old).Role() == controller.HelmTest
		return "it is not in the cluster"
	case excluded:
		return "Argo CD excludes its kind"
	case controller.IsDefinition(*t.Old) && !labelled:
		return "Argo CD never deletes a CustomResourceDefinition"
	case !t.live.Tracked() && !labelled:
		return "it has ownerReferences"
	}
	if objection, global := c.after.forbids(app, *t.Old, t.Place.Namespace); objection != nil && global == "" {
		return "the project " + app.Spec.Project + " does not permit it"
	}
	return ""
}

// doubts are the conditions on which an object that its Application would delete is really gone.
func (c *comparison) doubts(r *run, t *task) (all conditions) {
	if heir := c.after.owners[t.Place].app; heir != nil && c.names[heir] != r.name {
		all = append(all, race("the Application "+c.names[heir]+" takes it over"))
	} else if set, ok := c.generated[t.Place.Name]; ok && t.Place.GroupKind == "argoproj.io/Application" {
		all = append(all, race("the "+set.String()+" takes it over"))
	}
	if _, global := c.after.forbids(cmp.Or(r.spec, r.old), *t.Old, t.Place.Namespace); global != "" {
		all = append(all, condition{doubt: unknown, start: "if " + inherits(global)})
	}
	if t.Now != nil || r.now == nil {
		return all
	}
	if !c.before.knowsScope(*t.Old, t.Place) && r.addsElsewhere(t.Place) {
		all = append(all, ifNamespaced(*t.Old))
	}
	mayBeSame := false
	for _, place := range r.unknownPlaces() {
		mayBeSame = mayBeSame || place.GroupKind == t.Place.GroupKind
	}
	if mayBeSame {
		all = append(all, condition{doubt: unknown, start: "unless its name is the same after the apply"})
	}
	return all
}

// unknownPlaces are those whose name or namespace only an apply will tell.
func (r *run) unknownPlaces() []fleet.Place {
	if r.unknown == nil {
		r.unknown = []fleet.Place{}
		for i := range r.tasks {
			if place := r.tasks[i].Place; holdsUnknown([]byte(place.Namespace + place.Name)) {
				r.unknown = append(r.unknown, place)
			}
		}
	}
	return r.unknown
}

func holdsUnknown(text []byte) bool { return bytes.Contains(text, []byte(apiserver.Unknown)) }

// schedulePrunes gives each prune its step. One that needs a confirmation holds up that step and all later ones.
func (p *planner) schedulePrunes() {
	var extra []*task
	var live []*controller.Resource
	var others, held []controller.Step
	for i := range p.tasks {
		if t := &p.tasks[i]; t.extra {
			extra, live = append(extra, t), append(live, t.live)
		} else if t.fate != stays {
			others = append(others, t.step)
		}
	}
	for i, step := range p.policy.PruneSteps(live, others) {
		if !extra[i].routine {
			extra[i].step = step
		}
		if p.policy.Option(live[i], "Prune") == "confirm" {
			held = append(held, step)
		}
	}
	if len(held) == 0 {
		return
	}
	first := slices.MinFunc(held, controller.Step.Compare)
	for i := range p.tasks {
		if t := &p.tasks[i]; t.step.Compare(first) >= 0 && t.happens() {
			t.outcome = t.provided(p.confirmation())
		}
	}
}

// cascade says, for each task, what the deletion of the Application does to the object that it had.
func (c *comparison) cascade(r *run, course outcome) []outcome {
	outcomes, policy := make([]outcome, len(r.tasks)), c.before.policy(r.old)
	gone := outcome{
		fate: deleted, why: "its Application is deleted", when: course.when, propagation: policy.DeletePropagation(),
		fix: "to keep it, first merge the removal of the Application's finalizer",
	}
	if holderOf(r.old.Ancestors).Kind == fleet.SetKind {
		gone.fix = c.setOf(declarationOf(r.old)).keepingFix()
	}
	stranded, doubts := c.strands(r, course)
	gone = gone.provided(doubts...)
	if course.fate == recreated {
		gone.why += " and created again, as " + course.why
	}
	keeper := func(live *controller.Resource, apps ...*fleet.Application) string {
		deletes := func(app *fleet.Application) bool { return c.before.policy(app).Option(live, "Delete") != "false" }
		switch {
		case stranded:
			return "Argo CD no longer has its cluster"
		case r.old.Name != "" && !slices.ContainsFunc(apps, (*fleet.Application).Cascades):
			return "its Application has no finalizer"
		case !slices.ContainsFunc(apps, deletes):
			return "it has Delete=false"
		case live.KeptByHelm():
			return "it has helm.sh/resource-policy: keep"
		}
		return ""
	}
	confirms := false
	for i := range r.tasks {
		t, kept := &r.tasks[i], &outcomes[i].why
		if t.Old == nil {
			continue
		}
		c.findLive(r, t)
		if *kept = c.untouchable(t, r.old, false); *kept != "" {
			continue
		}
		switch *kept = keeper(t.live, r.old); {
		case *kept != "" && r.isTakenOver() && keeper(t.live, r.old, r.now) == "":
			outcomes[i] = gone.provided(race("the Application is deleted under its old manifest"))
			outcomes[i].fix = "to keep it, give the new manifest no finalizer until the Application has moved"
			if holderOf(r.now.Ancestors).Kind == fleet.SetKind && c.setOf(declarationOf(r.now)).addsFinalizer(1) {
				outcomes[i].fix = "to keep it, set preserveResourcesOnDeletion: true until the Application has moved"
			}
		case *kept == "":
			outcomes[i] = gone.provided(c.doubts(r, t)...)
			confirms = confirms || policy.Option(t.live, "Delete") == "confirm" ||
				policy.Option(t.live, "Prune") == "confirm" && c.after.settings.Version.AtLeast(3, 4, 0)
		}
	}
	for i, o := range outcomes {
		if confirms && o.deletes() {
			outcomes[i] = o.provided(r.confirmation())
		}
	}
	return outcomes
}

// isTakenOver reports whether a new holder may write its manifest over the Application before the old one deletes it.
// An ApplicationSet leaves alone what another one owns.
func (r *run) isTakenOver() bool {
	if r.now == nil {
		return false
	}
	from, to := holderOf(r.old.Ancestors), holderOf(r.now.Ancestors)
	return from != to && (from.Kind != fleet.SetKind || to.Kind != fleet.SetKind)
}
