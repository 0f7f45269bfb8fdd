package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/plans"
	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/fleet/report"
	"github.com/bowline/bowline/internal/terraform/sources"
)

type diffFlags struct {
	renderFlags
	gate             gateFlags
	output           reportFlags
	from, to         string
	toOutputs, plans []string
	// bare is the command, if it has no arguments.
	bare string
}

func newDiff(g *globals) *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff [DIR]",
		Short: "Show what a change of commit or of outputs does to the manifests",
		Long: `Render a directory or Applications before and after a change, and compare the objects. At the top
of a checkout of Applications, it covers the whole fleet.
With no flags, the change is what you have not committed. Secrets are masked, and both sides get the same clock
and the same random values. The exit code is 0 for no changes, 1 for changes, and 2 if the change would be
refused, has a finding of --fail-on, or reaches something that could not be checked.`,
		Example: `  bowline diff
  bowline diff deploy/shop --from main
  bowline diff --from origin/main --to HEAD --comment
  bowline diff -o html > report.html
  bowline diff deploy/shop --outputs infra=old.json --to-outputs infra=new.json
  terraform show -json tfplan > plan.json && bowline diff deploy/shop --plan infra=plan.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.output.check(flags.showSensitive); err != nil {
				return trouble(cmd, err)
			}
			if cmd.Flags().NFlag()+len(args) == 0 {
				flags.bare = cmd.CommandPath()
			}
			post := flags.output.poster(cmd.Context(), g.commandLog(), flags.checked(args))
			r, err := flags.compare(cmd.Context(), g, args)
			post(r)
			if err == nil {
				err = errors.Join(flags.print(cmd.OutOrStdout(), r), flags.failures(r), failing(r.Findings))
			}
			switch {
			case err != nil:
				return trouble(cmd, err)
			case r.HasChanges():
				return &exitError{code: 1}
			}
			if applications, _ := r.Summary(); applications != "" && len(r.Unseen)+len(r.Unread) == 0 {
				g.commandLog().Info(applications)
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(trouble)
	set := cmd.Flags()
	flags.register(set)
	flags.gate.register(set)
	flags.dirMayBeAbsent = true
	set.Lookup("show-sensitive").Usage = "print secrets instead of masking them"
	set.StringVar(&flags.from, "from", "",
		"git `revision` before the change (default: HEAD, or the working tree if only outputs change)")
	set.StringVar(&flags.to, "to", "", "git `revision` after the change (default: the working tree)")
	set.StringArrayVar(&flags.toOutputs, "to-outputs", nil,
		"a source's state or outputs after the change, as `SOURCE=FILE`")
	set.StringArrayVar(&flags.plans, "plan", nil,
		"what terraform show -json prints for a plan, as `SOURCE[/WORKSPACE]=FILE`, or FILE for pasted values alone")
	flags.output.register(set)
	return cmd
}

// revisions are those before and after the change. An empty one is the working tree.
func (f *diffFlags) revisions() [2]string {
	if f.from == "" && (f.to != "" || len(f.toOutputs)+len(f.plans) == 0) {
		return [2]string{"HEAD", f.to}
	}
	return [2]string{f.from, f.to}
}

func (f *diffFlags) failures(r *report.Report) error {
	const tree = "the working tree"
	revisions := f.revisions()
	return errors.Join(r.Err([2]string{cmp.Or(revisions[0], tree), cmp.Or(revisions[1], tree)}), skipAdvice(f.bare, r))
}

func (f *diffFlags) compare(ctx context.Context, g *globals, args []string) (*report.Report, error) {
	if len(args) > 1 {
		return nil, errors.New("diff takes one directory; give revisions with --from and --to")
	}
	if err := errors.Join(f.gate.validate(), f.chooseScope(ctx, g, args, cmp.Or(f.from, "HEAD"))); err != nil {
		return nil, err
	}
	foreign, err := f.hasForeignSide(ctx, append(args, ".")[0])
	if err != nil {
		return nil, err
	}
	run, err := f.openFleet(ctx, g, args, func(o *fleet.Options) {
		// Secrets are masked once it is known which of their values change.
		o.Job.Flags.MaskSensitive, o.Job.Flags.TraceSecrets = false, !f.showSensitive
		o.Job.ComparedAt, o.Rendering = time.Now(), predict.Expect
		// With the same rights, the sides differ only by the change. With the caller's, content could find the token.
		if (foreign || f.output.posts() && !f.trust) && o.Job.Trust.IsPerson() {
			o.Job.Trust = engine.Confined
		}
	})
	if err != nil {
		return nil, err
	}
	defer run.Close()
	sides, planned, err := f.sides(run)
	if err != nil {
		return nil, err
	}
	pairs, changed, err := f.renderPairs(ctx, run, sides)
	if errors.Is(err, fleet.ErrNoRoots) {
		// Whoever reads only the report needs the next command too.
		nothing, top := &predict.Prediction{}, fleet.Subject{Kind: fleet.PathKind, Name: "."}
		nothing.Doubt([]fleet.Failure{{Subject: top, Reason: fleet.UnknownRoot, Err: err}})
		return report.New(nothing, report.Options{}), nil
	} else if err != nil {
		return nil, err
	}
	results := pairs.results()
	if err := planned.Check(sides[1].Given, results...); err != nil {
		return nil, err
	}
	if err := run.finish(true, results...); err != nil {
		return nil, err
	}
	var prediction *predict.Prediction
	for _, pair := range pairs {
		one, err := f.predict(ctx, run, pair, planned)
		if err != nil {
			return nil, err
		}
		prediction = prediction.Join(pair.after.ArgoCD, one)
	}
	prediction.Doubt(fleet.Unclaimed(changed, pairs[0].sides[1].Guessed, results...))
	prediction.Findings = append(prediction.Findings, pairs.unusedValues(ctx, run, f.gate)...)
	check.Sort(prediction.Findings)
	if prediction.Findings, err = f.gate.judge(prediction.Findings, pairs[0].before); err != nil {
		return nil, err
	}
	r := report.New(prediction, report.Options{
		Warnings: planned.Warnings(), Unread: fleet.Unread(changed, results...), ShowSecrets: f.showSensitive,
		Command: f.bare,
	})
	r.Assumed = g.lastLine
	for _, warning := range r.FoldedWarnings(f.output.full) {
		run.Log.Warn(warning)
	}
	if !r.HasChanges() && len(r.Reached()) == 0 {
		for _, line := range fleet.WhyQuiet(changed, results...) {
			run.Log.Info(line)
		}
	}
	return r, ctx.Err()
}

// hasForeignSide reports whether a side would have the caller's rights, though it is in neither their history nor the
// target branch's. A revision that does not exist is reported when it is rendered.
func (f *diffFlags) hasForeignSide(ctx context.Context, dir string) (bool, error) {
	if f.trust || f.manyApplications() || f.from+f.to == "" {
		return false, nil
	}
	clone, err := checkout.OpenClone(ctx, checkout.Root(resolved(dir)))
	if clone == nil {
		return false, err
	}
	for _, revision := range []string{f.from, f.to} {
		if commit, _ := clone.Commit(ctx, cmp.Or(revision, "HEAD")); commit != "" {
			if own, err := clone.IsOwn(ctx, commit, checkout.BranchesInCI(f.branch)); !own {
				return true, err
			}
		}
	}
	return false, nil
}

// sides gives each side its revision and its outputs.
func (f *diffFlags) sides(run *fleetRun) (sides [2]fleet.Side, _ plans.Plans, _ error) {
	toOutputs, err := pairs("--to-outputs", "SOURCE=FILE", f.toOutputs)
	if err != nil {
		return sides, nil, err
	}
	files := slices.Collect(maps.Values(toOutputs))
	for _, argument := range f.plans {
		_, file := plans.Split(argument)
		files = append(files, file)
	}
	// An input among the manifests is no manifest on either side.
	for _, file := range files {
		run.side.NotManifests = append(run.side.NotManifests, resolved(file))
	}
	sides = [2]fleet.Side{run.side, run.side}
	for i, revision := range f.revisions() {
		sides[i].Revision, sides[i].Compared = revision, true
	}
	sides[0].Before, sides[0].BeforeWorkingTree = true, sides[0].Revision != "" && sides[1].Revision == ""
	changed, err := sources.ReadGiven("--to-outputs", toOutputs)
	if err != nil {
		return sides, nil, err
	}
	for key, state := range changed {
		sides[1].Given = sides[1].Given.With(key, sources.GivenState{Set: state.Set, NextLock: true})
	}
	planned, err := plans.Read(f.plans, &sides)
	return sides, planned, err
}

// predict says what the change does to one Argo CD.
func (f *diffFlags) predict(
	ctx context.Context, run *fleetRun, p pair, planned plans.Plans,
) (*predict.Prediction, error) {
	var sandbox *controller.Sandbox
	if !run.Job.Trust.IsPerson() {
		sandbox = &controller.Sandbox{Run: func(input []byte) ([]byte, error) {
			return run.Engine.Filter(ctx, run.Job, input)
		}}
	}
	after := run.Branch(ctx, p.before, p.after)
	prediction, err := planned.Predict(plans.Change{
		Before: run.FindDrawn(ctx, p.before, after), After: after, Given: p.sides[1].Given, Sandbox: sandbox,
		Render: func(other sources.Given) (*fleet.Result, error) {
			defer run.bar.clear()
			side := p.sides[1]
			side.Given = other
			return run.renderSide(ctx, side)
		},
	})
	if err != nil {
		return nil, err
	}
	prediction.Doubt(fleet.EncryptedChanges(p.before, after))
	isReached := func(u predict.Unseen) bool { return u.Reached }
	if len(prediction.Applications) == 0 && !slices.ContainsFunc(prediction.Unseen, isReached) {
		prediction.Doubt(fleet.WithheldChanges(p.before, after))
	}
	return prediction, nil
}
