package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// WorkingTree returns what a commit of everything would have. That is the working tree itself, unless it has files
// that git ignores, leaves out or converts. Then it is a copy, in the new directory to.
func (c *Clone) WorkingTree(ctx context.Context, to string) (*Tree, error) {
	tree := newTree(c.Root, c.Head, c)
	parts, err := c.list(ctx, ".", tree.Missing)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.hasIgnored || p.differs() }) {
		tree.Root = to
		for _, p := range parts {
			for _, name := range p.unstaged {
				tree.Unstaged = append(tree.Unstaged, filepath.Join(p.below, name))
			}
			if err := p.copy(ctx, filepath.Join(to, p.below)); err != nil {
				return nil, fmt.Errorf("cannot copy the working tree without what git ignores: %w", err)
			}
		}
	}
	return tree.opened(), nil
}

// part is a working tree without the clones inside it.
type part struct {
	*Clone
	below      string
	hasIgnored bool
	// onDisk are taken as they are, and fromIndex as git has them.
	onDisk    []string
	fromIndex []entry
	// unstaged are left empty, and those of onDisk that are in withCRLF get LF.
	unstaged []string
	withCRLF map[string]bool
}

func (p part) differs() bool { return len(p.fromIndex)+len(p.unstaged)+len(p.withCRLF) > 0 }

// list returns the clone's part, and those of the clones inside it. It notes the submodules that are not checked out.
func (c *Clone) list(ctx context.Context, below string, missing map[string]string) ([]part, error) {
	var index []entry
	var ignored, added []string
	var staged, withCRLF map[string]bool
	var group errgroup.Group
	group.Go(func() (err error) { index, err = readIndex(ctx, c.git); return err })
	group.Go(func() (err error) { ignored, err = c.ignored(); return err })
	group.Go(func() (err error) { staged, err = c.filtered(ctx); return err })
	group.Go(func() (err error) { withCRLF, err = c.withCRLF(ctx); return err })
	group.Go(func() (err error) {
		added, err = c.git.records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	parts := []part{{Clone: c, below: below, hasIgnored: len(ignored) > 0, withCRLF: withCRLF}}
	for _, name := range added {
		// Git lists a clone inside this one as a directory.
		if dir, isClone := strings.CutSuffix(name, "/"); isClone {
			index = append(index, entry{mode: submoduleMode, name: dir})
		} else {
			index = append(index, entry{name: name})
		}
	}
	for _, e := range index {
		own, path := &parts[0], filepath.Join(c.Root, e.name)
		if isStaged, isFiltered := staged[e.name]; e.mode != submoduleMode && (isStaged || e.sparse && !exists(path)) {
			own.fromIndex = append(own.fromIndex, e)
			continue
		} else if isFiltered && exists(path) {
			own.unstaged = append(own.unstaged, e.name)
			continue
		} else if own.onDisk = append(own.onDisk, e.name); e.mode != submoduleMode {
			continue
		}
		inner, err := OpenClone(ctx, path)
		var more []part
		if inner != nil {
			more, err = inner.list(ctx, filepath.Join(below, e.name), missing)
		} else if e.object != "" && (e.sparse || exists(path)) {
			missing[filepath.Join(below, e.name)] = e.object
		}
		if parts = append(parts, more...); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func (p part) copy(ctx context.Context, to string) error {
	own, err := p.borrow(p.Head, to)
	if err != nil {
		return err
	}
	if len(p.fromIndex) > 0 {
		var entries strings.Builder
		for _, e := range p.fromIndex {
			entries.WriteString(e.mode + " " + e.object + "\t" + e.name + "\x00")
		}
		adder := own
		adder.stdin = entries.String()
		if _, err := adder.run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		if err := p.checkOut(ctx, own, p.Head); err != nil {
			return err
		}
	}
	empty := map[string][]byte{}
	for _, name := range p.unstaged {
		empty[name] = nil
	}
	return p.copyFiles(ctx, to, empty)
}

// copyFiles copies those on disk, and writes some others.
func (p part) copyFiles(ctx context.Context, to string, others map[string][]byte) error {
	// A Root writes through no link that leads out of the copy.
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for name, text := range others {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, text, 0o600)); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, name := range p.onDisk {
		group.Go(func() error { return errors.Join(ctx.Err(), p.copyFile(root, name)) })
	}
	return group.Wait()
}

func (p part) copyFile(to *os.Root, name string) error {
	path := filepath.Join(p.Root, name)
	// A tracked directory may have been deleted, or replaced by a file or a link.
	parent, _ := filepath.EvalSymlinks(filepath.Dir(path))
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || parent != filepath.Dir(path) {
		return nil
	} else if err != nil {
		return err
	}
	switch err := to.MkdirAll(filepath.Dir(name), 0o700); {
	case err != nil:
		return err
	case info.IsDir():
		return to.MkdirAll(name, 0o700)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	case !info.Mode().IsRegular():
		return nil
	case p.withCRLF[name]:
		text, err := os.ReadFile(path)
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		return errors.Join(err, to.WriteFile(name, text, info.Mode().Perm()|0o600))
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	file, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
