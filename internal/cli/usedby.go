package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// printUsers lists what uses each output. It prints nothing after a failure, since an output would then pass for
// unused.
func (f *outputsFlags) printUsers(cmd *cobra.Command, g *globals, only string) error {
	run, err := f.openFleet(cmd.Context(), g, []string{f.dir}, func(o *fleet.Options) { o.ListMarks = true })
	if err != nil {
		return err
	}
	defer run.Close()
	result, err := renderUsers(cmd.Context(), run)
	if err != nil {
		return err
	}
	if err := result.Err(); err != nil {
		return err
	}
	usage := fleet.UsageOf(result)
	others, err := f.otherSources(cmd, g, run, usage.All())
	if err != nil {
		return err
	}
	all := usage.Outputs(others)
	if only != "" {
		var known []string
		all = slices.DeleteFunc(all, func(o fleet.Output) bool {
			known = append(known, o.Source)
			return o.Source != only && !strings.HasPrefix(o.Source, only+"/")
		})
		if len(all) == 0 {
			return fmt.Errorf("there is no source %s with outputs here%s", only, suggest.Hint(only, known))
		}
	}
	defer run.summarize(result)
	if f.format == "text" {
		return printUserTable(cmd.OutOrStdout(), all)
	}
	return indentedJSON(cmd.OutOrStdout()).Encode(all)
}

// renderUsers still finds the marks of a checkout that has nothing to render, as when its Applications are elsewhere.
func renderUsers(ctx context.Context, run *fleetRun) (*fleet.Result, error) {
	side := run.side
	if side.Dir != side.Root || find.TopOf(checkout.Open(side.Root, "")) != find.Nothing {
		return run.render(ctx)
	}
	run.Log.Warn("there is no Application here, so only marks count; for placeholders, pass -C DIR or -f FILE")
	side.Dir = ""
	return run.renderSide(ctx, side)
}

// otherSources names the outputs of the operator's sources and the given ones that nothing has read.
func (f *outputsFlags) otherSources(
	cmd *cobra.Command, g *globals, run *fleetRun, uses []sources.Use,
) (map[string][]string, error) {
	operator, err := config.Load(g.config)
	if err != nil {
		return nil, err
	}
	others := map[string][]string{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(operator.Sources)), maps.Keys(run.side.Given)) {
		isRead := func(use sources.Use) bool { return use.Source == name || run.side.Given.KeyFor(use) == name }
		if slices.ContainsFunc(uses, isRead) || strings.Contains(name, "/") {
			continue
		} else if given := run.side.Given[name].Set; given != nil {
			others[name] = slices.Collect(maps.Keys(given.Outputs))
			continue
		}
		sets, err := f.read(cmd.Context(), g, name)
		if err != nil && !errors.Is(err, sources.ErrNoProject) && !errors.Is(err, sources.ErrNoStack) {
			run.Log.Warn("no render reads it, and its outputs are not listed: " + err.Error())
		} else if err == nil {
			others[name] = slices.Collect(maps.Keys(sets[name].Outputs))
		}
	}
	return others, nil
}

func printUserTable(w io.Writer, all []fleet.Output) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "SOURCE\tOUTPUT\tUSED BY\tIN")
	var unused []string
	for _, output := range all {
		if output.Missing {
			output.Name += " (missing)"
		}
		if len(output.UsedBy) == 0 {
			unused = append(unused, "  "+output.Source+"."+output.Name+"\n")
		}
		for _, user := range output.UsedBy {
			files := cmp.Or(strings.Join(user.Files, ", "), "the "+user.Kind)
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", output.Source, output.Name, cmp.Or(user.Name, "."), files)
		}
	}
	if len(unused) > 0 {
		_, _ = fmt.Fprint(table, "\nUnused:\n", strings.Join(unused, ""))
	}
	return table.Flush()
}
