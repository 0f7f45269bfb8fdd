package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/fleet/setup"
	"github.com/bowline/bowline/internal/support/redact"
)

type setupFlags struct {
	renderFlags
	contexts  []string
	checkOnly bool
}

func newSetup(g *globals) *cobra.Command {
	var f setupFlags
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Write bowline-fleet.yaml, and the facts of a live Argo CD",
		Long: `Find the roots of the checkout, and write them to bowline-fleet.yaml. With --context, also read a live
Argo CD with get and list, and write what only it knows for committing, without any credential. It
never replaces a line that you wrote: it shows what it would change. The exit code is 2 for a
failure, and with --check it is 1 if anything is behind.`,
		Example: `  bowline setup
  bowline setup --context hub --context prod-eu
  bowline setup --context hub --check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			behind, err := f.run(cmd.Context(), g, cmd.OutOrStdout())
			switch {
			case err != nil:
				return trouble(cmd, err)
			case behind && f.checkOnly:
				return &exitError{1, "the files are behind; run this without --check, and commit the result"}
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(trouble)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.contexts, "context", nil,
		"read the Argo CD, or a cluster of its, at the kubeconfig's context of this `name`")
	flags.BoolVar(&f.checkOnly, "check", false, "write nothing, and exit with 1 if the facts or the roots are behind")
	flags.StringVar(&f.argoCDNamespace, "argocd-namespace", "",
		"the `namespace` that Argo CD runs in (default: the one that has argocd-cm)")
	f.registerDownloads(flags)
	return cmd
}

func (f *setupFlags) run(ctx context.Context, g *globals, stdout io.Writer) (behind bool, _ error) {
	run, err := f.openWholeFleet(ctx, g, func(*fleet.Options) {})
	if err != nil {
		return false, err
	}
	defer run.Close()
	s := setup.Setup{
		Fleet: run.Fleet, Side: run.withGenerators(run.side), Log: run.Log,
		Contexts: f.contexts, Namespace: f.argoCDNamespace, NeedsLive: f.checkOnly,
	}
	edits, err := s.Edits(ctx)
	if run.bar.clear(); err == nil && !f.checkOnly {
		err = setup.Apply(run.side.Root, edits)
	}
	if err != nil {
		return false, err
	}
	var out strings.Builder
	for _, edit := range edits {
		switch {
		case edit.ByHand:
			fmt.Fprintf(&out, "%s is yours, so it stays as it is. This is what setup would change:\n%s",
				edit.Name, edit.Diff())
		case f.checkOnly:
			out.Write(edit.Diff())
		case edit.New == nil:
			fmt.Fprintf(&out, "Removed %s\n", edit.Name)
		case edit.Name == find.ConfigFile || edit.Old != nil:
			fmt.Fprintf(&out, "Wrote %s:\n%s", edit.Name, edit.Diff())
		default:
			fmt.Fprintf(&out, "Wrote %s\n", edit.Name)
		}
	}
	if len(edits) == 0 {
		out.WriteString("Nothing is behind.\n")
	} else if !f.checkOnly && slices.ContainsFunc(edits, func(edit setup.Edit) bool { return !edit.ByHand }) {
		out.WriteString("Review these files and commit them. Then run: bowline diff\n")
	}
	_, err = io.WriteString(stdout, redact.Printable(out.String()))
	return len(edits) > 0, err
}
