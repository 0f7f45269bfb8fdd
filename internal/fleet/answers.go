package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/render/reads"
)

// answer is a source's, with the names of the paths that it read in each of its trees.
type answer struct {
	engine.Answer
	names reads.Names
}

// answerWithOwnBases renders again while a render has asked for a remote base that is the side itself, at the branch
// that the change is to. Its server does not have the change yet.
func (w *walk) answerWithOwnBases(ctx context.Context, s *Source) (answer, error) {
	for {
		got, err := w.answer(ctx, s)
		known := len(s.Job.OwnBases)
		for _, remote := range got.Reads.Remotes {
			ref, own := remote.Ref, w.top.Clone
			if ref.Git && s.trees[0] == w.top && !slices.Contains(s.Job.OwnBases, ref) &&
				w.isSide(ref.URL) && w.follows(own, gitSource{url: ref.URL, revision: ref.Revision}) {
				s.Job.OwnBases = append(s.Job.OwnBases, ref)
			}
		}
		if s.request.OwnBases = s.Job.OwnBases; len(s.Job.OwnBases) == known {
			return got, err
		}
	}
}

// isSide reports whether a remote or --repo says that a URL is that of the side's repository.
func (w *walk) isSide(url string) bool {
	for named, dir := range w.side.Repos {
		if dir == w.side.Root && checkout.SameRepository(named, url) {
			return true
		}
	}
	return w.top.Clone.HasRemote(url)
}

// answer has the engine render a source.
func (f *Fleet) answer(ctx context.Context, s *Source) (answer, error) {
	job := s.Job
	if job.Checkouts = s.checkouts(); s.Tool != argocd.PluginTool {
		job.Native = &s.request
	}
	got, err := f.Engine.Render(ctx, job)
	if job.Native == nil && job.Trust == engine.Confined && host.CodeOf(err) == host.NeedsGrant {
		err = fmt.Errorf("%w\n  here no grant applies without --project; if you trust the content, pass --trust", err)
	}
	names, _ := job.Checkouts.Relative(got.Reads.Paths)
	return answer{got, names}, err
}

func (s *Source) checkouts() (all reads.Checkouts) {
	for _, tree := range s.trees {
		all = append(all, tree.Checkout)
	}
	return all
}
