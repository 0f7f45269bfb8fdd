package predict

import (
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/find"
)

// declaration is an Application or an ApplicationSet on one side, and what led to it.
type declaration = fleet.ApplicationSet

func declarationOf(app *fleet.Application) *declaration {
	if app == nil {
		return nil
	}
	return &declaration{Manifest: app.Manifest, Ancestors: app.Ancestors}
}

// holderOf is the file, the Application or the ApplicationSet that something comes from. A directory has none.
func holderOf(ancestors []fleet.Subject) fleet.Subject {
	if len(ancestors) == 0 {
		return fleet.Subject{}
	}
	return ancestors[len(ancestors)-1]
}

// settle finishes a run, after those of its parents. In a cycle, it goes by what was planned.
func (c *comparison) settle(r *run) {
	if !r.settled {
		r.settled = true
		c.follow(r, c.courseOf(declarationOf(r.old), declarationOf(r.now)))
	}
}

// courseOf says what becomes of an Application or an ApplicationSet. Either side may be nil.
func (c *comparison) courseOf(old, now *declaration) outcome {
	if old == nil {
		return c.heldBy(now, nil, now)
	}
	moves := now != nil && holderOf(old.Ancestors) != holderOf(now.Ancestors) &&
		(!isRoot(old.Ancestors) || !isRoot(now.Ancestors))
	if !moves {
		course := c.heldBy(old, old, now)
		course.worsen(c.doomed[old.Manifest.Namespace])
		return course
	}
	from, to := holderOf(old.Ancestors), holderOf(now.Ancestors)
	left := c.heldBy(old, old, nil)
	switch {
	case isRoot(old.Ancestors):
		// Nothing deletes it: whoever holds it now takes it over.
	case left.deletes():
		left.fate, left.why = recreated, "it moves from the "+from.String()+" to the "+to.String()
		return left
	case from.Kind == fleet.SetKind && to.Kind == fleet.SetKind && left.propagation != controller.Orphan:
		return outcome{why: "is still owned by the " + from.String()}
	}
	return c.heldBy(now, nil, now)
}

// heldBy says what the holder of at does with something that it has before, or after, or both. For one that stays, why
// follows the words "its Application".
func (c *comparison) heldBy(at, old, now *declaration) outcome {
	holder := holderOf(at.Ancestors)
	if holder.Kind == fleet.SetKind {
		return c.generatedBy(at, old, now)
	}
	subject := fleet.Subject{Kind: at.Manifest.Kind, Name: at.Manifest.Name}
	for _, parent := range c.bySubject[holder] {
		c.settle(parent)
		for _, t := range parent.declarations()[subject] {
			switch {
			case !sameNamespace(t.Place.Namespace, at.Manifest.Namespace):
			case t.fate != stays:
				return t.outcome
			case !t.differs:
				return outcome{fate: applied}
			default:
				return outcome{why: notDoneBy(holder, t.Action)}
			}
		}
	}
	// Somebody applies the files. A parent that --app leaves out is taken to sync.
	if now == nil {
		return outcome{fate: deleted, why: "it is no longer rendered", propagation: controller.Background}
	}
	return outcome{fate: applied}
}

func sameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

func notDoneBy(holder fleet.Subject, action Action) string {
	verb := map[Action]string{Added: "created", Changed: "updated", Removed: "deleted"}[action]
	return "is not " + verb + " by the " + holder.String()
}

func (r *run) declarations() map[fleet.Subject][]*task {
	if r.declared == nil {
		r.declared = map[fleet.Subject][]*task{}
		for i := range r.tasks {
			if o := r.tasks[i].object(); find.IsApplication(*o) {
				subject := fleet.Subject{Kind: o.Kind, Name: o.Name}
				r.declared[subject] = append(r.declared[subject], &r.tasks[i])
			}
		}
	}
	return r.declared
}

// follow finishes a run, given what becomes of its Application.
func (c *comparison) follow(r *run, course outcome) {
	if course.fate == stays {
		if r.old == nil || r.now == nil || !r.old.DeploysTheSame(r.now.Application) {
			r.leave(course)
			return
		}
		// Its new objects still reach it, from the same sources.
		*r = *c.plan(r.name, [2]*fleet.Application{r.old, r.now}, r.old)
		r.settled = true
		r.noteUnchanged(course)
	}
	r.course = course
	var cascade []outcome
	if course.deletes() {
		cascade = c.cascade(r, course)
	}
	for i := range r.tasks {
		t := &r.tasks[i]
		isUpdate := func(r refusal) bool { return r.update }
		switch old := c.courseUnderOwner(r, t); {
		case cascade != nil && cascade[i].deletes(), old.deletes() && old.when.doubt() < waiting:
			t.refusals = slices.DeleteFunc(t.refusals, isUpdate)
		case old.deletes() && old.when.doubt() == waiting:
			t.putOff(race("the Application "+c.names[t.owner]+" deletes it").start, isUpdate)
		}
		if course.fate == applied && t.happens() {
			t.outcome = t.provided(course.when...)
		}
	}
	r.block()
	c.outrun(r)
	for i, o := range cascade {
		t := &r.tasks[i]
		if r.now == nil {
			t.outcome = o
		} else if t.worsen(o); t.Now != nil && o.deletes() {
			t.fate = course.fate
		}
	}
}

// courseUnderOwner says what the Application that had an object does to it, if r is refused when it takes it over.
func (c *comparison) courseUnderOwner(r *run, t *task) outcome {
	if t.owner == nil || t.owner == r.old || len(t.refusals) == 0 {
		return outcome{}
	}
	for _, other := range c.bySubject[fleet.Subject{Kind: fleet.ApplicationKind, Name: t.owner.Manifest.Name}] {
		if other.old == t.owner {
			c.settle(other)
			if at := slices.IndexFunc(other.tasks, func(old task) bool { return old.Place == t.Place }); at >= 0 {
				return other.tasks[at].outcome
			}
		}
	}
	return outcome{}
}

// leave is for an Application that stays as it is, with all its objects.
func (r *run) leave(course outcome) {
	r.course, r.refusals, r.remarks = course, nil, nil
	for i := range r.tasks {
		t := &r.tasks[i]
		hidden := t.Action != Changed && controller.Read(*t.object()).Role() == controller.HelmTest
		*t = task{Change: t.Change, differs: t.differs, hidden: hidden}
		t.why, t.Restarts = "its Application "+course.why, false
	}
	if r.now != nil {
		r.noteUnchanged(course)
	}
}

// noteUnchanged is for an Application whose new manifest does not reach the cluster. A parent says so by itself.
func (r *run) noteUnchanged(course outcome) {
	if holderOf(r.now.Ancestors).Kind == fleet.SetKind {
		r.remark(check.NeverArrives, "", "", "the Application "+course.why+
			"; allow that in the ApplicationSet, or change the Application by hand")
	}
}
