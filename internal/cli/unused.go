package cli

import (
	"context"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/unused"
)

// unusedValues takes every Argo CD at once, since a file that one has no use for may be another's.
func (all renderedPairs) unusedValues(ctx context.Context, run *fleetRun, gate gateFlags) []check.Finding {
	var sides [][2]*fleet.Result
	for _, p := range all {
		sides = append(sides, [2]*fleet.Result{p.before, p.after})
	}
	isGate := slices.Contains(gate.forSide(all[0].before).FailOn, check.UnusedValue)
	return unused.Values(ctx, run.Fleet, isGate, sides...)
}
