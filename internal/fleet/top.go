package fleet

import (
	"context"
	"os"
	"path"
	"slices"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/scratch"
)

// HasRoots reports whether the top of a checkout has the fleet's file, or anything below it may be a root.
func HasRoots(tree *checkout.Tree) bool {
	if find.HasConfig(tree) {
		return true
	}
	all, _ := find.Search{Tree: tree}.Everywhere() // A command that needs the files reports the error.
	return slices.ContainsFunc(all, find.Candidate.MayYield)
}

// HasRootsBelow reports whether a subdirectory has something that may be a root.
func HasRootsBelow(tree *checkout.Tree) bool {
	all, _ := find.Search{Tree: tree}.Everywhere() // A command that needs the files reports the error.
	return slices.ContainsFunc(all, func(c find.Candidate) bool {
		return c.MayYield() && (c.Tool != "" && !c.IsProgram() || path.Dir(c.Path) != ".")
	})
}

// WasWhole reports whether a revision is a whole fleet. A change must not be able to have itself rendered as one
// directory, with its caller's rights, by putting a file at the top.
func WasWhole(
	ctx context.Context, clone *checkout.Clone, revision string, isWhole func(*checkout.Tree) bool,
) (bool, error) {
	commit, err := clone.Commit(ctx, revision)
	if commit == "" {
		return false, err
	}
	if may, err := clone.MayHave(ctx, commit, find.ConfigFile, "argoproj.io/v", "argocd-apps"); !may {
		return false, err
	}
	dir, err := scratch.Dir("bowline-top-")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tree, err := clone.Export(ctx, commit, dir)
	return err == nil && isWhole(tree), err
}
