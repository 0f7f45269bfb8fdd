package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bowline/bowline/internal/fleet/diff"
)

type diffFlags struct {
	renderFlags
	from, to, format, colour string
	toOutputs, plans         []string
}

func newDiff(g *globals) *cobra.Command {
	var flags diffFlags
	// As for diff, 1 means that there are differences, so every failure is 2.
	trouble := func(_ *cobra.Command, err error) error { return &exitError{2, err} }
	cmd := &cobra.Command{
		Use:   "diff [DIR]",
		Short: "Show what a change of commit or of outputs does to the manifests",
		Long: `Render a directory or an Application before and after a change, and compare the objects. With no
flags, the change is what you have not committed. Secrets are masked, and values that charts draw at
random are left out. The exit code is 0 for no changes, 1 for changes and 2 for a failure.`,
		Example: `  bowline diff deploy/shop --from main
  bowline diff -f application.yaml --from origin/main --to HEAD -o markdown
  bowline diff deploy/shop --outputs infra=old.json --to-outputs infra=new.json
  terraform show -json tfplan > plan.json && bowline diff deploy/shop --plan infra=plan.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := flags.compare(cmd.Context(), g, args)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), flags.print(changes))
			}
			switch {
			case err != nil:
				return trouble(cmd, err)
			case len(changes) > 0:
				return &exitError{code: 1}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(trouble)
	set := cmd.Flags()
	flags.register(set)
	set.Lookup("show-sensitive").Usage = "print the values of Secrets instead of masking them"
	set.StringVar(&flags.from, "from", "", "git `revision` before the change (default: HEAD, or the working tree if only outputs change)")
	set.StringVar(&flags.to, "to", "", "git `revision` after the change (default: the working tree)")
	set.StringArrayVar(&flags.toOutputs, "to-outputs", nil, "a source's state or outputs after the change, as `SOURCE=FILE`")
	set.StringArrayVar(&flags.plans, "plan", nil, "take a source's outputs before and after from terraform show -json of a plan, as `SOURCE=FILE`")
	set.StringVarP(&flags.format, "output", "o", "text", "`format`: text, or markdown for a pull request")
	set.StringVar(&flags.colour, "color", "auto", "`when` to colour text: auto, always or never")
	return cmd
}

func (f *diffFlags) print(changes []diff.Change) string {
	if f.format == "markdown" {
		return diff.Markdown(changes)
	}
	capable := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return diff.Text(changes, f.colour == "always" || f.colour == "auto" && capable)
}

func (f *diffFlags) compare(ctx context.Context, g *globals, args []string) ([]diff.Change, error) {
	switch {
	case len(args) > 1:
		return nil, errors.New("diff takes one directory; give revisions with --from and --to")
	case f.format != "text" && f.format != "markdown":
		return nil, errors.New("--output must be text or markdown")
	case !slices.Contains([]string{"auto", "always", "never"}, f.colour):
		return nil, errors.New("--color must be auto, always or never")
	case f.file == "-":
		return nil, errors.New("diff reads the file of -f once for each side, so it cannot be standard input")
	}
	scratch, err := os.MkdirTemp("", "bowline-diff-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	before, after := side{name: "before", revision: f.from, flags: f.renderFlags}, side{name: "after", revision: f.to, flags: f.renderFlags}
	if f.from == "" && (f.to != "" || len(f.toOutputs)+len(f.plans) == 0) {
		before.revision = "HEAD"
	}
	if _, err := pairs("--to-outputs", "SOURCE=FILE", f.toOutputs); err != nil {
		return nil, err
	}
	after.flags.outputs = slices.Concat(f.outputs, f.toOutputs)
	unknown, err := f.applyPlans(&before, &after, scratch)
	if err != nil {
		return nil, err
	}
	if len(unknown) > 0 {
		g.commandLog().Warn("known only after apply, and shown as such: " + strings.Join(unknown, ", "))
	}

	// An input among the manifests is no manifest on either side.
	inputs := slices.Concat(after.flags.outputs, f.plans)
	var renders [2]diff.Render
	for i, s := range []side{before, after} {
		if renders[i], err = s.prepare(ctx, g, append(args, ".")[0], inputs, filepath.Join(scratch, s.name)); err != nil {
			return nil, s.explain(err)
		}
	}
	if renders[0] == nil && renders[1] == nil {
		return nil, fmt.Errorf("there is nothing to render on either side; check the path %s", append(args, f.file)[0])
	}
	return diff.Run(ctx, renders[0], renders[1], f.showSensitive)
}

// applyPlans gives each side its outputs from the plans, and returns those that are not yet known.
func (f *diffFlags) applyPlans(before, after *side, scratch string) (unknown []string, err error) {
	plans, err := pairs("--plan", "SOURCE=FILE", f.plans)
	if err != nil {
		return nil, err
	}
	for n, source := range slices.Sorted(maps.Keys(plans)) {
		plan, err := diff.ReadPlan(plans[source])
		if err != nil {
			return nil, err
		}
		for s, outputs := range map[*side][]byte{before: plan.Before, after: plan.After} {
			file := filepath.Join(scratch, s.name+strconv.Itoa(n)+".json")
			if err := os.WriteFile(file, outputs, 0o600); err != nil {
				return nil, err
			}
			s.flags.outputs = append(slices.Clip(s.flags.outputs), source+"="+file)
		}
		for _, name := range plan.Unknown {
			unknown = append(unknown, source+"."+name)
		}
	}
	return unknown, nil
}
