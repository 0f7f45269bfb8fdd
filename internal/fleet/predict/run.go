package predict

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// run is what one Application does to its objects.
type run struct {
	name     string
	old, now *fleet.Application
	// spec has the manifest by which it syncs. That is the old one if the new one never reaches the cluster.
	spec  *fleet.Application
	tasks []task
	// refusals and remarks are about the Application as a whole.
	refusals []refusal
	remarks  []check.Finding
	// course is what becomes of the Application itself.
	course  outcome
	settled bool
	// declared indexes the tasks of the Applications and ApplicationSets that it renders.
	declared map[fleet.Subject][]*task
	// unknown is set by unknownPlaces, stems by isOldCopy, and added by addsElsewhere.
	unknown      []fleet.Place
	stems, added map[fleet.Place]bool
	// homeless is set once it is known to lack a Namespace.
	homeless bool
	// mayLack is a kind that it needs, and that the cluster seems not to have.
	mayLack string
}

func (r *run) remark(rule, field, when, message string) {
	r.remarks = append(r.remarks, check.Finding{Rule: rule, Field: field, When: when, Message: message})
}

func (r *run) changes() bool {
	return slices.ContainsFunc(r.tasks, func(t task) bool { return t.differs })
}

// task is what a run does to one object.
type task struct {
	Change
	outcome
	// differs is set if the manifests do.
	differs bool
	// live is what the cluster has in that place, and owner the Application that put it there.
	live  *controller.Resource
	owner *fleet.Application
	step  controller.Step
	// drifts is set if it puts the Application out of sync, and extra if that is because it is left to prune.
	drifts, extra bool
	// routine is set for a hook, which every sync creates anew.
	routine bool
	// rewritten is set if it is unchanged, and was checked only since any sync writes it again.
	rewritten bool
	// hidden is set if it comes or goes without ever being in the cluster.
	hidden, schemaless bool
	// ignoredField, if set, is one of its changes, all of which Argo CD's comparison ignores.
	ignoredField string
	refusals     []refusal
	remarks      []check.Finding
	// stored is the object before and after, as the API server has it. Either may be nil.
	stored [2]*apiserver.Stored
}

// refusal is one reason why a sync fails.
type refusal struct {
	controller.Objection
	step controller.Step
	// update is set if the object could be created, were the live one gone.
	update bool
	// unless is empty if the refusal is certain.
	unless string
	// fields, if set, are those within Field that are the cause.
	fields []string
}

func (r refusal) causes() []string {
	if r.fields == nil && r.Field != "" {
		return []string{r.Field}
	}
	return r.fields
}

func (t *task) object() *manifest.Object { return cmp.Or(t.Now, t.Old) }

// happens reports whether the sync deletes the object, or writes a change to it.
func (t *task) happens() bool { return t.deletes() || t.differs && t.fate == applied }

func (t *task) remark(rule, field, when, message string) {
	t.remarks = append(t.remarks, check.Finding{Rule: rule, Field: field, When: when, Message: message})
}

// planner plans one run.
type planner struct {
	*comparison
	*run
	policy  *controller.Policy
	ignored *controller.Ignored
	project *controller.Project
	cluster controller.Cluster
	// newTerms is set if a project could object to an object that stays as it is.
	newTerms bool
}

// plan says what a sync by the manifest of spec does, if nothing else happens.
func (c *comparison) plan(name string, pair [2]*fleet.Application, spec *fleet.Application) *run {
	r := &run{name: name, old: pair[0], now: pair[1], spec: spec}
	var objects [2][]manifest.Object
	var places [2][]fleet.Place
	for side, app := range pair {
		if app != nil {
			objects[side], places[side] = app.Objects, app.Places(app.Objects, c.clusterKinds)
		}
	}
	if r.tasks = compare(objects, places); r.now == nil {
		return r
	}
	newTerms := r.old == nil || c.hasNewTerms(r.old, spec)
	if !newTerms && !slices.ContainsFunc(r.tasks, func(t task) bool { return t.differs || c.serverDiffers(&t) }) &&
		r.now.ReadsTheSame(r.old) {
		return r
	}
	p := &planner{
		comparison: c, run: r, policy: c.after.policy(spec), project: c.after.project(spec),
		cluster: c.after.destination(spec), newTerms: newTerms,
	}
	p.checkApplication()
	for i := range r.tasks {
		p.planTask(&r.tasks[i])
	}
	p.checkManaged()
	p.schedulePrunes()
	p.checkHandovers()
	p.start()
	p.doubtKind()
	p.checkPlaceholders()
	return r
}

func (c *comparison) serverDiffers(t *task) bool {
	placed := *t.object()
	placed.Namespace = t.Place.Namespace
	return c.after.server(t.Place.Cluster).Differs(c.before.server(t.Place.Cluster), placed)
}

// findLive looks at what the side before has left in the task's place, which may be another Application's.
func (c *comparison) findLive(r *run, t *task) {
	found := owner{r.old, t.Old}
	if t.Old == nil {
		found = c.before.owners[t.Place]
	}
	if t.live != nil || found.object == nil {
		return
	}
	if excluded, _ := c.before.excludes(found.object, t.Place); !excluded {
		if live := controller.Read(*found.object); live.Lasts() {
			t.live, t.owner = live, found.app
		}
	}
}

func (p *planner) planTask(t *task) {
	p.findLive(p.run, t)
	if excluded, assumed := p.after.excludes(t.object(), t.Place); excluded {
		p.exclude(t, assumed)
		return
	} else if t.Now == nil {
		p.prune(t)
		return
	}
	target := controller.Read(*t.Now)
	switch role := target.Role(); {
	case role == controller.Regular:
		p.apply(t, target)
	case role == controller.Hook:
		p.hook(t, target)
	case role == controller.Skipped:
		t.why = "its hook annotation is Skip"
		p.neverArrives(t, "Argo CD does not apply it, since "+t.why+"; remove the annotation to have it synced")
	case t.live != nil && t.owner == p.old && t.live.Role() == controller.Regular:
		// It is no longer among the objects that a sync applies, so the live one is extra.
		if p.prune(t); t.deletes() {
			t.why, t.fix = "it becomes a hook that no sync creates", "leave the hook annotation off"
		}
	case role == controller.Occasional:
		if t.why = "it is a hook for a failed sync or for the Application's deletion"; target.RunsOnFailure() {
			p.failHook(t, target)
		}
	default:
		t.why, t.hidden = "Argo CD never creates such a hook", role == controller.HelmTest && t.Old == nil
		if role == controller.OtherHook {
			p.neverArrives(t, t.why+"; give it an event that Argo CD has, such as PreSync or pre-upgrade")
		}
	}
}

// neverArrives is for what its author has asked for, so only a change to it is worth a finding.
func (p *planner) neverArrives(t *task, message string) {
	if t.differs && !p.standing {
		t.remark(check.NeverArrives, "", "", message)
	}
}

func (p *planner) exclude(t *task, assumed bool) {
	when := ""
	if t.why = "Argo CD excludes its kind"; assumed {
		when = "unless the resource.exclusions in argocd-cm differ from the stock ones"
	}
	if t.Now != nil && (t.differs || t.live != nil) {
		t.remark(check.NeverArrives, "kind", when,
			t.why+", and never applies it; change resource.exclusions in argocd-cm, or create it another way")
	}
	t.why = clauses(t.why, when)
}

const onlyIgnored = "the change is only to fields in ignoreDifferences, so "

// start works out whether the change starts a sync, and else what the tasks wait for.
func (p *planner) start() {
	var drifts, hasExtra, hasTargets bool
	for i := range p.tasks {
		t := &p.tasks[i]
		drifts, hasExtra = drifts || t.drifts && !t.extra, hasExtra || t.drifts && t.extra
		hasTargets = hasTargets || t.fate == applied && !t.routine || t.fate == recreated && !t.routine ||
			t.Now != nil && controller.Read(*t.Now).Role() == controller.Skipped
	}
	// Without pruning, Argo CD takes an Application whose objects are all in sync for one that has only prunes left.
	drifts = drifts || p.old != nil && p.policy.Prune && p.policy.Namespace != nil &&
		!reflect.DeepEqual(p.policy.Namespace, p.before.policy(p.old).Namespace)
	var wait []condition
	switch {
	case !p.policy.Automated || !drifts && (!hasExtra || !p.policy.Prune):
		wait = append(wait, p.nextSync())
	case !hasTargets && p.policy.Prune && !p.policy.AllowEmpty:
		wait = append(wait, condition{waiting, "at a sync", p.name, " by hand, since allowEmpty is not set"})
	}
	wait = p.rollout(wait, drifts || hasExtra)
	held := p.holds()
	for i := range p.tasks {
		t := &p.tasks[i]
		switch {
		case !drifts && !hasExtra && !t.differs:
			if t.outcome = (outcome{}); t.rewritten {
				t.refusals = nil
			}
			continue
		case t.ignoredField != "" && p.policy.Has(outOfSyncOnly):
			t.remark(check.NeverArrives, t.ignoredField, "until another of its fields changes", onlyIgnored+
				"a sync with "+outOfSyncOnly+" leaves it out; take the field out of ignoreDifferences")
			t.outcome, t.refusals, t.Restarts = outcome{why: "it changes only ignored fields"}, nil, false
		case t.ignoredField != "" && !drifts && !hasExtra:
			t.remark(check.NeverArrives, t.ignoredField, "until the next sync",
				onlyIgnored+"it starts no sync; sync the Application by hand")
			t.putOff("at the next sync", func(r refusal) bool { return r.update })
			if t.Restarts = false; !t.deletes() {
				t.why = "it changes only ignored fields, and waits for the next sync"
			}
		}
		switch {
		case t.extra && t.deletes() && !p.policy.Prune:
			t.outcome = t.provided(p.pruningSync())
		case t.happens():
			t.outcome = t.provided(wait...)
		}
		if t.fate != stays && (t.deletes() || t.differs) {
			t.outcome = t.provided(held...)
		}
	}
}

// block puts what comes after a refusal on the condition that the refusal is mended.
func (r *run) block() {
	var failed []controller.Step
	note := func(refusals []refusal) (refused bool) {
		for _, refusal := range refusals {
			if refusal.unless == "" {
				failed, refused = append(failed, refusal.step), true
			}
		}
		return refused
	}
	note(r.refusals)
	for i := range r.tasks {
		if t := &r.tasks[i]; note(t.refusals) && t.fate == applied {
			t.outcome = t.provided(r.unrefused())
		}
	}
	if len(failed) == 0 {
		return
	}
	first := slices.MinFunc(failed, controller.Step.Compare)
	for i := range r.tasks {
		if t := &r.tasks[i]; t.step.Compare(first) > 0 && t.happens() {
			t.outcome = t.provided(r.unrefused())
		}
	}
}

func (r *run) schemaless() (count int) {
	for i := range r.tasks {
		if r.tasks[i].schemaless {
			count++
		}
	}
	return count
}
