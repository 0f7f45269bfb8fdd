package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/plugin"
)

func newDiscover() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use:   "discover [DIR]",
		Short: "Tell Argo CD whether a directory is Bowline's",
		Long: `Print a line if the directory has a bowline.yaml or a helmfile at its top, and nothing otherwise.
The exit code is 0 either way, since Argo CD logs any other as an error.`,
		Example: "  bowline discover deploy/shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, err := entryNames(append(args, ".")[0])
			if err == nil && plugin.Claims(names, argocd.EnvFrom(os.Environ()), mode) {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "bowline")
			}
			return err
		},
	}
	registerCompat(cmd.Flags(), &mode)
	return cmd
}

func entryNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
