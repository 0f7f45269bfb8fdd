// Package unused finds the values that a change adds and that reach no object, and those that a new chart stops
// reading. The files and the objects say which values to doubt, and renders with those values changed decide.
package unused

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
)

const (
	// A run has so many renders, and those for a value that every changed Application gains.
	rendersOfRun, rendersPerChange = 400, 4
	// rendersOfAdvice are for the nearest keys, apart from those.
	rendersOfAdvice = 100
	// maxTraced bounds the findings that are followed up through an app-of-apps, whose renders are slow.
	maxTraced = 5
)

// Values takes the results of each Argo CD before and after a change. It opens no file of an Application whose inputs
// are the same on both sides. If it is a gate, it takes any number of renders. What it could not check is in a finding
// of no rule.
func Values(ctx context.Context, f *fleet.Fleet, isGate bool, sides ...[2]*fleet.Result) []check.Finding {
	began := time.Now()
	c := &checker{
		ctx: ctx, fleet: f, sides: sides, usedAnywhere: map[[2]string]bool{}, used: map[[3]string]bool{},
		judged: map[[3]string]bool{},
	}
	for _, pair := range sides {
		c.addChanges(pair[0], pair[1])
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, ch := range c.changes {
		group.Go(func() error {
			ch.find()
			return nil
		})
	}
	_ = group.Wait() // Nothing fails.
	// One whose objects change is likelier to use a shared value, and then no other is rendered for it.
	slices.SortStableFunc(c.changes, func(a, b *change) int { return cmp.Compare(a.sameObjects(), b.sameObjects()) })
	budget := rendersOfRun + rendersPerChange*len(c.changes)
	if isGate {
		budget = math.MaxInt
	}
	c.left = budget
	c.added()
	c.dropped()
	warnings, spent := c.untried(), budget-c.left
	c.left = rendersOfAdvice
	for _, u := range c.unadvised {
		c.findings[u.finding].Message += "; " + u.advice()
	}
	spent += rendersOfAdvice - c.left
	f.Log.Debug(fmt.Sprintf("looked for unused values in %s and %d renders", time.Since(began), spent))
	return append(c.findings, warnings...)
}

type checker struct {
	ctx     context.Context
	fleet   *fleet.Fleet
	sides   [][2]*fleet.Result
	changes []*change
	// usedAnywhere has the settings that some Application may use, and old those that any had before the change.
	usedAnywhere, old map[[2]string]bool
	// used has the first by where they are written, and judged those that have been made sure of.
	used, judged map[[3]string]bool
	left         int
	findings     []check.Finding
	unadvised    []unadvised
}

func (ch *change) sameObjects() int {
	if ch.before != nil && sameObjects(ch.before.step.Objects, ch.after.step.Objects) {
		return 1
	}
	return 0
}

func (c *checker) addChanges(before, after *fleet.Result) {
	id := func(step *fleet.Step) string { return step.Manifest.String() }
	old := map[string]*fleet.Step{}
	for _, step := range c.fleet.Steps(before) {
		old[id(step)] = step
	}
	for _, step := range c.fleet.Steps(after) {
		was := old[id(step)]
		// What a failure hid before the change is not new.
		if hasFailed(step) || was == nil && wasHidden(step, before) ||
			was != nil && (hasFailed(was) || isSame(was, step)) {
			continue
		}
		ch := &change{after: c.newSide(step), argoCD: after.ArgoCD, copied: map[*setting]bool{}, mayShare: c.mayShare}
		if c.changes = append(c.changes, ch); was != nil {
			ch.before = c.newSide(was)
		}
	}
}

func (c *checker) mayShare(name string) bool {
	return len(c.fleet.Apps) > 0 || slices.ContainsFunc(c.sides, func(pair [2]*fleet.Result) bool {
		return pair[1].Assumed.Directory || pair[0].MayReadUnseen(name) || pair[1].MayReadUnseen(name)
	})
}

// wasHidden reports whether what yields a step may have failed before the change.
func wasHidden(step *fleet.Step, before *fleet.Result) bool {
	return slices.ContainsFunc(before.Failures, func(f fleet.Failure) bool {
		above := step
		for above != nil && above.Subject != f.Subject {
			above = above.Parent()
		}
		return above != nil || f.Kind != fleet.ApplicationKind && f.Kind != fleet.SetKind
	})
}

func hasFailed(step *fleet.Step) bool { return step.App != nil && step.App.Err != nil }

// isSame goes by an ApplicationSet's manifest alone, since only the parameters in it are checked.
func isSame(a, b *fleet.Step) bool {
	if a.App == nil {
		return bytes.Equal(a.Manifest.JSON, b.Manifest.JSON)
	}
	return fleet.SameInputs(a.App, b.App)
}

// wasAnywhere reports whether any Application had a setting before the change.
func (c *checker) wasAnywhere(s *setting) bool {
	if c.old == nil {
		c.old = map[[2]string]bool{}
		parsed := map[string]bool{}
		for _, pair := range c.sides {
			for _, step := range c.fleet.Steps(pair[0]) {
				side := c.newSide(step)
				for _, f := range side.bench.Files {
					if !parsed[f.Key] || f.IsManifest {
						parsed[f.Key] = true
						for _, old := range side.settingsIn(f) {
							c.old[old.pair()] = true
						}
					}
				}
			}
		}
	}
	return c.old[s.pair()]
}
