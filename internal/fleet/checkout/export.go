package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Tracks reports whether git tracks a file in the checkout at root.
func Tracks(ctx context.Context, root, file string) bool {
	return git(ctx, root, "ls-files", "--", file) != ""
}

// Export makes the new directory to a checkout of one revision of the one at root, with the
// submodules that are checked out there. It changes nothing in root.
func Export(ctx context.Context, root, revision, to string) error {
	found := git(ctx, root, "rev-parse", "--path-format=absolute", "--git-path", "objects",
		"--verify", "--end-of-options", revision+"^{commit}")
	objects, commit, _ := strings.Cut(found, "\n")
	if commit == "" && git(ctx, root, "rev-parse", "--git-dir") == "" {
		return fmt.Errorf("%s is not in a git checkout, or git is not on PATH; revisions need both", root)
	} else if commit == "" {
		return fmt.Errorf("there is no revision %q in %s; check the name, or fetch it if the clone is shallow",
			revision, root)
	}
	// Enough of a repository for Revision and Origin, and for templates that run git.
	gitDir := filepath.Join(to, ".git")
	config := "[remote \"origin\"]\nurl = " + strconv.Quote(withoutLogin(Origin(ctx, root))) + "\n"
	err := errors.Join(
		os.MkdirAll(filepath.Join(gitDir, "objects", "info"), 0o700), os.Mkdir(filepath.Join(gitDir, "refs"), 0o700),
		os.WriteFile(filepath.Join(gitDir, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte(commit+"\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(config), 0o600))
	if err != nil {
		return err
	}
	// This runs in root, whose settings and filters decide what a checkout looks like, on the new index.
	onIndex := func(args ...string) (string, error) {
		var stderr strings.Builder
		settings := []string{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"}
		cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
		cmd.Dir, cmd.Stderr = root, &stderr
		cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(gitDir, "index"))
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("cannot check out %s: %s", revision,
				cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
		}
		return string(out), nil
	}
	if _, err = onIndex("read-tree", "--no-recurse-submodules", commit); err == nil {
		_, err = onIndex("checkout-index", "--all", "--prefix="+to+"/")
	}
	if err != nil || !exists(filepath.Join(to, ".gitmodules")) {
		return err
	}
	listing, err := onIndex("ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	return exportSubmodules(ctx, root, listing, to)
}

// withoutLogin keeps the token that CI puts in a clone's URL from the templates that can read the export.
func withoutLogin(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Scheme, "http") {
		return address
	}
	u.User = nil
	return u.String()
}

func exportSubmodules(ctx context.Context, root, listing, to string) error {
	for record := range strings.SplitSeq(listing, "\x00") {
		link, isSubmodule := strings.CutPrefix(record, "160000 ")
		commit, path, _ := strings.Cut(link, " 0\t")
		if dir := filepath.Join(root, path); isSubmodule && Root(dir) == dir {
			if err := Export(ctx, dir, commit, filepath.Join(to, path)); err != nil {
				return err
			}
		}
	}
	return nil
}
