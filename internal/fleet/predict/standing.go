package predict

import (
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
)

// Standing returns what is wrong with a fleet as it is: the findings of a sync onto empty clusters, and what every
// later sync deletes or fails at. It also counts the objects that have no known schema.
func Standing(result *fleet.Result) (findings []check.Finding, schemaless int) {
	c := new(Model).compare(&fleet.Result{}, result)
	c.standing = true
	c.syncAll()
	findings = c.checkRoots()
	for _, r := range c.runs {
		_, found := c.describe(r)
		findings = slices.Concat(findings, found, c.lostAtEachSync(r), c.refusedAtEachSync(r))
		schemaless += r.schemaless()
	}
	check.Sort(findings)
	return findings, schemaless
}

// refusedAtEachSync finds the objects that can be created, and then never be synced again.
func (c *comparison) refusedAtEachSync(r *run) (findings []check.Finding) {
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.fate != applied || t.routine || len(t.refusals) > 0 || !apiserver.Completes(*t.Now) {
			continue
		}
		target, policy := controller.Read(*t.Now), c.after.policy(r.spec)
		if !isReplacedInPlace(t, policy.Method(target, target), policy) {
			continue
		}
		doc, _ := c.after.prepare(r.spec, *t.Now, t.Place) // It was not refused.
		again := c.after.server(t.Place.Cluster).Write(t.stored[1], doc, apiserver.Replace)
		for _, problem := range again.Refused {
			if problem.Update && problem.Unless == "" {
				findings = append(findings, check.Finding{
					Rule: check.Refused, Level: check.Warning, Application: r.name, Object: Object(t.Place),
					Field: problem.Path, When: "from the second sync on",
					Message: clauses(problem.Message, problem.Fix),
				})
			}
		}
	}
	return findings
}

// lostAtEachSync finds the data that a fleet loses with no change to it.
func (c *comparison) lostAtEachSync(r *run) (findings []check.Finding) {
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.fate != applied || !c.holdsData(t) {
			continue
		}
		target := controller.Read(*t.Now)
		how := c.after.policy(r.spec).Method(target, target)
		o := outcome{fate: recreated, why: replacedAtEachSync, fix: removeForce}
		if t.routine && target.Lasts() && target.DeletedBeforeCreation() {
			o.why, o.fix = createdAtEachSync, removeHook
		} else if !how.Replace || !how.Force {
			continue
		}
		f := deletion(o, r.name)
		f.Rule, f.Level, f.Application, f.Object = check.DataLoss, check.Warning, r.name, Object(t.Place)
		findings = append(findings, f)
	}
	return findings
}
