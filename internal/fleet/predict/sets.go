package predict

import (
	"bytes"
	"reflect"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/manifest"
)

// set is an ApplicationSet on both sides. Either may be nil.
type set struct {
	sides    [2]*declaration
	policies [2]controller.Set
	course   outcome
	// stalls reports whether the API server refuses an Application that it makes. It then deletes none.
	stalls func() bool
}

func (c *comparison) setOf(app *declaration) *set {
	key := [2]string{app.Manifest.Namespace, holderOf(app.Ancestors).Name}
	if c.sets[key] != nil {
		return c.sets[key]
	}
	s := &set{course: outcome{fate: applied}}
	c.sets[key] = s
	s.stalls = sync.OnceValue(func() bool {
		return slices.ContainsFunc(c.runs, func(r *run) bool {
			return r.now != nil && holderOf(r.now.Ancestors) == holderOf(app.Ancestors) &&
				(r.old == nil || s.policies[1].Updates && !bytes.Equal(r.old.Manifest.JSON, r.now.Manifest.JSON)) &&
				slices.ContainsFunc(c.after.create(r.now.Manifest).Refused, isCertain)
		})
	})
	for i, side := range []*side{c.before, c.after} {
		at := slices.IndexFunc(side.ApplicationSets, func(d declaration) bool {
			return d.Manifest.Name == key[1] && sameNamespace(d.Manifest.Namespace, key[0])
		})
		if at >= 0 {
			s.sides[i], s.policies[i] = &side.ApplicationSets[at], side.settings.Set(side.ApplicationSets[at].Manifest)
		}
	}
	if s.sides != [2]*declaration{} {
		s.course = c.courseOf(s.sides[0], s.sides[1])
	}
	return s
}

// generatedBy is heldBy for an Application of an ApplicationSet.
func (c *comparison) generatedBy(at, old, now *declaration) outcome {
	s, holder := c.setOf(at), holderOf(at.Ancestors)
	action, policy := Changed, s.policies[1]
	if old == nil {
		action = Added
	} else if now == nil {
		action = Removed
	}
	kept := outcome{why: notDoneBy(holder, action)}
	same := action == Changed && bytes.Equal(old.Manifest.JSON, now.Manifest.JSON)
	switch {
	case s.course.deletes() && old != nil:
		return s.collect(holder, now != nil)
	case same:
		return outcome{fate: applied}
	case s.course.fate == stays:
		return kept
	case action == Removed && !policy.Deletes, action == Changed && !policy.Updates:
		kept.why += policyDoubt(policy)
		return kept
	}
	course := outcome{fate: applied, when: s.course.when}
	if secret := c.changedSecret(s, old, now); secret != nil {
		cause := c.courseOfSecret(secret)
		if cause.fate == stays {
			kept.why += ", since the Secret " + secret.Name + " of its cluster stays as it is"
			return kept
		}
		course = course.provided(cause.when...)
	}
	switch action {
	case Removed:
		gone := outcome{fate: deleted, why: "the " + holder.String() + " no longer makes it", when: course.when}
		if s.stalls() {
			return gone.provided(condition{
				doubt: blocked, start: "once what the " + holder.String() + " makes is no longer refused",
			})
		}
		return gone
	case Changed:
		if ignored, _ := policy.Ignored(c.sandbox); ignored != nil && ignoresUpdate(ignored, old, now) {
			kept.why += ", whose ignoreApplicationDifferences has the fields"
			return kept
		}
	}
	return course
}

// addsFinalizer reports whether, on a side, it is the controller that gives the Applications their finalizer.
func (s *set) addsFinalizer(side int) bool {
	return !s.policies[side].Preserves && !s.policies[side].TemplateFinalized
}

// keepingFix says how to keep the objects of an Application that goes with its finalizer.
func (s *set) keepingFix() string {
	const start, preserve = "to keep it, first merge ", "preserveResourcesOnDeletion: true"
	const removal = "the removal of the finalizer from the ApplicationSet's template"
	switch {
	case s.policies[1].Preserves && !s.policies[1].TemplateFinalized && s.addsFinalizer(0):
		// An Application that is no longer made is not updated.
		return start + "the ApplicationSet's new syncPolicy by itself"
	case s.addsFinalizer(0):
		return start + preserve + " in the ApplicationSet"
	case s.policies[0].Preserves:
		return start + removal
	}
	return start + removal + ", with " + preserve
}

func isCertain(problem apiserver.Problem) bool { return problem.Unless == "" }

// ignoresUpdate reports whether an update has only ignored fields, or only such among those that decide the objects.
func ignoresUpdate(ignored *controller.Ignored, old, now *declaration) bool {
	was, _ := old.Manifest.Document() // An Object holds valid JSON.
	is, _ := now.Manifest.Document()
	deploying, _ := old.Manifest.Document()
	spec := manifest.Ensure(deploying, "spec")
	for _, key := range []string{"source", "sources", "destination", "project"} {
		if spec[key] = manifest.Child(is, "spec")[key]; spec[key] == nil {
			delete(spec, key)
		}
	}
	return ignored.Same(was, is) || !reflect.DeepEqual(was, deploying) && ignored.Same(was, deploying)
}

func policyDoubt(policy controller.Set) string {
	if policy.Assumed {
		return ", unless its controller has a --policy"
	}
	return ""
}

// collect says what Kubernetes' garbage collector does to an Application whose ApplicationSet is deleted. A controller
// that may not delete lets go of it, which is sure to be in time only if a finalizer holds a background deletion.
func (s *set) collect(holder fleet.Subject, returns bool) outcome {
	o := outcome{fate: deleted, why: "the " + holder.String() + " is deleted", when: s.course.when}
	policy := s.policies[0]
	switch propagation := s.course.propagation; {
	case propagation == controller.Orphan, propagation == controller.Background && !policy.Deletes && policy.Finalized:
		if returns {
			return outcome{fate: applied}
		}
		o = outcome{why: notDoneBy(holder, Removed), propagation: controller.Orphan}
		if propagation == controller.Background {
			o.why += policyDoubt(policy)
		}
		return o
	case propagation == controller.Foreground && !policy.Deletes:
		o = o.provided(race("the " + holder.String() + " lets go of its Applications"))
	}
	if returns {
		o.fate = recreated
	}
	return o
}

// checkHandovers finds an ApplicationSet that needs the Applications of one which the same sync prunes only later. It
// is degraded until then, which fails the sync.
func (p *planner) checkHandovers() {
	taskOf := func(set fleet.Subject) *task {
		if tasks := p.declarations()[set]; set.Kind == fleet.SetKind && len(tasks) > 0 {
			return tasks[0]
		}
		return nil
	}
	for _, name := range p.handedOver {
		old, now := p.byName[name][0], p.byName[name][1]
		from, to := taskOf(holderOf(old.Ancestors)), taskOf(holderOf(now.Ancestors))
		if from == nil || to == nil || !from.extra || from.step.Compare(to.step) <= 0 || len(to.refusals) > 0 {
			continue
		}
		to.refusals = append(to.refusals, refusal{step: to.step, Objection: controller.Objection{
			Message: "the Application " + name + " is already owned by another ApplicationSet controller " +
				from.Place.Name,
			Fix: "the sync waits for this one before it prunes the other, so remove that one in an earlier commit",
		}})
	}
}
