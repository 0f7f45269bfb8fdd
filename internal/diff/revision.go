package diff

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Export writes a revision of the git checkout at root into the new directory to, with the
// submodules that are checked out. It changes nothing in the checkout.
func Export(ctx context.Context, root, revision, to string) error {
	scratch, err := os.MkdirTemp("", "bowline-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	git := func(args ...string) (string, error) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"}, args...)...)
		cmd.Dir, cmd.Stderr, cmd.Env = root, &stderr, append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(scratch, "index"))
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
		}
		return string(out), nil
	}
	if _, err := git("rev-parse", "--git-dir"); err != nil {
		return fmt.Errorf("comparing revisions needs git and a checkout: %w", err)
	}
	tree, err := git("rev-parse", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return fmt.Errorf("there is no revision %q in %s; check the name, or fetch it if the clone is shallow", revision, root)
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	var listing string
	for _, args := range [][]string{
		{"read-tree", "--no-recurse-submodules", strings.TrimSpace(tree)},
		{"checkout-index", "--all", "--prefix=" + to + "/"},
		{"ls-files", "--stage", "-z"},
	} {
		if listing, err = git(args...); err != nil {
			return err
		}
	}
	for record := range strings.SplitSeq(listing, "\x00") {
		link, isSubmodule := strings.CutPrefix(record, "160000 ")
		commit, path, _ := strings.Cut(link, " 0\t")
		if !isSubmodule {
			continue
		}
		if _, err := os.Stat(filepath.Join(root, path, ".git")); err == nil {
			if err := Export(ctx, filepath.Join(root, path), commit, filepath.Join(to, path)); err != nil {
				return err
			}
		}
	}
	return nil
}
