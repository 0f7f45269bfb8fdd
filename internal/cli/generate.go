package cli

import (
	"bufio"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/manifest"
)

func newGenerate(g *globals) *cobra.Command {
	var flags renderFlags
	var format string
	var applicationsOnly bool
	cmd := &cobra.Command{
		Use:   "generate [DIR]",
		Short: "Print the manifests of a directory or an Application",
		Long: `Print the manifests of a helmfile, a kustomization, a chart or plain YAML, with Terraform outputs
filled in. This is what Argo CD runs, so a dry-run here shows what it will sync. On any failure
nothing is printed.`,
		Example: `  bowline generate deploy/shop
  bowline generate deploy/shop -e prod --outputs infra=outputs.json --var number=7
  bowline generate -f application.yaml
  bowline generate -f applicationset.yaml --pr 42
  bowline generate -f application.yaml --project shop --config config.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "yaml" && format != "json" {
				return errors.New("--output must be yaml or json")
			}
			if applicationsOnly {
				return flags.printApplications(cmd, g.commandLog(), args, format)
			}
			jobs, err := flags.jobs(cmd.Context(), g.commandLog(), args)
			if err != nil {
				return err
			}
			if flags.file != "" && flags.applicationSet.params == "" {
				warnOfOtherCommit(g.commandLog(), jobs)
			}
			objects, err := g.render(cmd.Context(), jobs)
			if err != nil {
				return err
			}
			return printObjects(cmd.OutOrStdout(), objects, format)
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringVarP(&format, "output", "o", "yaml", "`format`: yaml, or json with one object a line")
	cmd.Flags().BoolVar(&applicationsOnly, "applications", false, "with -f, print an ApplicationSet's Applications in place of their manifests")
	return cmd
}

func printObjects(w io.Writer, objects []manifest.Object, format string) error {
	out := bufio.NewWriterSize(w, 1<<16)
	var text []byte
	for _, object := range objects {
		if format == "json" {
			text = append(append(text[:0], object.JSON...), '\n')
		} else {
			text = object.AppendYAML(text[:0])
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return out.Flush()
}
