package predict

import (
	"reflect"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
)

// Unseen is what could not be seen on one side, or on both for the same cause.
type Unseen struct {
	Failure
	Reason fleet.Reason `json:"reason"`
	// Reached is set if the change may alter it, so that nothing can be said of the change as a whole.
	Reached bool `json:"reached"`
	// Mended is set if it failed to render before the change, and no longer does.
	Mended bool `json:"mended,omitempty"`
	// Remedies are for the report's advice.
	Remedies []fleet.Remedy `json:"-"`
}

// Failure is why something could not be seen.
type Failure struct {
	fleet.Subject
	// Side is "before", "after" or "both".
	Side    string `json:"side"`
	Message string `json:"message"`
}

var sideNames = [2]string{"before", "after"}

func unseenOn(side int, f fleet.Failure) Unseen {
	failure := Failure{f.Subject, sideNames[side], f.Err.Error()}
	return Unseen{Failure: failure, Reason: f.Reason, Reached: true, Remedies: f.Remedies}
}

func (c *comparison) unseen() (all []Unseen) {
	var failures [2][]fleet.Failure
	var bySubject [2]map[fleet.Subject][]fleet.Failure
	for side, result := range c.sides {
		failures[side] = slices.Concat(result.Failures, result.Unseen)
		bySubject[side] = map[fleet.Subject][]fleet.Failure{}
		for _, f := range failures[side] {
			bySubject[side][f.Subject] = append(bySubject[side][f.Subject], f)
		}
	}
	for side := range failures {
		for _, f := range failures[side] {
			u := unseenOn(side, f)
			twins := bySubject[1-side][f.Subject]
			twin := slices.IndexFunc(twins, func(t fleet.Failure) bool {
				// One fault is not always told in the same words: a library may list its problems in any order.
				return t.Err.Error() == u.Message || t.Reason == f.Reason && f.Inputs != nil && t.Inputs != nil &&
					!reaches(f, t)
			})
			switch {
			case twin >= 0 && side == 1:
				continue
			case twin >= 0:
				u.Side, u.Reached = "both", reaches(f, twins[twin])
			case side == 0 && twins == nil && isFault(f.Reason) && c.sides[1].Has(f.Subject):
				u.Reached, u.Mended = false, true
			}
			all = append(all, u)
		}
	}
	return all
}

// reaches reports whether an input differs between the sides, apart from those whose effect is seen elsewhere.
func reaches(before, after fleet.Failure) bool {
	for _, inputs := range []map[string]string{before.Inputs, after.Inputs} {
		for name := range inputs {
			if before.Inputs[name] != after.Inputs[name] && !before.Seen[name] && !after.Seen[name] {
				return true
			}
		}
	}
	// With no inputs, it is all that the run was asked for.
	return before.Inputs == nil || !reflect.DeepEqual(before.Given, after.Given)
}

// isFault tells what was broken from what worked, and could not be seen from here.
func isFault(reason fleet.Reason) bool {
	return reason == fleet.FailedRender || reason == fleet.SharedName
}
