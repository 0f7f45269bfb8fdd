package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/argocd/revisions"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/support/tarfile"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// gitSource is a repository at a targetRevision.
type gitSource struct {
	url, revision string
	// pulls are those that its Application was made for.
	pulls pulls
}

// pulls has the commits and branches of the pull requests that a generator gave. The checkout stands for them.
type pulls map[string]bool

func (p pulls) has(revision string) bool {
	isHead := strings.HasPrefix(revision, "refs/pull/") || strings.HasPrefix(revision, "refs/merge-requests/")
	return p[revision] || len(p) > 0 && isHead
}

// watch returns inputs that note in p the pull requests that they give.
func (p pulls) watch(in appset.Inputs) appset.Inputs {
	note := func(sets []appset.Parameters, err error) ([]appset.Parameters, error) {
		for _, set := range sets {
			// Another plugin may give a branch that is an environment's.
			if set["number"] == nil && set["head_sha"] == nil {
				continue
			}
			for key, value := range set {
				if text, _ := value.(string); text != "" && (key == "branch" || strings.HasPrefix(key, "head_")) {
					p[text] = true
				}
			}
		}
		return sets, err
	}
	if plugin := in.Plugin; plugin != nil {
		in.Plugin = func(name string, input json.RawMessage) ([]appset.Parameters, error) {
			return note(plugin(name, input))
		}
	}
	if list := in.PullRequests; list != nil {
		in.PullRequests = func() ([]appset.Parameters, error) { return note(list()) }
	}
	return in
}

// checkoutOf returns the directory that has a repository. It is empty for one that has to be fetched.
func (w *walk) checkoutOf(url string) string {
	for _, candidate := range slices.Sorted(maps.Keys(w.side.Repos)) {
		if checkout.SameRepository(candidate, url) {
			return w.side.Repos[candidate]
		}
	}
	switch own := w.top.Clone; {
	case url == "" || own.HasRemote(url):
	case w.Fetch && own.HasRemotes():
		return ""
	case len(w.side.Repos) > 0:
		w.Log.Warn("no --repo has the URL " + redact.URLs(url) + ", so it is read from the checkout you are in")
	}
	return w.side.Root
}

// LacksTarget reports whether the clone lacks the branch that the change is to, and all its sources name another.
func (r *Result) LacksTarget(b checkout.Branches) (lacks bool) {
	if r.top.Clone == nil || r.top.Clone.HasTarget(b) {
		return false
	}
	for _, app := range r.Applications {
		for _, s := range app.Sources {
			if slices.Contains(s.trees, r.top) && !app.ByHand {
				return false
			}
			lacks = lacks || ReasonOf(s.Err) == MissingRevision ||
				len(s.trees) > 0 && s.trees[0].Clone == r.top.Clone && s.trees[0] != r.top
		}
	}
	return lacks
}

// AsksForPullRequests reports whether one of its ApplicationSets has a generator of pull requests, or a plugin's.
func (r *Result) AsksForPullRequests() (asks bool) {
	for _, set := range r.ApplicationSets {
		for _, kind := range []string{"pullRequest", "plugin"} {
			eachGenerator(set.Manifest, kind, func(manifest.Map) { asks = true })
		}
	}
	return asks
}

// follows reports whether a source is read from the working tree of a clone, or from the side that stands for it.
// A lock is written there whatever the revision, and arrives with the next one.
func (w *walk) follows(clone *checkout.Clone, s gitSource) bool {
	return clone == nil || w.Job.Relock != nil || s.pulls.has(s.revision) ||
		clone.Follows(s.url, s.revision, w.branchesOf(clone))
}

// branchesOf has nothing to say of a clone that the change is not to.
func (w *walk) branchesOf(clone *checkout.Clone) checkout.Branches {
	if clone == w.top.Clone {
		return w.Branches
	}
	return checkout.Branches{}
}

// repository returns the files that Argo CD would get for a source.
func (w *walk) repository(ctx context.Context, job engine.Job, s gitSource) (*checkout.Tree, error) {
	dir := w.checkoutOf(s.url)
	if dir == "" {
		fetched, err := w.fetch(ctx, job, s, "it is no remote of this checkout")
		if err != nil {
			return nil, unfetchedError{s.url, fmt.Errorf("%w\n  to read it from a checkout, pass --repo URL=DIR", err)}
		}
		if isFork, err := w.isForkOf(ctx, job, s.url, fetched); !isFork || !w.follows(w.top.Clone, s) {
			return fetched, err
		}
		return w.top, nil
	}
	clone, err := w.clone(ctx, dir)
	switch moved := w.moved(dir); {
	case err != nil:
		return nil, err
	case !w.follows(clone, s):
		return w.pinned(ctx, job, clone, s)
	case dir == w.side.Root:
		return w.top, nil
	case moved != dir && !absent(moved) && w.top.Missing[w.top.Relative([]string{moved})[0]] == "":
		// A submodule has its own commit on each side.
		dir = moved
	}
	tree, err := w.tree(ctx, treeKey{root: dir})
	if err != nil {
		return nil, err
	}
	found, err := w.withMarks(ctx, tree)
	return found.tree, err
}

// isForkOf reports whether the checkout shares history with a repository that was fetched, as a fork or a mirror does.
func (w *walk) isForkOf(ctx context.Context, job engine.Job, url string, fetched *checkout.Tree) (bool, error) {
	return w.forks.Do(fetched, func() (bool, error) {
		clone := w.top.Clone
		if shared, err := clone.Commit(ctx, fetched.Revision); shared != "" || err != nil {
			return err == nil, err
		}
		// The repository may be ahead of the clone. Asking it for the clone's first commit can take a whole download,
		// so that is done only if the two have a manifest's path in common.
		files, err := fetched.Files()
		if !slices.ContainsFunc(files, func(name string) bool {
			return isManifest(name) && !absent(filepath.Join(clone.Root, name))
		}) {
			return false, err
		}
		first, err := clone.FirstCommit(ctx)
		if first == "" {
			return false, err
		}
		_, lacks := w.fetch(ctx, job, gitSource{url: url, revision: first}, "this checkout may be a fork of it")
		return lacks == nil, ctx.Err()
	})
}

func (w *walk) pinned(ctx context.Context, job engine.Job, clone *checkout.Clone, s gitSource) (*checkout.Tree, error) {
	commit, err := clone.Resolve(ctx, s.url, s.revision, w.branchesOf(clone))
	if err != nil {
		return nil, err
	}
	missing := fmt.Errorf("the clone has no revision %q; git fetch it or, if it is the branch that the change is to, "+
		"name it with --branch", cmp.Or(s.revision, "HEAD"))
	// A shallow clone has only some tags, so the highest in a range may be missing.
	mayLack := commit == "" || clone.Shallow && revisions.IsRange(s.revision)
	if mayLack && w.Fetch && s.url != "" && clone.HasRemotes() {
		fetched, err := w.fetch(ctx, job, s, "the clone lacks that revision")
		if err == nil {
			_, _ = w.foreign.Do(fetched, func() (bool, error) { return true, nil })
			return fetched, nil
		}
		if missing = fmt.Errorf("%w\n  %w", missing, err); commit != "" {
			w.Log.Warn(fmt.Sprintf("%s is taken from the tags of this shallow clone: %v", s.revision, err))
		}
	}
	if commit == "" {
		return nil, unseenError{MissingRevision, missing}
	}
	return w.tree(ctx, treeKey{clone.Root, commit, true})
}

func (w *walk) fetch(ctx context.Context, job engine.Job, s gitSource, because string) (*checkout.Tree, error) {
	ref := host.RemoteRef{URL: s.url, Git: true, Revision: s.revision}
	if ref.Revision == "HEAD" {
		ref.Revision = ""
	}
	return w.download(ctx, job, ref, func(ctx context.Context, h host.Host, dir string) (string, error) {
		w.Log.Info(fmt.Sprintf("fetching %s at %s, as %s", redact.URLs(s.url), cmp.Or(s.revision, "HEAD"), because))
		remote, err := h.Fetch(ctx, ref)
		if err != nil {
			return "", err
		}
		limits := tarfile.Options{MaxBytes: 1 << 30, MaxFiles: 500_000, KeepOutsideLinks: true}
		return remote.Commit, tarfile.Extract(ctx, bytes.NewReader(remote.Data), dir, limits)
	})
}

// place puts a job in a directory of a tree. A revision that is in neither the caller's history nor the target
// branch's may be anyone's, so it does not get the caller's rights unasked.
func (w *walk) place(ctx context.Context, job *engine.Job, tree *checkout.Tree, dir string) error {
	if job.Root, job.Dir = tree.Root, dir; tree.Clone != nil && tree.Clone.Root != tree.Root {
		job.WorkingTree = sources.WorkingTree{Root: tree.Clone.Root, Ignores: tree.Clone.Ignores}
	}
	if !job.Trust.IsPerson() || w.TrustsRevisions {
		return nil
	}
	foreign, err := w.foreign.Do(tree, func() (bool, error) {
		if tree.Clone == nil || tree.Revision == tree.Clone.Head {
			return false, nil
		}
		own, err := tree.Clone.IsOwn(ctx, tree.Revision, w.branchesOf(tree.Clone))
		return !own, err
	})
	if foreign {
		job.Trust = engine.Confined
	}
	return err
}
