package predict

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// The reasons for which any sync deletes an object, and their fixes.
const (
	replacedAtEachSync = "each sync replaces it, as it has Force=true and Replace=true"
	removeForce        = "to keep it, first merge the removal of Force=true"
	createdAtEachSync  = "it is a hook, which each sync creates anew"
	removeHook         = "to keep it, leave the hook annotation off"
)

// apply plans a regular object.
func (p *planner) apply(t *task, target *controller.Resource) {
	how := p.policy.Method(target, t.live)
	t.fate, t.step = applied, target.Step()
	p.checkObject(t, target, how)
	replaces := how.Replace && how.Force && t.live != nil
	switch {
	case t.differs || t.live == nil || how != p.lastMethod(t) || p.serverDiffers(t):
		p.write(t, how, replaces)
	case isReplacedInPlace(t, how, p.policy) && len(t.refusals) == 0:
		p.write(t, how, false)
		t.rewritten = true
	}
	if replaces && (t.drifts || !p.policy.Has(outOfSyncOnly)) {
		t.recreate(replacedAtEachSync, removeForce)
	}
	// Argo CD does not compare a live hook.
	t.drifts = t.drifts && (t.live == nil || t.live.Role() != controller.Hook)
}

const outOfSyncOnly = "ApplyOutOfSyncOnly=true"

// isReplacedInPlace reports whether each sync writes an unchanged manifest over what the cluster has added to it.
func isReplacedInPlace(t *task, how controller.Method, policy *controller.Policy) bool {
	return how.Replace && !how.Force && apiserver.Completes(*t.Now) && !policy.Has(outOfSyncOnly)
}

// failHook checks a hook that only a failed sync creates. Every sync makes sure that it could.
func (p *planner) failHook(t *task, target *controller.Resource) {
	trial, how := *t, p.policy.Method(target, nil)
	trial.step, trial.routine = target.Step(), true
	p.checkObject(&trial, target, how)
	if t.differs || p.serverDiffers(t) {
		p.write(&trial, how, true)
	}
	t.refusals, t.remarks = trial.refusals, trial.remarks
	t.putOff("if a sync fails", func(r refusal) bool { return r.step != controller.Planning })
}

// putOff is for the refusals that the change's own sync does not meet.
func (t *task) putOff(when string, fits func(refusal) bool) {
	for _, r := range t.refusals {
		if fits(r) && r.unless == "" {
			t.remark(check.Refused, strings.Join(r.causes(), ", "), when, clauses(r.Message, r.Fix))
		}
	}
	t.refusals = slices.DeleteFunc(t.refusals, fits)
}

// hook plans an object that each sync creates.
func (p *planner) hook(t *task, target *controller.Resource) {
	wasRegular := t.live != nil && t.owner == p.old && t.live.Role() == controller.Regular
	pruned := false
	if wasRegular {
		p.prune(t)
		pruned = t.deletes() && p.policy.Prune
	}
	drifts, how := t.drifts, p.policy.Method(target, t.live)
	t.outcome, t.step, t.routine = outcome{fate: applied}, target.Step(), true
	p.checkObject(t, target, how)
	anew := t.live != nil && (pruned || target.DeletedBeforeCreation() || how.Replace && how.Force)
	if t.differs || p.serverDiffers(t) {
		p.write(t, how, anew)
	}
	if anew {
		t.recreate(createdAtEachSync, removeHook)
	}
	if t.live != nil && !target.Lasts() {
		t.outcome = outcome{fate: deleted, why: "it is a hook that is deleted once it succeeds", fix: removeHook}
	}
	// A hook never starts a sync, and the object that it was is extra.
	t.drifts, t.Restarts = drifts, false
}

// recreate is for an object that is deleted first. If the new one is refused, none is left.
func (t *task) recreate(why, fix string) {
	t.outcome = outcome{fate: recreated, why: why, fix: fix, propagation: controller.Background}
	if slices.ContainsFunc(t.refusals, func(r refusal) bool { return r.unless == "" && r.step == t.step }) {
		t.fate = deleted
	}
}

// lastMethod is how the live object was written.
func (p *planner) lastMethod(t *task) controller.Method {
	return p.before.policy(t.owner).Method(t.live, t.live)
}

// restarts reports whether a workload's controller replaces its pods. Either document may be nil.
func restarts(groupKind string, was, is manifest.Map) bool {
	spec := manifest.Child(is, "spec")
	// A StatefulSet updates only the pods from its partition on.
	heldBack := number(manifest.Child(spec, "updateStrategy", "rollingUpdate")["partition"])
	return isWorkload(groupKind) && was != nil && is != nil &&
		!reflect.DeepEqual(manifest.Child(was, "spec")["template"], spec["template"]) &&
		manifest.String(spec, "updateStrategy", "type") != "OnDelete" && spec["paused"] != true &&
		(spec["replicas"] == nil || number(spec["replicas"]) > heldBack)
}

// number is 0 for anything but a whole one.
func number(value any) int {
	text, _ := manifest.ScalarText(value)
	whole, _ := strconv.Atoi(text)
	return whole
}

func isWorkload(groupKind string) bool {
	kinds := []string{"apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "argoproj.io/Rollout"}
	return slices.Contains(kinds, groupKind)
}
