package plans

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// maxBools bounds the unknown bools of one Application, since each combination of them is a render.
const maxBools = 6

// Change is a change whose sides have been rendered.
type Change struct {
	Before, After *fleet.Result
	// Given is what After was rendered with, and Render renders that side again with other outputs.
	Given  sources.Given
	Render func(sources.Given) (*fleet.Result, error)
	// Sandbox is the model's.
	Sandbox *controller.Sandbox
}

// forecast builds a prediction from the likely outcome of an apply, and then from the others.
type forecast struct {
	Plans
	Change
	*predict.Prediction
	model predict.Model
	// likely counts the findings of the likely outcome, which come first.
	likely int
}

// Predict says what the sync does in each way that an apply may turn out. It changes neither side.
func (p Plans) Predict(c Change) (*predict.Prediction, error) {
	f := &forecast{Plans: p, Change: c, model: predict.Model{Sandbox: c.Sandbox}}
	explained, err := f.explainRemovals()
	if err == nil {
		explained, err = f.explainUnknowns(explained)
	}
	if err != nil {
		return nil, err
	}
	f.Prediction = f.model.Sync(c.Before, explained)
	f.likely = len(f.Findings)
	for _, key := range slices.Sorted(maps.Keys(p)) {
		f.Findings = append(f.Findings, p[key].stale(key, c.Given, c.After)...)
	}
	for _, plan := range p[""].parts {
		f.Findings = append(f.Findings, plan.marked(c.After, c.Given)...)
	}
	if len(c.Given) == 0 {
		return f.Prediction, c.Sandbox.Err()
	}
	for _, step := range []func() error{f.flipBools, f.tryNewBools, f.probeOthers, f.doubtFindings, f.keepLocks} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return f.Prediction, c.Sandbox.Err()
}

// flipBools compares every combination of the unknown bools that one Application can see, the smallest first.
func (f *forecast) flipBools() error {
	queue, tried, refused := [][]unknown{nil}, map[string]bool{}, map[fleet.Subject]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		flipped, result := queue[0], f.After
		if flipped != nil {
			var err error
			result, err = f.Render(f.supposing(f.Given, func(u unknown) any {
				if slices.Contains(flipped, u) {
					return u.was == false
				}
				return u.likely()
			}))
			if err != nil {
				return err
			}
			if len(flipped) == 1 {
				f.qualify(result, "if "+flipped[0].condition(false))
			}
			when := "if " + joined(flipped, " and ", func(u unknown) string { return u.condition(true) })
			f.add(result, func(string) string { return when })
		}
		// A bool's other value may lead to other outputs, and to other Applications.
		for _, reach := range result.Reaches() {
			bools := slices.DeleteFunc(f.usedBy(f.Given, reach.Uses), func(u unknown) bool { return !u.isBool() })
			if slices.ContainsFunc(flipped, func(u unknown) bool { return !slices.Contains(bools, u) }) {
				continue
			}
			if len(bools) > maxBools && flipped != nil {
				refused[reach.Subject] = true
				continue
			}
			for _, u := range bools {
				next := append(slices.Clip(flipped), u)
				slices.SortFunc(next, func(a, b unknown) int { return strings.Compare(a.id(), b.id()) })
				if id := joined(next, "\n", unknown.id); !slices.Contains(flipped, u) && !tried[id] {
					tried[id], queue = true, append(queue, next)
				}
			}
		}
	}
	for _, reach := range f.After.Reaches() {
		if refused[reach.Subject] {
			f.cannotTell(reach.Subject, fmt.Sprintf("more than %d of its bools are known only after the apply, "+
				"so each was compared alone, and not with the others; %s", maxBools, giveValues))
		}
	}
	return nil
}

const giveValues = "give likely values with --to-outputs, or compare after the apply"

// tryNewBools is for the unknowns that had no value, and so have no known type. They are bools to an Application that
// renders the same for true as for the text that shows them.
func (f *forecast) tryNewBools() error {
	isOld := func(u unknown) bool { return u.was != nil }
	conditions := map[string]string{}
	for _, reach := range f.After.Reaches() {
		if fresh := slices.DeleteFunc(f.usedBy(f.Given, reach.Uses), isOld); len(fresh) > 0 {
			conditions[reach.Name] = "if " + joined(fresh, " or ", unknown.String) + " turns out false"
		}
	}
	if len(conditions) == 0 {
		return nil
	}
	var results [2]*fleet.Result
	for i, value := range []bool{true, false} {
		var err error
		results[i], err = f.Render(f.supposing(f.Given, func(u unknown) any {
			if isOld(u) {
				return u.likely()
			}
			return value
		}))
		if err != nil {
			return err
		}
	}
	for _, subject := range f.differing(f.After, results[0]) {
		delete(conditions, subject.Name)
	}
	f.add(results[1], func(name string) string { return conditions[name] })
	return nil
}

// probeOthers is for the unknowns that are no bools, of which no render can try every value. An Application that asks
// for one and shows no change may branch on it, and cannot be told. One that is only handed it, with a whole source or
// as a marked identifier in a shared file, is tried with an empty list: a template that compares or tests the value
// then fails, or goes another way.
func (f *forecast) probeOthers() error {
	others := map[fleet.Subject][]unknown{}
	for _, reach := range f.After.Reaches() {
		used := slices.DeleteFunc(f.usedBy(f.Given, reach.Uses), unknown.isBool)
		// An ApplicationSet that shows the new values of a map's elements may still lose some of those.
		mayShrink := reach.Kind == fleet.SetKind && slices.ContainsFunc(used, unknown.isCollection)
		if len(used) == 0 || !mayShrink && f.shows(reach.Subject) {
			continue
		} else if asked := f.askedFor(reach.Own); len(asked) > 0 {
			f.cannotTell(reach.Subject, hangsOn(asked))
		} else {
			others[reach.Subject] = used
		}
	}
	if len(others) == 0 {
		return nil
	}
	probe, err := f.Render(f.supposing(f.Given, func(u unknown) any {
		if u.isBool() {
			return u.was
		}
		return []any{}
	}))
	if err != nil {
		return err
	}
	for _, subject := range f.differing(f.After, probe) {
		if used := others[subject]; used != nil {
			f.cannotTell(subject, hangsOn(used))
		}
	}
	return nil
}

func (f *forecast) askedFor(uses []sources.Use) (asked []unknown) {
	for _, use := range uses {
		use.Whole = false
		for _, u := range f.usedBy(f.Given, []sources.Use{use}) {
			was, _ := manifest.ScalarText(u.was)
			if !u.isBool() && (!use.FromMark || !u.isCollection() && !marks.IsIdentifier(was)) {
				asked = append(asked, u)
			}
		}
	}
	return asked
}

// keepLocks renders what Argo CD gets between the change and the next `bowline lock`: the present locks, with the new
// outputs in the states.
func (f *forecast) keepLocks() error {
	given, uses := f.Given, fleet.UsageOf(f.After).All()
	for _, use := range uses {
		if key := given.KeyFor(use); use.Locked() && given[key].NextLock {
			given = given.With(key, sources.GivenState{Set: given[key].Set})
		}
	}
	if f.Given.Agree(given, uses) {
		return nil
	}
	present, err := f.Render(given)
	if err != nil {
		return err
	}
	for _, failure := range newFailures(f.After, present) {
		f.cannotTell(failure.Subject, "with its present lock it fails, until `bowline lock` is run and merged: "+
			failure.Err.Error())
	}
	// The next lock may undo an edit of the present one.
	meanwhile, conditions := f.model.Sync(f.Before, present), map[string]string{}
	for _, app := range meanwhile.Applications {
		if !f.shows(subjectOf(app.Name)) {
			conditions[app.Name] = "until the next `bowline lock`"
			f.merge(app, conditions[app.Name])
		}
	}
	f.Add(meanwhile.Findings, func(name string) string { return conditions[name] })
	return nil
}
