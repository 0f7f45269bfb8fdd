package plans

import (
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/predict"
)

const (
	afterTheApply = "after the apply"
	unlessUnknown = "unless a value that is known only " + afterTheApply + " prevents it"
	ifUnchanged   = "if what is known only " + afterTheApply + " stays as it is"
)

// doubtFindings is for the unknowns that are no bools. The likely outcome takes each for a new value, and a template
// may make something else of it, as `int` makes 0. So a finding is certain only if it remains with the values that the
// outputs had, and one that only those values bring may come true as well.
func (f *forecast) doubtFindings() error {
	used := map[string][]unknown{}
	for _, reach := range f.After.Reaches() {
		if others := slices.DeleteFunc(f.usedBy(f.Given, reach.Uses), unknown.isBool); len(others) > 0 {
			used[reach.Name] = append(used[reach.Name], others...)
		}
	}
	if len(used) == 0 {
		return nil
	}
	rendered, err := f.Render(f.supposing(f.Given, func(u unknown) any {
		switch u.was.(type) {
		case collection:
			return nil
		case nil:
			return "1" // That passes for a name and for a number.
		}
		return u.was
	}))
	if err != nil {
		return err
	}
	// An Application that sees no unknown has the same findings for other APIs.
	probe := *rendered
	probe.Branches = maps.Clone(f.After.Branches)
	for name := range used {
		delete(probe.Branches, name)
	}
	other := f.model.Sync(f.Before, &probe)
	f.Mask = f.Mask.With(other.Mask...)

	saysSo := slices.DeleteFunc(slices.Clone(f.Findings), func(finding check.Finding) bool {
		return !strings.Contains(finding.When, afterTheApply)
	})
	fresh := untold(other.Findings, f.Findings)
	f.Qualify(f.likely, slices.Concat(other.Findings, saysSo), unlessUnknown)
	f.noteDoubtfulDeletions()
	f.Add(fresh, func(name string) string {
		// What a made-up value brings tells nothing.
		if slices.ContainsFunc(used[name], func(u unknown) bool { return u.was == nil }) {
			return ""
		}
		return ifUnchanged
	})
	return nil
}

// untold returns those of another outcome's findings whose rule has not been told of their object. One that is certain
// there also counts if it was told only on a condition of the sync, such as a race.
func untold(others, told []check.Finding) []check.Finding {
	key := func(f check.Finding) [3]string { return [3]string{f.Rule, f.Application, f.Object} }
	firm := map[[3]string]bool{}
	for _, f := range told {
		firm[key(f)] = firm[key(f)] || f.When == "" || strings.Contains(f.When, afterTheApply)
	}
	return slices.DeleteFunc(slices.Clone(others), func(f check.Finding) bool {
		isFirm, isTold := firm[key(f)]
		return isFirm || isTold && f.When != ""
	})
}

// noteDoubtfulDeletions puts the doubt of a finding beside its object too.
func (f *forecast) noteDoubtfulDeletions() {
	doubted := map[[2]string]bool{}
	for _, finding := range f.Findings[:f.likely] {
		if (finding.Rule == check.DataLoss || finding.Rule == check.Prune) &&
			strings.HasSuffix(finding.When, unlessUnknown) {
			doubted[[2]string{finding.Application, finding.Object}] = true
		}
	}
	for _, app := range f.Applications {
		for i, c := range app.Changes {
			if (c.Pruned || c.Recreated) && doubted[[2]string{app.Name, predict.Object(c.Place)}] {
				app.Changes[i].Note = strings.TrimPrefix(c.Note+"; "+unlessUnknown, "; ")
			}
		}
	}
}
