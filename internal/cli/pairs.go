package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/report"
)

// pair is one Argo CD before and after a change.
type pair struct {
	sides         []fleet.Side
	before, after *fleet.Result
}

type renderedPairs []pair

func (all renderedPairs) results() (results []*fleet.Result) {
	for _, p := range all {
		results = append(results, p.before, p.after)
	}
	return results
}

// renderPairs also lists the files that differ, if the run has every Application that could read them.
func (f *diffFlags) renderPairs(
	ctx context.Context, run *fleetRun, sides [2]fleet.Side,
) (all renderedPairs, changed []string, _ error) {
	var listing sync.WaitGroup
	var errs [3]error
	sides[1].Guessed = f.besideFleet
	if f.isFleet() && len(f.apps) == 0 || f.besideFleet {
		listing.Go(func() { changed, errs[2] = run.ChangedFiles(ctx, sides[0], sides[1]) })
	}
	each, err := run.split(ctx, sides[:]...)
	for i := 0; i < len(each) && err == nil; i++ {
		p := pair{sides: each[i]}
		var renders sync.WaitGroup
		renders.Go(func() { p.before, errs[0] = run.renderSide(ctx, p.sides[0]) })
		p.after, errs[1] = run.renderSide(ctx, p.sides[1])
		renders.Wait()
		if err = cmp.Or(errs[0], errs[1]); err == nil {
			err = p.shareClusters(ctx, run)
		}
		if all = append(all, p); err == nil {
			err = p.checkPaths()
		}
	}
	listing.Wait()
	return all, changed, cmp.Or(err, errs[2])
}

// shareClusters renders a side again if the other has a cluster that it lacks.
func (p *pair) shareClusters(ctx context.Context, run *fleetRun) (err error) {
	again := fleet.ShareClusters(p.sides, p.before, p.after)
	if again[0] {
		p.before, err = run.renderSide(ctx, p.sides[0])
	}
	if again[1] && err == nil {
		p.after, err = run.renderSide(ctx, p.sides[1])
	}
	return err
}

func (p pair) checkPaths() error {
	for _, path := range p.before.Absent {
		if slices.Contains(p.after.Absent, path) {
			return fmt.Errorf("there is nothing to render on either side; check the path %s", path)
		}
	}
	return nil
}

// skipAdvice gives the way past the renders that fail with or without the change, as they do with no network. It is nil
// if there are none, or too many to type.
func skipAdvice(command string, r *report.Report) error {
	const most = 5
	var flags []string
	for _, u := range r.Reached() {
		if u.Side == "both" && u.Reason == fleet.FailedRender && u.Name != "" && u.Kind != fleet.FileKind {
			flags = append(flags, "--skip "+u.SkipName())
		}
	}
	if flags = slices.Compact(slices.Sorted(slices.Values(flags))); len(flags) == 0 || len(flags) > most {
		return nil
	}
	return fmt.Errorf("to check only the rest, run %s %s", cmp.Or(command, "this again with"), strings.Join(flags, " "))
}
