package predict

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

func methodOf(how controller.Method) apiserver.Method {
	switch {
	case how.Replace:
		return apiserver.Replace
	case how.ServerSide:
		return apiserver.ServerSideApply
	}
	return apiserver.Apply
}

// write asks the API server. With anew, the live object is deleted first.
func (p *planner) write(t *task, how controller.Method, anew bool) {
	doc, err := p.after.prepare(p.spec, *t.Now, t.Place)
	if err != nil {
		p.refuseTracking(t, err)
		return
	}
	var old manifest.Map
	if t.live != nil {
		old, _ = p.before.prepare(t.owner, t.live.Object, t.Place) // The side before is taken as stored.
		t.stored[0] = p.before.server(t.Place.Cluster).Assume(old, methodOf(p.lastMethod(t)))
	}
	onto := t.stored[0]
	if anew {
		onto = nil
	}
	send := func(onto *apiserver.Stored, doc manifest.Map) apiserver.Result {
		return p.withoutStanding(t, onto, p.after.server(t.Place.Cluster).Write(onto, doc, methodOf(how)))
	}
	result, was, ignored := send(onto, doc), t.stored[0].Document(), ""
	if p.ignored != nil && was != nil && t.differs && p.policy.Has(respectIgnored) {
		asked := result.Stored.Document()
		doc = p.ignored.Respect(was, doc)
		result = send(onto, doc)
		ignored = firstDifference(asked, result.Stored.Document(), "")
	}
	if forced, ok := forcedBy(t, how, result.Refused); ok && onto != nil {
		t.outcome, result = forced, send(nil, doc)
	}
	t.stored[1] = result.Stored
	// Argo CD's own kinds are checked by its rules.
	t.schemaless = result.NoSchema && !find.IsApplication(*t.Now) && t.Place.GroupKind != projectKind
	t.record(result, p.policy)
	p.doubtFinishedJob(t)
	if result.NoSchema {
		p.checkKind(t)
	}
	for i, r := range t.refusals {
		if r.update && r.Field == "spec" {
			t.refusals[i].fields = culprits(old, doc, func(doc manifest.Map) apiserver.Result {
				return send(onto, doc)
			})
		}
	}

	is := result.Stored.Document()
	unchanged := was != nil && reflect.DeepEqual(was, is) && len(t.refusals) == 0
	// What the server cannot read is missing from what it would store, and Argo CD's comparison still sees it.
	isInvalid := slices.ContainsFunc(t.refusals, func(r refusal) bool {
		return !r.update || reflect.DeepEqual(was, is)
	})
	t.drifts = t.live == nil || t.differs && (was == nil || isInvalid || !p.ignored.Same(was, is))
	switch {
	case ignored != "":
		t.why = "the sync ignores " + ignored
		t.remark(check.NeverArrives, ignored, "", "the sync keeps the live value, since ignoreDifferences has the "+
			"field and RespectIgnoreDifferences is true; take the field out of ignoreDifferences")
		if unchanged {
			t.fate = stays
		}
	case t.differs && !t.drifts && !unchanged:
		t.ignoredField = firstDifference(was, is, "")
	case t.differs && unchanged && !anew && len(result.Dropped) == 0:
		t.why = "the cluster stores the same object"
	case t.differs && t.fate == applied && onto != nil && p.policy.Has(respectIgnored):
		if managers := p.policy.IgnoredManagers(*t.Now, t.Place.Namespace); len(managers) > 0 {
			t.why = "the sync ignores any field that " + strings.Join(managers, " or ") + " manages"
		}
	}
	t.Restarts = t.differs && restarts(t.Place.GroupKind, was, is)
}

const respectIgnored = "RespectIgnoreDifferences=true"

// doubtFinishedJob is for a Job that Kubernetes deletes once it has finished. Self-healing would put it back at once.
func (p *planner) doubtFinishedJob(t *task) {
	if t.Place.GroupKind != "batch/Job" || t.live == nil || t.owner.SelfHeals() ||
		manifest.Child(t.stored[0].Document(), "spec")["ttlSecondsAfterFinished"] == nil {
		return
	}
	for i, r := range t.refusals {
		if r.update && r.unless == "" {
			t.refusals[i].unless = "unless its ttlSecondsAfterFinished has passed"
		}
	}
}

// culprits names the fields for which the server refuses a whole spec. It tries the change to each by itself.
func culprits(old, now manifest.Map, send func(manifest.Map) apiserver.Result) (fields []string) {
	was, is := manifest.Child(old, "spec"), manifest.Child(now, "spec")
	for _, key := range slices.Sorted(maps.Keys(manifest.Merge(was, is))) {
		if was == nil || reflect.DeepEqual(was[key], is[key]) {
			continue
		}
		doc, spec := maps.Clone(old), maps.Clone(was)
		if doc["spec"], spec[key] = spec, is[key]; is[key] == nil {
			delete(spec, key)
		}
		if slices.ContainsFunc(send(doc).Refused, func(p apiserver.Problem) bool { return p.Path == "spec" }) {
			fields = append(fields, "spec."+key)
		}
	}
	return fields
}

func objectOf(doc manifest.Map) manifest.Object {
	o, _ := manifest.New(doc, "") // It was an object, and stays one.
	return o
}

// forcedBy reports whether Argo CD gets past a refused update by deleting the object. If the new one is refused too,
// kubectl puts the old one back, with a new identity and without its data.
func forcedBy(t *task, how controller.Method, problems []apiserver.Problem) (forced outcome, ok bool) {
	forced = outcome{fate: recreated, propagation: controller.Background}
	unless := ""
	for _, problem := range problems {
		switch {
		case problem.NotServed || problem.Forbidden || problem.Unless != "" && !problem.Update || how.Replace:
			continue
		case t.Now.APIVersion == "rbac.authorization.k8s.io/v1" && strings.HasPrefix(problem.Path, "roleRef"):
			// Argo CD runs kubectl auth reconcile before it applies these.
			forced.why, forced.fix = "its roleRef changes", "bind the new role under another name"
		case how.Force && !how.ServerSide:
			forced.why, forced.fix = "the update is refused, and it has Force=true", removeForce
		default:
			continue
		}
		if problem.Unless == "" {
			return forced, true
		}
		unless, ok = problem.Unless, true
	}
	return forced.provided(condition{doubt: unknown, start: unlessClause(unless)}), ok
}

func unlessClause(clause string) string {
	if clause == "" || strings.HasPrefix(clause, "unless ") {
		return clause
	}
	return "unless " + clause
}

// withoutStanding leaves out the problems that the manifest before had too.
func (p *planner) withoutStanding(t *task, onto *apiserver.Stored, result apiserver.Result) apiserver.Result {
	lists := []*[]apiserver.Problem{&result.Refused, &result.Dropped, &result.PodsRefused}
	standing := map[string]bool{}
	found := owner{p.old, t.Old}
	if t.live != nil {
		found = owner{t.owner, &t.live.Object}
	}
	// For an update, the server has told.
	if onto == nil && found.object != nil && len(result.Refused)+len(result.Dropped)+len(result.PodsRefused) > 0 {
		doc, _ := p.before.prepare(found.app, *found.object, t.Place) // The side before is taken as stored.
		how := p.before.policy(found.app).Method(controller.Read(*found.object), nil)
		old := p.before.server(t.Place.Cluster).Write(nil, doc, methodOf(how))
		for _, problem := range slices.Concat(old.Refused, old.Dropped, old.PodsRefused) {
			standing[problem.Message] = true
		}
	}
	for _, list := range lists {
		*list = slices.DeleteFunc(slices.Clone(*list), func(problem apiserver.Problem) bool {
			return problem.Standing || standing[problem.Message]
		})
	}
	return result
}

// record keeps what the server objects to.
func (t *task) record(result apiserver.Result, policy *controller.Policy) {
	for _, problem := range result.Refused {
		step := t.step
		if problem.NotServed && !policy.SkipsDryRun(controller.Read(*t.Now)) {
			step = controller.Planning
		}
		t.refusals = append(t.refusals, refusal{
			Objection: controller.Objection{Field: problem.Path, Message: problem.Message, Fix: problem.Fix},
			step:      step, update: problem.Update, unless: unlessClause(problem.Unless),
		})
	}
	for _, problem := range result.Dropped {
		t.remark(check.UnknownField, problem.Path, unlessClause(problem.Unless), clauses(problem.Message, problem.Fix))
	}
	for _, problem := range result.PodsRefused {
		if problem.Unless == "" {
			t.remark(check.Refused, problem.Path, "", clauses("its pods are refused: "+problem.Message, problem.Fix))
		}
	}
}
