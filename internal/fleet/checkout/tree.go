package checkout

import (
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

// Tree is the files of one revision of a repository, or of a chart. Its methods reach nothing outside it, and may be
// called concurrently.
type Tree struct {
	*reads.Checkout
	// Root is absolute and free of symbolic links.
	Root string
	// Revision is the commit, or a chart's version. It is empty for a directory that git does not know.
	Revision string
	// Clone is what it was taken from, if anything.
	Clone *Clone
	// Missing has, by path, the commit of each submodule that could not be checked out.
	Missing map[string]string
	// Unstaged are the files of a working tree that are empty here, since only a filter could tell what git would have.
	Unstaged []string

	listing func() (listing, error)
}

// listing has the files and links of a tree in order, and says which are links.
type listing struct {
	names      []string
	links      map[string]bool
	submodules []string
}

// Open takes a directory as it is.
func Open(root, revision string) *Tree { return newTree(root, revision, nil).opened() }

// AsItIs takes the clone's working tree with all that is in it, for a command that writes there. Only Files leaves
// out what git ignores.
func (c *Clone) AsItIs() *Tree {
	tree := newTree(c.Root, c.Head, c).opened()
	tree.listing = sync.OnceValues(func() (listing, error) {
		return listFiles(c.Root, c.Ignores)
	})
	return tree
}

func newTree(root, revision string, clone *Clone) *Tree {
	return &Tree{Root: root, Revision: revision, Clone: clone, Missing: map[string]string{}}
}

// opened is called once the files are in place, since a reads.Checkout distrusts what is written after it was made.
func (t *Tree) opened() *Tree {
	t.Checkout = reads.NewCheckout(t.Root)
	t.listing = sync.OnceValues(func() (listing, error) {
		return listFiles(t.Root, func(string) bool { return false })
	})
	return t
}

// Resolve returns the absolute path, without links, of a name in the tree.
func (t *Tree) Resolve(name string) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(t.Root, name))
	if err != nil {
		return path, err
	}
	if inside := t.Relative([]string{path}); len(inside) == 0 || reads.InGitDirectory(inside[0]) {
		return "", fmt.Errorf("%s leads outside the repository", name)
	}
	return path, nil
}

// Read returns the text of a file.
func (t *Tree) Read(name string) ([]byte, error) {
	path, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	return textfile.Read(path, maxFileSize)
}

// Files lists its files and links, in order.
func (t *Tree) Files() ([]string, error) {
	all, err := t.listing()
	return all.names, err
}

// Submodules lists the directories that are repositories of their own, and whose files it has.
func (t *Tree) Submodules() []string {
	all, _ := t.listing() // Files has its error.
	return all.submodules
}

// Below is Reached without the links to directories, which are no files.
func (t *Tree) Below(dir string) ([]string, error) {
	names, err := t.Reached(dir)
	all, _ := t.listing() // Reached has its error.
	return slices.DeleteFunc(names, func(name string) bool {
		if !all.links[name] {
			return false
		}
		path, _ := t.Resolve(name) // It is no directory if it leads nowhere, or outside.
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}), err
}

// Reached lists the files and links at or below a path, and the submodules that are missing there. It also lists what
// those links lead to.
func (t *Tree) Reached(dir string) (names []string, _ error) {
	all, err := t.listing()
	files := all.names
	met := map[string]bool{dir: true}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		top, start := queue[0], len(names)
		first, _ := slices.BinarySearch(files, top)
		if top == "." {
			first = 0
		}
		for _, name := range files[first:] {
			if IsWithin(name, top) {
				names = append(names, name)
			} else if !strings.HasPrefix(name, top) {
				break
			}
		}
		for _, name := range append([]string{top}, names[start:]...) {
			if name != top && !all.links[name] {
				continue
			}
			if real, err := t.Resolve(name); err == nil && real != filepath.Join(t.Root, name) {
				if target := t.Relative([]string{real})[0]; !met[target] {
					met[target], queue = true, append(queue, target)
				}
			}
		}
		for module := range t.Missing {
			if IsWithin(module, top) || IsWithin(top, module) {
				names = append(names, module)
			}
		}
	}
	return names, err
}

func listFiles(root string, ignored func(name string) bool) (listing, error) {
	all := listing{links: map[string]bool{}}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if dir, isSubmodule := strings.CutSuffix(name, "/.git"); isSubmodule {
			all.submodules = append(all.submodules, dir)
		}
		switch left := err == nil && (entry.Name() == ".git" || ignored(name)); {
		case left && entry.IsDir():
			return fs.SkipDir
		case err == nil && !left && !entry.IsDir():
			if all.names = append(all.names, name); entry.Type() == fs.ModeSymlink {
				all.links[name] = true
			}
		}
		return err
	})
	slices.Sort(all.names)
	return all, err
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
