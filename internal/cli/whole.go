package cli

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// isFleet reports whether the command renders Applications, and not one directory.
func (f *fleetFlags) isFleet() bool { return f.whole || len(f.files) > 0 }

func (f *fleetFlags) coverWhole() { f.whole, f.recursive = true, true }

// openWholeFleet opens the Applications of -f, or else all those of the checkout that the caller is in.
func (f *renderFlags) openWholeFleet(ctx context.Context, g *globals, own func(*fleet.Options)) (*fleetRun, error) {
	if len(f.files) == 0 {
		f.coverWhole()
	}
	return f.openFleet(ctx, g, nil, own)
}

var errNotAtTop = errors.New("this directory has nothing to render; run this at the top of the checkout to cover the " +
	"whole fleet, or give its Applications with -f; manifests in subdirectories need recurse: true in bowline.yaml")

// chooseScope has a command without -f cover the whole fleet, if it is at the top of one. For a diff, it is enough that
// the revision before the change is one.
func (f *renderFlags) chooseScope(ctx context.Context, g *globals, args []string, before string) error {
	dir := resolved(append(args, ".")[0])
	root := checkout.Root(dir)
	switch {
	case f.isFleet() || underArgoCD():
		return nil
	case dir != root:
		if len(args) == 0 && find.TopOf(checkout.Open(dir, "")) == find.Nothing &&
			fleet.HasRoots(checkout.Open(root, "")) {
			return errNotAtTop
		}
		return nil
	}
	tree := checkout.Open(root, "")
	if find.TopOf(tree) == find.Claimed && before == "" && !find.HasConfig(tree) {
		// Nothing that git could say would change that.
		return nil
	}
	clone, err := checkout.OpenClone(ctx, root)
	if err != nil {
		return err
	} else if clone != nil {
		tree = clone.AsItIs()
	}
	isWhole := func(tree *checkout.Tree) bool {
		switch top := find.TopOf(tree); {
		case top != find.Nothing && len(args) > 0:
			// Naming the top is the way to render it as one directory.
			return false
		case find.HasConfig(tree):
			return true
		case top == find.Built:
			return f.yieldsOnlyArgoCDKinds(ctx, g, tree)
		case top == find.OtherManifests:
			// With manifests below it too, it could not be rendered as a directory.
			return fleet.HasRootsBelow(tree)
		default:
			// In a checkout with no root, the search says what to do next.
			return top == find.Nothing && clone != nil && tree.Root == root ||
				top <= find.ArgoCDKinds && fleet.HasRoots(tree)
		}
	}
	whole := isWhole(tree)
	if !whole && clone != nil && before != "" {
		whole, err = fleet.WasWhole(ctx, clone, before, isWhole)
	}
	if whole {
		f.coverWhole()
	}
	f.besideFleet = !whole && before != "" && len(args) == 0 &&
		(fleet.HasRoots(tree) || len(find.Search{Tree: tree}.Programs()) > 0)
	return err
}

// chooseScopeIfFleet is chooseScope for a command that has another job where there are no Applications.
func (f *renderFlags) chooseScopeIfFleet(ctx context.Context, g *globals, args []string) error {
	dir := resolved(append(args, ".")[0])
	if f.isFleet() || underArgoCD() || checkout.Root(dir) != dir {
		return nil
	}
	clone, err := checkout.OpenClone(ctx, dir)
	if find.HasConfig(checkout.Open(dir, "")) || clone != nil && fleet.HasRoots(clone.AsItIs()) {
		return f.chooseScope(ctx, g, args, "")
	}
	return err
}

// yieldsOnlyArgoCDKinds builds the chart or the kustomization at the top, confined. One that mentions Applications and
// cannot be built by itself is taken for a root, whose values the search will look for.
func (f *renderFlags) yieldsOnlyArgoCDKinds(ctx context.Context, g *globals, tree *checkout.Tree) bool {
	candidates, _ := find.Search{Tree: tree}.Everywhere() // The render reports the error.
	if !slices.ContainsFunc(candidates, func(c find.Candidate) bool { return c.Path == "." }) {
		return false
	}
	e, err := g.engine(engine.Options{Log: slog.New(slog.DiscardHandler)}, false)
	if err != nil {
		return false
	}
	defer e.Close()
	job := engine.Job{Trust: engine.Confined}
	job.Root, job.Dir, job.Env = tree.Root, tree.Root, argocd.Env{}
	answer, _ := e.Render(ctx, job)
	return !slices.ContainsFunc(answer.Objects, func(o manifest.Object) bool { return !find.IsArgoCDKind(o) })
}
