package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/fleet/report"
	"github.com/bowline/bowline/internal/support/suggest"
)

// withGenerators gives a side its generators, which depend on its given outputs.
func (r *fleetRun) withGenerators(side fleet.Side) fleet.Side {
	side.Plugin, side.Generators.PullRequests = r.generators.plugin(side.Given), r.generators.pullRequests
	return side
}

// split returns the sides once for each Argo CD.
func (r *fleetRun) split(ctx context.Context, sides ...fleet.Side) ([][]fleet.Side, error) {
	ready := make([]fleet.Side, len(sides))
	for i, side := range sides {
		ready[i] = r.withGenerators(side)
	}
	return r.Split(ctx, ready...)
}

// renderSide takes a side that split has returned.
func (r *fleetRun) renderSide(ctx context.Context, side fleet.Side) (*fleet.Result, error) {
	return r.Render(ctx, r.withGenerators(side))
}

// renderEach is for the commands that have one side. It gives a result for each Argo CD, which may hold failures.
func (r *fleetRun) renderEach(ctx context.Context) (results []*fleet.Result, _ error) {
	all, err := r.split(ctx, r.side)
	if err != nil {
		return nil, err
	}
	for _, sides := range all {
		result, err := r.renderSide(ctx, sides[0])
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	r.bar.clear()
	for _, cause := range fleet.Causes(fleet.Join(results).Unseen) {
		r.Log.Warn("not checked: " + cause.Error())
	}
	if err := r.finish(false, results...); err != nil {
		return nil, err
	}
	r.side.Given = all[0][0].Given
	return results, nil
}

// render is renderEach with the results joined.
func (r *fleetRun) render(ctx context.Context) (*fleet.Result, error) {
	results, err := r.renderEach(ctx)
	if err != nil {
		return nil, err
	}
	return fleet.Join(results), nil
}

// unknownApplication is for a pattern that matches none. Its hint may be empty.
type unknownApplication struct{ pattern, hint string }

func (e unknownApplication) Error() string {
	return fmt.Sprintf("no Application matches --app %s%s; generate --applications lists them", e.pattern, e.hint)
}

// finish reports what was assumed and skipped, and the flags that had no effect. For a diff, the results are in pairs.
func (r *fleetRun) finish(inPairs bool, results ...*fleet.Result) error {
	r.bar.clear()
	r.globals.lastLine = report.AssumedForAll(results)
	var skipped, names []string
	sets, failures := 0, 0
	for _, result := range results {
		sets, failures = sets+result.Sets, failures+len(result.Failures)
		// A report says what it lacks, even if that is everything.
		if inPairs && len(result.Applications) == 0 {
			failures += len(result.Unseen)
		}
		for _, name := range result.Skipped {
			skipped, names = append(skipped, fleet.Qualified(result.ArgoCD, name)), append(names, name)
		}
		for _, app := range result.Applications {
			names = append(names, app.Manifest.Name, fleet.Qualified(result.ArgoCD, app.Manifest.Name))
		}
	}
	if slices.Sort(skipped); len(skipped) > 0 {
		r.Log.Info("skipped: " + strings.Join(slices.Compact(skipped), ", "))
	}
	isFollowed := func(result *fleet.Result) bool { return !result.LacksTarget(r.Branches) }
	if r.flags.branch != "" && len(r.flags.apps) == 0 && !slices.ContainsFunc(results, isFollowed) {
		return fmt.Errorf("no Application follows a branch %s, and the clone has none of that name; "+
			"check --branch, or git fetch it", r.flags.branch)
	}
	if failures > 0 {
		return nil
	}
	warnOfUnused(r.Log, r.side.Given, fleet.UsageOf(results...).All())
	for _, pattern := range r.flags.apps {
		matches := func(name string) bool { return fleet.MatchesAny([]string{pattern}, name) }
		if !slices.ContainsFunc(names, matches) && !slices.ContainsFunc(skipped, matches) {
			var known []string
			for _, result := range results {
				known = append(known, result.Met(fleet.ApplicationKind)...)
			}
			return unknownApplication{pattern, suggest.Near(pattern, known)}
		}
	}
	if err := r.generators.check(sets); err != nil || len(names) > 0 {
		return err
	} else if sets > 0 && inPairs && !slices.ContainsFunc(results, (*fleet.Result).AsksForPullRequests) {
		return nil
	} else if sets > 0 {
		return errors.New("the ApplicationSet makes no Application now; " +
			"for Bowline's generator, bowline previews says why")
	} else if r.flags.whole {
		return fmt.Errorf("the roots in %s yield no Application; bowline setup shows those that do", find.ConfigFile)
	}
	return fmt.Errorf("there is no Application in %s", strings.Join(r.flags.files, ", "))
}

// summarize ends a run over several Applications with one line.
func (r *fleetRun) summarize(result *fleet.Result) {
	objects := 0
	for _, app := range result.Applications {
		objects += len(app.Objects)
	}
	if len(result.Applications) > 1 || r.flags.manyApplications() {
		r.Log.Info(fmt.Sprintf("Applications: %d. Objects: %d. Failures: %d. Skipped: %d.",
			len(result.Applications), objects, len(result.Failures), len(result.Skipped)))
	}
}
