package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/generator"
	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/doctor"
	"github.com/bowline/bowline/internal/manifest"
)

func newDoctor(g *globals) *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "doctor [DIR]",
		Short: "Check the operator's file, a directory or an Application, and say how to fix what is wrong",
		Long: `With no argument, check the operator's file: each source, repository, key and forge, and confinement.
Given a directory, name the fields that change on every render and what the sidecar's policy would
refuse. Given an Application, also find placeholders that would be synced as text, and outputs
without selfHeal. The exit code is 1 if a check fails; warnings leave it 0.`,
		Example: `  kubectl -n argocd exec deploy/argocd-repo-server -c bowline -- bowline doctor
  bowline doctor deploy/shop --config config.yaml --project shop --trust
  bowline doctor -f application.yaml --outputs infra=outputs.json
  bowline doctor -R -f root.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e := doctorRun{g: g, flags: &flags, report: &doctor.Report{Out: cmd.OutOrStdout()}}
			if err := e.run(cmd.Context(), args); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "\nFailures: %d. Warnings: %d.\n",
				e.report.Failures, e.report.Warnings)
			if e.report.Failures > 0 {
				return &exitError{code: 1}
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	_ = cmd.Flags().MarkHidden("show-sensitive") // It prints no values.
	return cmd
}

type doctorRun struct {
	g        *globals
	flags    *renderFlags
	operator *config.Operator
	report   *doctor.Report
}

func (e *doctorRun) run(ctx context.Context, args []string) (err error) {
	if e.operator, err = config.Load(e.g.config); err != nil {
		e.report.Add(doctor.Failed("configuration", err))
		return nil
	}
	if len(args) == 0 && len(e.flags.files) == 0 {
		operator := doctor.Operator{Config: e.operator, Project: e.flags.project, ListPullRequests: e.listPullRequests}
		e.report.Add(operator.Check(ctx)...)
		return nil
	}
	return e.fleet(ctx, args)
}

func (e *doctorRun) listPullRequests(ctx context.Context, forge, repo string) (int, error) {
	dryRun, err := generator.NewDryRun(generator.Options{Config: e.g.config, Log: slog.New(slog.DiscardHandler)}, nil)
	if err != nil {
		return 0, err
	}
	input, err := json.Marshal(map[string]string{"forge": forge, "repo": repo})
	if err != nil {
		return 0, err
	}
	answer, err := dryRun.Answer(ctx, "doctor", input)
	return len(answer.PullRequests), err
}

func (e *doctorRun) fleet(ctx context.Context, args []string) error {
	run, err := e.flags.openFleet(ctx, e.g, args)
	if err != nil {
		return err
	}
	defer run.Close()
	run.Job.Person = run.Job.Person || e.flags.trust
	result, err := run.render(ctx)
	if err != nil {
		return err
	}
	plugin := func(subject string, job engine.Job) doctor.Directory {
		return e.directory(ctx, run.Engine, subject, job)
	}
	if len(e.flags.files) == 0 {
		e.report.Add(plugin(args[0], result.Applications[0].Sources[0].Job).Check(ctx)...)
	} else {
		e.report.Add(doctor.Fleet{Fleet: run.Fleet, Plugin: plugin}.Check(ctx, result)...)
	}
	return nil
}

// directory compares a job as the flags have it with the same job in the sidecar.
func (e *doctorRun) directory(
	ctx context.Context, renderer *engine.Engine, subject string, job engine.Job,
) doctor.Directory {
	job.Fresh, job.Flags.MaskSensitive, job.Env = true, false, maps.Clone(job.Env)
	job.Env[argocd.AppProject] = cmp.Or(job.Env[argocd.AppProject], "default")
	if job.Env[argocd.AppRepoURL] == "" {
		job.Env[argocd.AppRepoURL] = checkout.Origin(ctx, job.Root)
	}
	render := func(job engine.Job) func(context.Context) ([]manifest.Object, error) {
		return func(ctx context.Context) ([]manifest.Object, error) { return renderer.Render(ctx, job) }
	}
	check := doctor.Directory{
		Subject: subject, AsPerson: render(job), Project: job.Env[argocd.AppProject],
		HasPolicy: len(e.operator.Files) > 0,
	}
	// Under the policy, a grant would give confined content the commands that it was refused.
	if job.Person {
		job.Person, job.AllowEnv = false, nil
		check.AsSidecar = render(job)
	}
	return check
}
