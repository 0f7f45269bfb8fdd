package fleet

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/support/tarfile"
)

func (f *Fleet) tree(ctx context.Context, root string) *checkout.Tree {
	tree, _ := once(&f.trees, root, func() (*checkout.Tree, error) { return checkout.Open(ctx, root, ""), nil })
	return tree
}

// locate returns the tree that a source is in, and its directory there.
func (w *walk) locate(ctx context.Context, job engine.Job, source application.Source) (*checkout.Tree, string, error) {
	ref := host.ChartRef{Repo: source.RepoURL, Name: source.Chart, Version: source.TargetRevision}
	switch {
	case source.Chart == "" && strings.HasPrefix(ref.Repo, "oci://"):
		// From Argo CD 3.1 on, the URL of an artifact is enough.
		ref.Repo, ref.Name = path.Split(strings.TrimRight(ref.Repo, "/"))
		ref.Repo = strings.TrimSuffix(ref.Repo, "/")
		tree, err := w.chart(ctx, job, ref)
		if err != nil {
			err = fmt.Errorf("%w\n  of OCI artifacts as a source, only Helm charts are implemented", err)
		}
		return tree, source.Path, err
	case source.Chart == "":
		tree, err := w.repository(ctx, job, source.RepoURL, source.TargetRevision)
		return tree, source.Path, err
	case !strings.Contains(ref.Repo, "://"):
		ref.Repo = "oci://" + ref.Repo
	}
	tree, err := w.chart(ctx, job, ref)
	return tree, ".", err
}

func (w *walk) repository(ctx context.Context, job engine.Job, url, revision string) (*checkout.Tree, error) {
	same := func(other string) bool { return checkout.SameRepository(other, url) }
	for _, candidate := range slices.Sorted(maps.Keys(w.side.Repos)) {
		if same(candidate) {
			return w.tree(ctx, w.side.Repos[candidate]), nil
		}
	}
	if !w.Fetch || url == "" || len(w.Remotes()) == 0 || slices.ContainsFunc(w.Remotes(), same) {
		if len(w.side.Repos) > 0 && !slices.ContainsFunc(w.Remotes(), same) {
			w.Log.Warn("no --repo has the URL " + redact.URLs(url) + ", so it is read from the checkout you are in")
		}
		return w.tree(ctx, w.side.Root), nil
	}
	if revision == "HEAD" {
		revision = ""
	}
	ref := host.RemoteRef{URL: url, Git: true, Revision: revision}
	return w.download(ctx, job, ref, func(ctx context.Context, h host.Host, dir string) (string, error) {
		w.Log.Info("fetching " + redact.URLs(url) + " at " + cmp.Or(revision, "HEAD") + ", as it is no remote of this checkout")
		remote, err := h.Fetch(ctx, ref)
		if err != nil {
			return "", fmt.Errorf("%w\n  to read it from a checkout, pass --repo URL=DIR", err)
		}
		limits := tarfile.Options{MaxBytes: 1 << 30, MaxFiles: 500_000, KeepOutsideLinks: true}
		return cmp.Or(commitOf(remote.Data), revision, "HEAD"), tarfile.Extract(ctx, bytes.NewReader(remote.Data), dir, limits)
	})
}

// commitOf reads the note that git puts at the start of an archive.
func commitOf(archive []byte) string {
	if header, err := tar.NewReader(bytes.NewReader(archive)).Next(); err == nil {
		return header.PAXRecords["comment"]
	}
	return ""
}

func (w *walk) chart(ctx context.Context, job engine.Job, ref host.ChartRef) (*checkout.Tree, error) {
	key := [3]string{ref.Repo, ref.Name, ref.Version}
	return w.download(ctx, job, key, func(ctx context.Context, h host.Host, dir string) (string, error) {
		chart, err := h.ResolveChart(ctx, ref)
		if err != nil {
			return "", err
		}
		archive, err := h.ChartArchive(ctx, chart.Digest)
		if err != nil {
			return "", err
		}
		// Helm's loader refuses names that lead outside, and takes off the directory that holds the chart.
		files, err := loader.LoadArchiveFiles(bytes.NewReader(archive))
		for i := 0; i < len(files) && err == nil; i++ {
			file := filepath.Join(dir, files[i].Name)
			if err = os.MkdirAll(filepath.Dir(file), 0o700); err == nil {
				err = os.WriteFile(file, files[i].Data, 0o600)
			}
		}
		return chart.Version, err
	})
}

// download has fill write a new tree and say its revision, once in a run for each key.
func (f *Fleet) download(
	ctx context.Context, job engine.Job, key any, fill func(context.Context, host.Host, string) (string, error),
) (*checkout.Tree, error) {
	return once(&f.downloads, key, func() (*checkout.Tree, error) {
		dir, err := f.scratch()
		if err == nil {
			dir, err = os.MkdirTemp(dir, "")
		}
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot make a scratch directory: %w; point TMPDIR at a writable one", err)
		}
		revision, err := withHost(ctx, f, job, func(ctx context.Context, h host.Host) (string, error) { return fill(ctx, h, dir) })
		if err != nil {
			return nil, err
		}
		return checkout.Open(ctx, dir, revision), nil
	})
}

// withHost is the engine's WithHost for work with a result. Work that is given up on may still be running.
func withHost[T any](ctx context.Context, f *Fleet, job engine.Job, work func(context.Context, host.Host) (T, error)) (T, error) {
	results := make(chan T, 1)
	err := f.Engine.WithHost(ctx, job, func(ctx context.Context, h host.Host) error {
		result, err := work(ctx, h)
		results <- result
		return err
	})
	select {
	case result := <-results:
		return result, err
	default:
		return *new(T), err
	}
}

// jobFor is the run's job on behalf of one Application, for the host to judge its requests by.
func (w *walk) jobFor(name, project, url string) engine.Job {
	job := w.Job
	job.Env = argocd.Env{argocd.AppName: name, argocd.AppProject: cmp.Or(w.Project, project), argocd.AppRepoURL: url}
	job.StandIns, job.Flags.NotManifests = w.side.StandIns, w.side.NotManifests
	return job
}
