package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/support/kube"
	"github.com/bowline/bowline/internal/terraform/drift"
)

func newDrift(g *globals) *cobra.Command {
	var options drift.Options
	var format, application string
	cmd := &cobra.Command{
		Use:   "drift [MODULE]",
		Short: "Show whether infrastructure has drifted from its Terraform code",
		Long: `Show whether infrastructure has drifted from its Terraform code.

This runs a plan without a lock and lists what would change, with no values. It never applies.
The exit code is 0 for no drift, 2 for drift and 1 for a failure. Files are relative to MODULE.`,
		Example: `  bowline drift terraform/prod
  bowline drift terraform/prod -w staging -o json --application argocd/shop`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return errors.New("--output must be text or json")
			}
			options.Module, options.Log = append(args, ".")[0], g.commandLog()
			result, err := drift.Check(cmd.Context(), options)
			switch {
			case err == nil && format == "json":
				err = jsonLines(cmd.OutOrStdout()).Encode(result)
			case err == nil:
				_, err = fmt.Fprint(cmd.OutOrStdout(), result)
			}
			if application != "" {
				err = errors.Join(err, recordDrift(cmd.Context(), application, result))
			}
			if err == nil && result.Drifted {
				return &exitError{code: 2}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Program, "program", "",
		"terraform, tofu or a `path` (default: whichever the module is for, or is installed)")
	flags.StringVarP(&options.Workspace, "workspace", "w", "",
		"Terraform `workspace` (default: TF_WORKSPACE, or the selected one)")
	flags.StringArrayVar(&options.BackendConfig, "backend-config", nil, "a `file` or NAME=VALUE for terraform init")
	flags.StringArrayVar(&options.Vars, "var", nil, "a Terraform variable, as `NAME=VALUE`")
	flags.StringArrayVar(&options.VarFiles, "var-file", nil, "a `file` of Terraform variables")
	flags.StringVarP(&format, "output", "o", "text", "`format`: text or json")
	flags.StringVar(&application, "application", "",
		"record the finding as an Event on this Argo CD Application, as `[NAMESPACE/]NAME`")
	return cmd
}

func recordDrift(ctx context.Context, application string, result *drift.Result) error {
	event := kube.Event{Reason: "TerraformDriftUnknown", Warning: true}
	switch {
	case result == nil:
		// A provider's error can quote anything, and more people can read an Event than a log.
		event.Message = "The check for drift failed; see the log of bowline drift."
	case result.Drifted:
		event.Reason, event.Message = "TerraformDrifted", result.String()
	default:
		event.Reason, event.Message, event.Warning = "TerraformInSync", result.String(), false
	}
	if event.Name = application; strings.Contains(application, "/") {
		event.Namespace, event.Name, _ = strings.Cut(application, "/")
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := event.RecordByName(ctx, "bowline-drift"); err != nil {
		return fmt.Errorf("cannot record the finding on the Application %s: %w", application, err)
	}
	return nil
}
