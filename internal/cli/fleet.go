package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/scratch"
	"github.com/bowline/bowline/internal/support/textfile"
)

// fleetFlags say which Applications to render, and how far to trust them.
type fleetFlags struct {
	files, apps, skip, repos, allowEnv []string
	plugins                            map[string]argocd.Tool
	// whole is set if the command covers the whole fleet of the checkout.
	whole                             bool
	recursive, fetch, trust           bool
	clusters, argoCDNamespace, branch string
	downloads                         string
	argoCD                            argoCDFlags
}

func (f *fleetFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.files, "file", "f", nil,
		"render the Applications and ApplicationSets in this `path`, a file, a chart, a kustomization or a "+
			"directory to search, from the checkout that DIR is in")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "with -f, also render the Applications that a render yields")
	flags.StringArrayVar(&f.apps, "app", nil, "in a fleet, only the Applications whose names match this `glob`")
	flags.StringArrayVar(&f.skip, "skip", nil,
		"in a fleet, neither render nor follow the Applications that match this `glob`")
	flags.StringArrayVar(&f.repos, "repo", nil, "in a fleet, where a repository is checked out, as `URL=DIR`")
	flags.BoolVar(&f.fetch, "fetch", false,
		"with -f, fetch the repositories and revisions that the checkout lacks, as -R does")
	f.registerDownloads(flags)
	flags.StringVar(&f.branch, "branch", "",
		"the `branch` that the change is to (default: CI's target, or the default branch and the one you are on)")
	flags.StringVar(&f.clusters, "clusters", "",
		"in a fleet, a `file` of Argo CD's cluster Secrets, for the cluster generator")
	flags.StringVar(&f.argoCDNamespace, "argocd-namespace", "",
		"the `namespace` that Argo CD runs in (default: argocd, or with -R that of the roots)")
	f.plugins = map[string]argocd.Tool{}
	flags.Func("plugin",
		"in a fleet, render another plugin's sources with helm, kustomize or directory, as `NAME=TOOL`",
		func(text string) error {
			name, tool, _ := strings.Cut(text, "=")
			f.plugins[name] = argocd.Tool(tool)
			return find.CheckTool(f.plugins[name])
		})
	f.argoCD.register(flags)
	flags.BoolVar(&f.trust, "trust", false,
		"let content run commands and read what you can, in a whole fleet, with -R, a directory for -f, "+
			"or someone else's revision")
	flags.StringArrayVar(&f.allowEnv, "allow-env", nil,
		"let confined content read your variables that match this `name`")
}

func (f *fleetFlags) registerDownloads(flags *pflag.FlagSet) {
	flags.StringVar(&f.downloads, "downloads", "",
		"keep a copy of each download in this `directory`, and use it when its server cannot be reached")
}

// manyApplications reports whether the flags select more than a person has named file by file. Such content is not
// trusted by default.
func (f *fleetFlags) manyApplications() bool {
	return f.recursive || slices.ContainsFunc(f.files, func(path string) bool {
		info, err := os.Stat(path)
		// A diff may find, in another revision, a directory that the working tree lacks.
		return err == nil && info.IsDir() || err != nil && path != "-" && filepath.Ext(path) == ""
	})
}

func (f *fleetFlags) check() error {
	if !f.isFleet() && (f.recursive || f.fetch || f.clusters != "" || len(f.apps)+len(f.skip) > 0) {
		return errors.New("-R, --app, --skip, --fetch and --clusters need Applications; " +
			"give them with -f, or run this at the top of their checkout")
	}
	for _, pattern := range slices.Concat(f.apps, f.skip) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a glob for --app or --skip; use *, ? and [...]", pattern)
		}
	}
	return nil
}

// fleetRun is a command's fleet, with the side that the flags describe. It must be closed.
// Its Scratch also holds a diff's revisions.
type fleetRun struct {
	*fleet.Fleet
	flags      *renderFlags
	side       fleet.Side
	generators *generators
	bar        *progressBar
	globals    *globals
}

// openFleet lets the command add its own options, which then stay as they are.
func (f *renderFlags) openFleet(
	ctx context.Context, g *globals, args []string, own func(*fleet.Options),
) (_ *fleetRun, err error) {
	job, err := f.job(ctx, args)
	if err != nil {
		return nil, err
	}
	run := &fleetRun{flags: f, globals: g, bar: newProgressBar(f.isFleet() && f.manyApplications())}
	if run.side, err = f.side(job, append(args, ".")[0]); err != nil {
		return nil, err
	}
	if job.Trust.IsPerson() && f.manyApplications() {
		if job.Trust = engine.Confined; f.trust {
			job.Trust = engine.PersonInWorker
		}
	}
	// Helm logs warnings with values in them, which the repo-server does not show either.
	stdlog.SetOutput(io.Discard)

	log := g.commandLog()
	if !underArgoCD() {
		log = slog.New(plainLines{out: &distinctLines{out: run.bar}, level: g.logLevel})
	}
	many := f.manyApplications()
	e, err := g.engine(engine.Options{Log: log, NameApplications: many, Downloads: f.downloads}, !many)
	if err != nil {
		return nil, err
	}
	options := fleet.Options{
		Engine: e, Job: job, Project: f.project, ControllerNamespace: f.argoCDNamespace,
		ArgoCDVersion: f.argoCD.version, ArgoCDParams: f.argoCD.params, Plugins: f.plugins,
		Recursive: f.recursive, Apps: f.apps, Skip: f.skip, Fetch: f.recursive || f.fetch,
		Branches: checkout.BranchesInCI(f.branch), TrustsRevisions: f.trust,
		Log: log, Progress: run.bar.add,
	}
	own(&options)
	options.Scratch, err = scratch.Dir("bowline-run-")
	if run.Fleet = fleet.New(options); err == nil {
		run.generators, err = f.applicationSet.open(ctx, g.config, job.Root, log)
	}
	if err != nil {
		run.Close()
		return nil, err
	}
	return run, nil
}

func (f *renderFlags) side(job engine.Job, dir string) (side fleet.Side, err error) {
	side = fleet.Side{Root: job.Root, Given: job.Given, NotManifests: job.Flags.NotManifests, Whole: f.whole}
	if !f.isFleet() {
		if side.Dir = asWritten(job.Root, dir); resolved(side.Dir) == job.Root {
			side.Dir = job.Root
		}
	}
	for _, file := range f.files {
		if file == "-" {
			side.Stdin, err = readInput(file)
		} else {
			file = asWritten(job.Root, file)
		}
		if side.Paths = append(side.Paths, file); err != nil {
			return side, err
		}
	}
	if side.Repos, err = pairs("--repo", "URL=DIR", f.repos); err != nil {
		return side, err
	}
	for url, dir := range side.Repos {
		if side.Repos[url], err = realPath(dir); err != nil {
			return side, fmt.Errorf("cannot open the directory given with --repo: %w", err)
		}
	}
	if f.clusters != "" {
		side.Clusters = asWritten(job.Root, f.clusters)
	}
	return side, nil
}

func (r *fleetRun) Close() {
	r.bar.clear()
	r.Engine.Close()
	// Removing a diff's two revisions can take as long as comparing them did.
	var removals sync.WaitGroup
	names, _ := checkout.EntryNames(r.Scratch)
	for _, name := range names {
		removals.Go(func() { _ = os.RemoveAll(filepath.Join(r.Scratch, name)) })
	}
	removals.Wait()
	_ = os.RemoveAll(r.Scratch)
}

// readInput reads a file of -f, which may be - for standard input.
func readInput(name string) ([]byte, error) {
	if name == "-" {
		data, err := bounded.ReadAll(os.Stdin, "standard input", bounded.UnknownSize, find.MaxFileSize)
		return textfile.Clean(data), err
	}
	data, err := textfile.Read(name, find.MaxFileSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the file given with -f: %w", err)
	}
	return data, nil
}
