package checkout

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/support/textfile"
)

const maxFileSize = 16 << 20

// Tree is the files of a checkout, or of a repository or chart that was downloaded. Its methods reach nothing
// outside it, and may be called concurrently.
type Tree struct {
	*reads.Checkout
	// Root is absolute and free of symbolic links.
	Root string
	// Revision is the commit, or a chart's version.
	Revision func() string
	// Downloaded is set for a tree that was opened with its revision.
	Downloaded bool
	files      func() ([]string, error)
}

// Open takes the top of a tree. If revision is empty, git is asked for it when it is needed.
func Open(ctx context.Context, root, revision string) *Tree {
	return &Tree{
		Checkout: reads.NewCheckout(root), Root: root, Downloaded: revision != "",
		Revision: sync.OnceValue(func() string {
			if revision != "" {
				return revision
			}
			return Revision(ctx, root)
		}),
		files: sync.OnceValues(func() ([]string, error) {
			files, err := listFiles(ctx, root, "")
			return slices.Compact(slices.Sorted(slices.Values(files))), err
		}),
	}
}

// Resolve returns the absolute path, without links, of a name in the tree.
func (t *Tree) Resolve(name string) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(t.Root, name))
	if err == nil && len(t.Relative([]string{path})) == 0 {
		return "", fmt.Errorf("%s leads outside the repository", name)
	}
	return path, err
}

// Read returns the text of a file.
func (t *Tree) Read(name string) ([]byte, error) {
	path, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	return textfile.Read(path, maxFileSize)
}

// Files lists, in order, the files that a commit of everything would have: what git ignores is left out.
func (t *Tree) Files() ([]string, error) { return t.files() }

func listFiles(ctx context.Context, root, below string) ([]string, error) {
	var files []string
	dir, listing := filepath.Join(root, below), ""
	if exists(filepath.Join(dir, ".git")) {
		listing = git(ctx, dir, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	}
	names := strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
	if listing == "" {
		var err error
		if names, err = EntryNames(dir); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		switch info, err := os.Lstat(filepath.Join(dir, name)); {
		case err != nil || name == ".git":
		case info.Mode().Type() == fs.ModeDir:
			inside, err := listFiles(ctx, root, filepath.Join(below, name))
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		default:
			files = append(files, filepath.Join(below, name))
		}
	}
	return files, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// EntryNames lists a directory in name order.
func EntryNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
