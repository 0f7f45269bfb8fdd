package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/render/settings"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/plugin"
)

func newParameters() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use:     "parameters [DIR]",
		Short:   "List the Application parameters for Argo CD's UI",
		Example: "  bowline parameters deploy/shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// This command is not confined, so it follows no link. The file only supplies defaults.
			var text []byte
			file := filepath.Join(append(args, ".")[0], settings.FileName)
			if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
				text, _ = textfile.Read(file, 1<<20)
			}
			return jsonLines(cmd.OutOrStdout()).Encode(plugin.Announcements(text, mode))
		},
	}
	registerCompat(cmd.Flags(), &mode)
	return cmd
}
