package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/explain"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/terraform/sources"
)

type explainFlags struct {
	renderFlags
	format string
}

func newExplain(g *globals) *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain APP KIND/NAME [FIELD]",
		Short: "Say why a field of an object has its value",
		Long: `Name the file and line that set a field, the layers that it beats, and the Terraform output behind
it. APP is an Application of the fleet, or a directory such as ./deploy/shop. With no FIELD, list what
sets each field of the object. Secrets are masked.`,
		Example: `  bowline explain shop Deployment/web spec.replicas
  bowline explain shop Deployment/web 'spec.template.spec.containers[web].image'
  bowline explain -f application.yaml shop ConfigMap/settings
  bowline explain ./deploy/shop -e prod Ingress/web spec.rules[0].host`,
		Args: cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.format != "text" && f.format != "json" {
				return errors.New("--output must be text or json")
			}
			question := explain.Question{Object: args[1], Field: append(args, "")[2], ShowSecrets: f.showSensitive}
			answer, err := f.explain(cmd.Context(), g, args[0], question)
			if err != nil {
				return err
			} else if f.format == "json" {
				return indentedJSON(cmd.OutOrStdout()).Encode(answer)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), answer.Text())
			return err
		},
	}
	flags := cmd.Flags()
	f.register(flags)
	flags.Lookup("app").Hidden = true
	flags.Lookup("show-sensitive").Usage = "print secrets instead of masking them"
	flags.StringVarP(&f.format, "output", "o", "text", "`format`: text or json")
	return cmd
}

func (f *explainFlags) explain(
	ctx context.Context, g *globals, name string, question explain.Question,
) (*explain.Explanation, error) {
	run, err := f.open(ctx, g, name)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	result, err := run.render(ctx)
	if unknown := (unknownApplication{}); errors.As(err, &unknown) {
		return nil, fmt.Errorf("there is no Application %s%s; generate --applications lists them", name, unknown.hint)
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, app := range result.Applications {
		names = append(names, app.Name)
	}
	switch {
	case len(names) > 1:
		return nil, fmt.Errorf("%s could be %s; name one", name, check.Some(names))
	case len(names) == 0 && result.Err() == nil:
		return nil, fmt.Errorf("the Application %s is skipped or could not be seen, so it has no objects", name)
	case len(names) == 0:
		return nil, fmt.Errorf("there is no Application %s%s, unless this failure hides it: %w", name,
			suggest.Near(name, result.Met(fleet.ApplicationKind)), result.Err())
	case result.Applications[0].Err != nil:
		return nil, result.Applications[0].Err
	}
	app := result.Applications[0]
	question.State = func(source string) (sources.Use, error) { return run.State(ctx, app, source) }
	return explain.Explain(ctx, run.Fleet, app, question)
}

// open takes a name for a directory if it is written as a path, or if the checkout has no Applications.
func (f *explainFlags) open(ctx context.Context, g *globals, name string) (*fleetRun, error) {
	own := func(o *fleet.Options) {
		// Every render must draw the same random values, and see the same clock.
		o.Job.Flags.MaskSensitive, o.Job.Flags.TraceSecrets, o.Job.ComparedAt = false, !f.showSensitive, time.Now()
	}
	if name == "" {
		return nil, errors.New("the first argument is empty; name an Application or a directory")
	} else if len(f.apps) > 0 {
		return nil, errors.New("explain takes the Application as its first argument, and has no --app")
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() && len(f.files) == 0 &&
		(strings.ContainsAny(name[:1], "./") || !hasApplications(ctx)) {
		return f.openFleet(ctx, g, []string{name}, own)
	}
	if _, err := os.Stat(name); err != nil && strings.HasPrefix(name, ".") {
		return nil, fmt.Errorf("there is no directory %s", name)
	}
	f.apps = []string{name}
	return f.openWholeFleet(ctx, g, own)
}

func hasApplications(ctx context.Context) bool {
	root := checkout.Root(resolved("."))
	tree := checkout.Open(root, "")
	if clone, _ := checkout.OpenClone(ctx, root); clone != nil { // The render reports the error.
		tree = clone.AsItIs()
	}
	return find.HasConfig(tree) || fleet.HasRoots(tree)
}
