package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/generator"
	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/doctor"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/plugin"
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
  bowline doctor deploy/shop --config config.yaml --project shop
  bowline doctor -f application.yaml --outputs infra=outputs.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e := examination{g: g, flags: &flags, report: &doctor.Report{Out: cmd.OutOrStdout()}}
			if err := e.run(cmd.Context(), args); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "\nFailures: %d. Warnings: %d.\n", e.report.Failures, e.report.Warnings)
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

type examination struct {
	g        *globals
	flags    *renderFlags
	operator *config.Operator
	report   *doctor.Report
}

func (e *examination) run(ctx context.Context, args []string) (err error) {
	if e.operator, err = config.Load(e.g.config); err != nil {
		e.report.Add(doctor.Failed("configuration", err))
		return nil
	}
	if len(args) == 0 && e.flags.file == "" {
		e.report.Add(doctor.Operator{Config: e.operator, Project: e.flags.project, ListPullRequests: e.listPullRequests}.Check(ctx)...)
		return nil
	}
	job, err := e.flags.job(ctx, args)
	if err != nil {
		return err
	}
	if e.flags.file == "" {
		e.directory(ctx, args[0], job)
		return nil
	}
	data, err := e.flags.applications(ctx, e.g.commandLog(), job)
	if err != nil {
		return err
	}
	applications, err := application.Parse(data)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", e.flags.file, err)
	}
	for _, app := range applications {
		for _, source := range app.Sources() {
			e.source(ctx, app, source, job)
		}
	}
	return nil
}

func (e *examination) listPullRequests(ctx context.Context, forge, repo string) (int, error) {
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

func (e *examination) source(ctx context.Context, app application.Application, source application.Source, base engine.Job) {
	checked := doctor.Source{Subject: "Application " + app.Name(), Spec: source.JSON(), SelfHeals: app.SelfHeals()}
	if len(app.Sources()) > 1 {
		checked.Subject += ", " + cmp.Or(source.Path(), source.RepoURL())
	}
	job, err := e.flags.sourceJob(ctx, slog.New(slog.DiscardHandler), base, source)
	if native, ok := errors.AsType[nativeSource](err); ok {
		checked.Native = string(native)
	} else if err != nil {
		e.report.Add(doctor.Failed(checked.Subject, err))
		return
	}
	if checked.Native != "chart" {
		checked.Root, checked.Dir = job.Root, job.Dir
	}
	if checked.Native == "" {
		// Both have just been read without fault.
		names, _ := entryNames(job.Dir)
		source, _ = source.WithOverrides(job.Dir)
		name := source.Plugin()
		checked.Rendered = name == "bowline" || name == "helmfile" || name == "" && plugin.Claims(names, job.Env, job.Compat)
	}
	e.report.Add(checked.Check()...)
	if checked.Rendered {
		e.report.Add(checked.CheckGeneratePaths(app.GeneratePaths())...)
		e.directory(ctx, checked.Subject, job)
	}
}

func (e *examination) directory(ctx context.Context, subject string, job engine.Job) {
	job.Fresh, job.Flags.MaskSensitive, job.Env = true, false, maps.Clone(job.Env)
	job.Env[argocd.AppProject] = cmp.Or(job.Env[argocd.AppProject], "default")
	job.Env[argocd.AppRepoURL] = cmp.Or(job.Env[argocd.AppRepoURL], checkout.Origin(ctx, job.Root))
	as := func(person bool) func(context.Context) ([]manifest.Object, error) {
		job := job
		job.Person = person
		return func(ctx context.Context) ([]manifest.Object, error) { return e.g.render(ctx, []engine.Job{job}) }
	}
	e.report.Add(doctor.Directory{
		Subject: subject, AsPerson: as(true), AsSidecar: as(false),
		Project: job.Env[argocd.AppProject], HasPolicy: len(e.operator.Files) > 0,
	}.Check(ctx)...)
}
