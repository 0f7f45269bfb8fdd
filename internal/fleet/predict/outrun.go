package predict

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
)

// outrun is for a commit that both removes objects and changes the terms on which their Application syncs. The
// Application may see the commit before it has the new terms, and prune what these would keep or hold up.
func (c *comparison) outrun(r *run) {
	isSpared := func(t task) bool {
		return (t.Now == nil || t.extra) && t.live != nil && (!t.deletes() || t.when.doubt() >= waiting)
	}
	if r.old == nil || r.now == nil || r.course.fate != applied || !slices.ContainsFunc(r.tasks, isSpared) ||
		!c.hasNewTerms(r.old, r.now) || !r.old.HasSameSources(r.now.Application) {
		return
	}
	early, pruned := c.planOnOldTerms(r), map[fleet.Place]outcome{}
	for _, t := range early.tasks {
		// An object that is written with its namespace moves only once the destination has.
		if t.extra && t.deletes() && t.when.doubt() != blocked && !early.addsElsewhere(t.Place) {
			pruned[t.Place] = t.outcome
		}
	}
	first, fix := race("Argo CD gets its new settings"), "to keep it, merge the change to those first"
	if !bytes.Equal(r.old.Manifest.JSON, r.now.Manifest.JSON) {
		first = race("the Application gets its new manifest")
		fix = "to keep it, merge the change to the Application first"
	}
	for i := range r.tasks {
		t := &r.tasks[i]
		o, isPruned := pruned[t.Place]
		if !isPruned || !isSpared(*t) {
			continue
		}
		o = o.provided(c.doubts(r, t)...)
		switch termsWait := r.course.when.doubt() >= waiting; {
		case termsWait && t.deletes() && t.when.doubt() != blocked:
			// It goes on either terms.
			t.worsen(o)
		case termsWait || o.when.doubt() < waiting:
			// A person's sync comes first only if the new terms wait for a person too.
			t.outcome = o.provided(first)
			t.fix = fix
		}
	}
}

// hasNewTerms reports whether an Application has another manifest, project or cluster, or Argo CD other settings.
func (c *comparison) hasNewTerms(old, now *fleet.Application) bool {
	return c.newRules[now.Spec.Project] || !bytes.Equal(old.Manifest.JSON, now.Manifest.JSON) ||
		!c.before.settings.Equal(c.after.settings) ||
		!reflect.DeepEqual(c.before.destination(old), c.after.destination(now))
}

// planOnOldTerms syncs a run's new objects while all else is as before.
func (c *comparison) planOnOldTerms(r *run) *run {
	unchanged, app := *c, *r.old
	unchanged.after, unchanged.newRules = c.before, nil
	app.Sources, app.Objects = r.now.Sources, r.now.Objects
	early := unchanged.plan(r.name, [2]*fleet.Application{r.old, &app}, &app)
	early.block()
	return early
}
