package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/render/compat"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/plugin"
)

const maxInputSize = 16 << 20

// readInput reads the file of -f, which may be - for standard input.
func readInput(name string) ([]byte, error) {
	if name == "-" {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, maxInputSize+1))
		if len(data) > maxInputSize {
			return nil, fmt.Errorf("standard input is larger than the limit of %d MiB", maxInputSize>>20)
		}
		return textfile.Clean(data), err
	}
	data, err := textfile.Read(name, maxInputSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the file given with -f: %w", err)
	}
	return data, nil
}

// applicationJobs gives a job for each source that Argo CD would hand the plugin, of the Applications in data.
func (f *renderFlags) applicationJobs(ctx context.Context, log *slog.Logger, base engine.Job, data []byte) ([]engine.Job, error) {
	applications, err := application.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", f.file, err)
	}
	var jobs []engine.Job
	for _, app := range applications {
		for _, source := range app.Sources() {
			job, err := f.sourceJob(ctx, log, base, source)
			if native, ok := errors.AsType[nativeSource](err); ok && len(app.Sources()) > 1 {
				log.Warn("a source of " + app.Name() + " is left out: " + native.Error())
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("%w\n  in the Application %s", err, app.Name())
			}
			jobs = append(jobs, job)
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no source in %s is rendered by a plugin", f.file)
	}
	return jobs, nil
}

type nativeSource string

func (tool nativeSource) Error() string {
	return fmt.Sprintf("the source sets %s, so Argo CD renders it without the plugin; give it a path and plugin: {name: bowline}", string(tool))
}

func (f *renderFlags) sourceJob(ctx context.Context, log *slog.Logger, job engine.Job, source application.Source) (_ engine.Job, err error) {
	if source.Native() == "chart" {
		return job, nativeSource("chart")
	}
	if job.Root, err = f.checkoutOf(log, source.RepoURL(), job.Root); err != nil {
		return job, err
	}
	job.Dir = filepath.Join(job.Root, source.Path())
	names, err := entryNames(job.Dir)
	if err != nil || !filepath.IsLocal(cmp.Or(source.Path(), ".")) {
		return job, fmt.Errorf("the path %s is not a directory of the checkout in %s; run this in a checkout of the Application's repository, or name one with --repo URL=DIR", source.Path(), job.Root)
	}
	if source, err = source.WithOverrides(job.Dir); err != nil {
		return job, err
	}
	if tool := source.Native(); tool != "" {
		return job, nativeSource(tool)
	}
	if job.Env, err = source.Env(checkout.Revision(ctx, job.Root), job.Env); err != nil {
		return job, err
	}
	job.Env[argocd.AppProject] = cmp.Or(f.project, job.Env[argocd.AppProject])
	if source.Plugin() == "helmfile" {
		job.Compat = compat.Name
	}
	if source.Plugin() == "" && !plugin.Claims(names, job.Env, job.Compat) {
		log.Warn("Argo CD will not give " + source.Path() + " to Bowline: set plugin.name to bowline, or add a bowline.yaml")
	}
	return job, nil
}

// checkoutOf is the directory that --repo gives for a repository, or else fallback.
func (f *renderFlags) checkoutOf(log *slog.Logger, url, fallback string) (string, error) {
	checkouts, err := pairs("--repo", "URL=DIR", f.repos)
	for candidate, dir := range checkouts {
		if config.SameRepo(candidate, url) {
			return realPath(dir)
		}
	}
	if len(checkouts) > 0 {
		log.Warn("no --repo has the URL of a source, so it is read from " + fallback)
	}
	return fallback, err
}
