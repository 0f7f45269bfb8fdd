package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/support/once"
)

// Clone is a git repository with a working tree. Nothing here changes it. Its methods may be called concurrently.
type Clone struct {
	Root string
	// Head is the commit that is checked out, and Branch its branch. Either may be empty.
	Head, Branch string

	// Shallow is set if it lacks some history, and so may lack tags.
	Shallow bool

	// git has the caller's filters turned off.
	git      git
	filters  []string
	autoCRLF bool
	// objects are the directories of its objects, one on a line. modules holds the repositories of its submodules.
	objects, modules string
	// remotes has URLs by name, refs has commits by full name, and defaults the default branch of some remotes.
	remotes, refs, defaults map[string]string
	ignored                 func() ([]string, error)
	commits                 once.Map[string, string]
}

// OpenClone returns nil for a directory that is not the top of one, or if there is no git to ask.
func OpenClone(ctx context.Context, root string) (*Clone, error) {
	info, err := os.Stat(filepath.Join(root, ".git"))
	if err != nil || info.IsDir() && !exists(filepath.Join(root, ".git", "objects")) {
		return nil, nil
	}
	c := &Clone{
		Root: root, git: git{dir: root},
		remotes: map[string]string{}, refs: map[string]string{}, defaults: map[string]string{},
	}
	var settings []string
	var group errgroup.Group
	group.Go(func() error { return c.readRefs(ctx) })
	group.Go(func() (err error) {
		const wanted = `^(remote\..*\.url$|filter\.|core\.autocrlf$)`
		settings, err = c.git.records(ctx, "config", "-z", "--get-regexp", wanted)
		return err
	})
	group.Go(func() error {
		out, err := c.git.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects",
			"--git-path", "modules", "--is-shallow-repository", "--revs-only", "HEAD")
		lines := strings.Split(out+"\n\n\n", "\n")
		c.objects, c.modules, c.Shallow, c.Head = lines[0], lines[1], lines[2] == "true", lines[3]
		return err
	})
	if err := group.Wait(); errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "\n")
		if name, isRemote := strings.CutPrefix(key, "remote."); isRemote {
			c.remotes[strings.TrimSuffix(name, ".url")] = value
		} else if name, isFilter := strings.CutPrefix(key, "filter."); isFilter {
			c.filters = append(c.filters, strings.TrimSuffix(name, filepath.Ext(name)))
			c.git.settings = append(c.git.settings, key+"=")
		} else {
			c.autoCRLF = !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
		}
	}
	c.filters = slices.Compact(slices.Sorted(slices.Values(c.filters)))
	c.ignored = sync.OnceValues(func() ([]string, error) {
		return c.git.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	})
	return c, nil
}

func (c *Clone) readRefs(ctx context.Context) error {
	out, err := c.git.run(ctx, "for-each-ref", "--format=%(refname):%(objectname):%(*objectname):%(symref):%(HEAD)")
	for line := range strings.Lines(out) {
		// No name of a ref has a colon.
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		name := fields[0]
		if c.refs[name] = cmp.Or(fields[2], fields[1]); fields[4] == "*" {
			c.Branch = strings.TrimPrefix(name, "refs/heads/")
		}
		if remote, isDefault := strings.CutSuffix(name, "/HEAD"); isDefault && fields[3] != "" {
			c.defaults[strings.TrimPrefix(remote, "refs/remotes/")] = strings.TrimPrefix(fields[3], remote+"/")
		}
	}
	return err
}

// HasRemotes reports whether it has any. A nil Clone has none.
func (c *Clone) HasRemotes() bool { return c != nil && len(c.remotes) > 0 }

// HasRemote reports whether one of its remotes is the repository at a URL.
func (c *Clone) HasRemote(url string) bool {
	return c.anyRemote(func(remote string) bool { return SameRepository(remote, url) })
}

// HasNamesake reports whether one of its remotes ends in the same name as a URL, as that of a fork or a mirror does.
func (c *Clone) HasNamesake(url string) bool {
	name := path.Base(parseAddress(url).path)
	return c.anyRemote(func(remote string) bool { return path.Base(parseAddress(remote).path) == name })
}

func (c *Clone) anyRemote(matches func(url string) bool) bool {
	return c != nil && slices.ContainsFunc(slices.Collect(maps.Values(c.remotes)), matches)
}

// Commit returns the one that a revision names, in any of git's spellings. It is empty if there is none.
func (c *Clone) Commit(ctx context.Context, revision string) (string, error) {
	if revision == "HEAD" {
		return c.Head, nil
	}
	return c.commits.Do(revision, func() (string, error) {
		commit, err := c.git.run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
		if errors.Is(err, errNo) {
			return "", nil
		}
		return commit, err
	})
}

// FirstCommit returns the oldest that the clone has of the branch that is checked out. It is empty if there is none.
func (c *Clone) FirstCommit(ctx context.Context) (string, error) {
	if c.Head == "" {
		return "", nil
	}
	return c.git.run(ctx, "rev-list", "--first-parent", "--max-parents=0", "--max-count=1", c.Head)
}

// Tracks reports whether git tracks a file, or any below a directory.
func (c *Clone) Tracks(ctx context.Context, path string) (bool, error) {
	names, err := c.git.records(ctx, "ls-files", "-z", "--", ":(literal)"+path)
	return len(names) > 0, err
}

// Ignores reports whether a path from its top is in the working tree, and ignored.
func (c *Clone) Ignores(name string) bool {
	ignored, _ := c.ignored() // WorkingTree reports the error.
	return slices.ContainsFunc(ignored, func(entry string) bool { return IsWithin(name, entry) })
}

// IsWithin reports whether a path is another, or below it. Both are from the top of one tree.
func IsWithin(name, dir string) bool {
	dir = strings.TrimSuffix(dir, "/")
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Changed lists the files that differ between two revisions. An empty one is the working tree.
func (c *Clone) Changed(ctx context.Context, from, to string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	revisions := slices.DeleteFunc([]string{from, to}, func(revision string) bool { return revision == "" })
	diff := strings.Fields("diff -z --name-only --no-renames --no-ext-diff --no-textconv --ignore-submodules=dirty")
	changed, err := c.git.records(ctx, slices.Concat(diff, []string{"--end-of-options"}, revisions, []string{"--"})...)
	if err != nil || len(revisions) == 2 {
		return changed, err
	}
	added, err := c.git.records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return slices.Compact(slices.Sorted(slices.Values(append(changed, added...)))), err
}

// NoRevision is the error for a revision that the caller named, and that a directory lacks. The clone may be nil.
func NoRevision(c *Clone, root, revision string) error {
	if c == nil {
		return fmt.Errorf("%s is not in a git checkout, or git is not on PATH; revisions need both", root)
	}
	return fmt.Errorf("there is no revision %q in %s; check the name, or fetch it if the clone is shallow",
		revision, root)
}
