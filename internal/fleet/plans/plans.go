// Package plans gives the sides of a diff the outputs that Terraform's plans have before and after an apply, and
// predicts the sync for each way in which what a plan cannot tell may turn out.
package plans

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Plans holds plans by SOURCE or SOURCE/WORKSPACE. Those for no source are one plan under the empty key, which gives no
// outputs to a side.
type Plans map[string]Plan

// Read takes the arguments of --plan, each FILE or KEY=FILE, and gives each side its outputs.
func Read(arguments []string, sides *[2]fleet.Side) (Plans, error) {
	plans := Plans{}
	for _, argument := range arguments {
		key, file := Split(argument)
		if _, taken := plans[key]; taken && key != "" {
			return nil, fmt.Errorf("--plan names the source %s twice; name each plan's workspace or stack", key)
		}
		plan, err := readPlan(key, file)
		if err != nil {
			return nil, err
		} else if key == "" {
			plans[key] = Plan{
				retired: append(plans[key].retired, plan.retired...), parts: append(plans[key].parts, plan),
			}
			continue
		}
		// A locked Application runs what its lock says, which may be older than what the plan starts from.
		sides[0].Given = sides[0].Given.With(key, sources.GivenState{Set: plan.Before})
		sides[1].Given = sides[1].Given.With(key, sources.GivenState{Set: plan.After, NextLock: true})
		plans[key] = plan
	}
	return plans, nil
}

// Split parses an argument of --plan. The key is empty if it names no source.
func Split(argument string) (key, file string) {
	key, file, hasKey := strings.Cut(argument, "=")
	if _, err := os.Stat(argument); err == nil || !hasKey {
		return "", argument
	}
	return key, file
}

// Warnings names the outputs that the plans cannot tell yet, and the sources for which Check found only pasted values.
func (p Plans) Warnings() (warnings []string) {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if p[key].onlyPasted != "" {
			warnings = append(warnings, p[key].onlyPasted)
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(p[key].unsettled)) {
			names = append(names, key+"."+name)
		}
	}
	if names == nil {
		return warnings
	}
	return append(warnings, "known only after apply, and shown as such: "+strings.Join(names, ", "))
}

// Check refuses new outputs that nothing uses or has pasted, which would pass for a change that does nothing, and a
// plan that was read for several states, of which it can be for only one. It takes the results of both sides.
func (p Plans) Check(after sources.Given, results ...*fleet.Result) error {
	var problems []error
	// What would have used the outputs may be among the failures.
	complete := !slices.ContainsFunc(results, func(r *fleet.Result) bool { return len(r.Failures) > 0 })
	uses := fleet.UsageOf(results...).All()
	for _, key := range slices.Sorted(maps.Keys(after)) {
		flag := "--to-outputs"
		if _, planned := p[key]; planned {
			flag = "--plan"
		}
		source, _, _ := strings.Cut(key, "/")
		switch states := after.States(key, uses); {
		case !after[key].NextLock:
		case len(states) == 0 && complete && flag != "--plan":
			problems = append(problems, after.Unused(flag, key, uses))
		case len(states) == 0 && complete:
			plan, unused := p[key], after.Unused(flag, key, uses)
			if slices.ContainsFunc(results, func(r *fleet.Result) bool { return len(plan.stale(key, after, r)) > 0 }) {
				plan.onlyPasted = unused.Error() + "; only pasted values were looked for"
				p[key] = plan
			} else {
				problems = append(problems, fmt.Errorf("%w; to look only for pasted values, pass --plan FILE", unused))
			}
		case len(states) > 1 && flag == "--plan":
			problems = append(problems, fmt.Errorf("--plan names the source %s, which is several states here (%s), "+
				"and a plan is for one; "+
				"name its workspace or stack, as in --plan %s/WORKSPACE=FILE, or choose Applications with --app",
				key, strings.Join(states, ", "), source))
		}
	}
	return errors.Join(problems...)
}

// removal is an output that a plan removes.
type removal struct{ key, name string }

// removedAndUsed lists the removals that some render looked up.
func (p Plans) removedAndUsed(given sources.Given, uses []sources.Use) (removed []removal) {
	for _, use := range uses {
		key := given.KeyFor(use)
		for _, name := range p[key].Removed {
			r := removal{key, name}
			if (use.Whole || slices.Contains(use.Names, name)) && !slices.Contains(removed, r) {
				removed = append(removed, r)
			}
		}
	}
	return removed
}

// restoring returns the outputs after the change, with some removals undone.
func (p Plans) restoring(given sources.Given, removed []removal) sources.Given {
	for _, r := range removed {
		set := &outputs.Set{Outputs: maps.Clone(given[r.key].Set.Outputs)}
		set.Outputs[r.name] = p[r.key].Before.Outputs[r.name]
		given = given.With(r.key, sources.GivenState{Set: set, NextLock: true})
	}
	return given
}
