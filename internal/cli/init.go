package cli

import "github.com/spf13/cobra"

func newInit(g *globals) *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Download the charts that generate will need",
		Long:    "Download the charts that generate will need into the cache. This is optional: generate fetches what it lacks.",
		Example: `  bowline init deploy/platform -e prod`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			jobs, err := flags.jobs(cmd.Context(), g.commandLog(), args)
			if err != nil {
				return err
			}
			for i := range jobs {
				jobs[i].Prefetch = true
			}
			_, err = g.render(cmd.Context(), jobs)
			// Argo CD stops at a failed init, and only generate tells the watcher what to wait for.
			if err != nil && underArgoCD() {
				g.commandLog().Warn("the charts were not fetched ahead: " + err.Error())
				return nil
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	return cmd
}
