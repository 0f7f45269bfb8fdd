package predict

import (
	"cmp"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// deleteNamespaces deletes what is in the Namespaces that go, whatever it is annotated with. It reports whether that
// takes Applications which it was not known to take.
func (c *comparison) deleteNamespaces() (takesApplications bool) {
	doomed := map[fleet.Place]outcome{}
	for _, r := range c.runs {
		for i := range r.tasks {
			if t := &r.tasks[i]; t.Place.GroupKind == namespaceKind && t.deletes() {
				o := doomed[t.Place]
				o.worsen(outcome{
					fate: t.fate, why: "its Namespace " + t.Place.Name + " is deleted", when: t.when,
					fix: "keep the Namespace, or first move what it holds", propagation: controller.Background,
				})
				doomed[t.Place] = o
			}
		}
	}
	for _, r := range c.runs {
		for i := 0; i < len(r.tasks) && len(doomed) > 0; i++ {
			t := &r.tasks[i]
			if o, ok := doomed[namespaceOf(t.Place)]; ok {
				c.deleteWithNamespace(r, t, o)
			}
		}
	}
	for place, o := range doomed {
		_, known := c.doomed[place.Name]
		if !known && c.before.home[place.Cluster] && c.before.declaresIn(place.Name) {
			c.doomed[place.Name], takesApplications = o, true
		}
	}
	return takesApplications
}

// declaresIn reports whether the side has an Application in a namespace.
func (s *side) declaresIn(namespace string) bool {
	return slices.ContainsFunc(s.Applications, func(app *fleet.Application) bool {
		return app.Manifest.Namespace == namespace
	})
}

func namespaceOf(place fleet.Place) fleet.Place {
	return fleet.Place{Cluster: place.Cluster, GroupKind: namespaceKind, Name: place.Namespace}
}

// deleteAlong is for an object that Kubernetes deletes with another.
func (c *comparison) deleteAlong(r *run, t *task, o outcome) {
	if c.findLive(r, t); t.live != nil && t.Old != nil {
		if t.Now == nil {
			o.fate = deleted
		}
		t.worsen(o)
	}
}

func (c *comparison) deleteWithNamespace(r *run, t *task, o outcome) {
	returns := o.fate == recreated || c.after.owners[namespaceOf(t.Place)].app != nil
	if t.Old != nil {
		c.deleteAlong(r, t, o.provided(c.scopeDoubt(r, t)...))
	}
	creates := func(r *run) bool {
		return r.now != nil && r.spec.Cluster == t.Place.Cluster &&
			r.spec.Spec.Destination.Namespace == t.Place.Namespace &&
			c.after.policy(r.spec).Has(createNamespace)
	}
	if t.Now == nil || returns || r.homeless || o.when.doubt() == blocked || r.course.fate == deleted || creates(r) {
		return
	}
	if at := slices.IndexFunc(c.runs, creates); at >= 0 {
		o = o.provided(race("the Application " + c.runs[at].name + " creates it again"))
	}
	r.homeless = true
	t.remark(check.Refused, "metadata.namespace", o.when.text(r.name), `namespaces "`+t.Place.Namespace+
		`" not found, once it is deleted; keep the Namespace, or give the Application `+createNamespace)
}

// deleteDefinitions deletes the objects of a kind with its CustomResourceDefinition.
func (c *comparison) deleteDefinitions() {
	doomed := map[fleet.Place]outcome{}
	for _, r := range c.runs {
		for i := range r.tasks {
			if t := &r.tasks[i]; t.deletes() && t.live != nil && controller.IsDefinition(t.live.Object) {
				doc, _ := t.live.Document() // An Object holds valid JSON.
				kind := manifest.String(doc, "spec", "group") + "/" + manifest.String(doc, "spec", "names", "kind")
				doomed[fleet.Place{Cluster: t.Place.Cluster, GroupKind: kind}] = outcome{
					fate: t.fate, why: "its CustomResourceDefinition is deleted", when: t.when,
					fix: "keep the definition", propagation: controller.Background,
				}
			}
		}
	}
	for _, r := range c.runs {
		for i := 0; i < len(r.tasks) && len(doomed) > 0; i++ {
			t := &r.tasks[i]
			if o, ok := doomed[fleet.Place{Cluster: t.Place.Cluster, GroupKind: t.Place.GroupKind}]; ok {
				c.deleteAlong(r, t, o)
			}
		}
	}
}

// deleteProjects finds the Applications whose AppProject goes. Its finalizer would keep it for as long as they use it.
func (c *comparison) deleteProjects() {
	gone := map[string]outcome{}
	for _, r := range c.runs {
		for i := range r.tasks {
			t := &r.tasks[i]
			if t.Place.GroupKind == projectKind && t.fate == deleted && t.when.doubt() != blocked &&
				c.after.home[t.Place.Cluster] && c.after.owners[t.Place].app == nil &&
				!c.before.projects[t.Place.Name].Finalized() {
				gone[t.Place.Name] = t.outcome
			}
		}
	}
	for _, r := range c.runs {
		name := cmp.Or(r.spec, r.old).Spec.Project
		o, ok := gone[name]
		switch {
		case !ok:
		case r.course.fate != deleted:
			objection := noProject(name, "keep the AppProject, or first move the Application to another")
			r.remark(check.Refused, objection.Field, o.when.text(r.name), clauses(objection.Message, objection.Fix))
		default:
			// Without its project, the controller cannot finish deleting an Application.
			stuck := race("the AppProject " + name + " is deleted")
			for i := range r.tasks {
				if t := &r.tasks[i]; t.deletes() {
					t.outcome = t.provided(stuck)
				}
			}
			r.course = r.course.provided(stuck)
		}
	}
}
