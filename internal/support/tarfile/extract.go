package tarfile

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Errors for an archive that is past one of the limits in Options.
var (
	ErrTooManyFiles = errors.New("the archive has too many files")
	ErrTooLarge     = errors.New("the archive holds too much")
)

// Options bound an extraction.
type Options struct {
	// MaxFiles and MaxBytes count skipped entries too. A hard link counts as a copy.
	MaxFiles int
	MaxBytes int64
	// Skip, if set, picks entries to leave out.
	Skip func(name string) bool
	// KeepOutsideLinks is for a caller that checks where a symbolic link leads when it reads through one.
	KeepOutsideLinks bool
}

// Extract writes a tar into the empty directory root, keeping modes and links. Of two files with one name the later
// wins, as with the tar program. After an error, the caller removes root.
func Extract(ctx context.Context, r io.Reader, root string, options Options) error {
	e := extractor{Options: options, root: root, links: Links{}, dirs: map[string]bool{".": true}}
	e.buffer = make([]byte, 64<<10)
	if err := Walk(ctx, r, e.add); err != nil {
		return err
	}
	// Symbolic links are made last, so nothing is ever read or written through one.
	for _, name := range slices.Sorted(maps.Keys(e.links)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := e.links.Resolve(name); errors.Is(err, errOutside) && !e.KeepOutsideLinks {
			return fmt.Errorf("the link %.200q %w; point it at a relative path inside", name, err)
		}
		if err := os.Symlink(e.links[name], filepath.Join(root, name)); err != nil {
			return cannotUnpack(name, err)
		}
	}
	return nil
}

type extractor struct {
	Options
	root   string
	links  Links
	dirs   map[string]bool
	buffer []byte
	files  int
	bytes  int64
}

func (e *extractor) add(header *tar.Header, content io.Reader) error {
	name := header.Name
	if e.files++; e.files > e.MaxFiles {
		return ErrTooManyFiles
	}
	if err := e.count(header.Size); err != nil || e.Skip != nil && e.Skip(name) {
		return cannotUnpack(name, err)
	}
	mode := fs.FileMode(header.Mode).Perm()
	if err := e.mkdir(path.Dir(name), 0o755); err != nil {
		return cannotUnpack(name, err)
	}
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		err = e.mkdir(name, mode)
	case tar.TypeReg, tar.TypeGNUSparse:
		err = e.write(name, mode, content)
	case tar.TypeSymlink:
		e.links[name] = header.Linkname
	case tar.TypeLink:
		err = e.duplicate(name, path.Clean(header.Linkname))
	default:
		err = errors.New("it is not a file, a directory or a link")
	}
	return cannotUnpack(name, err)
}

func (e *extractor) count(size int64) error {
	if size > e.MaxBytes-e.bytes {
		return ErrTooLarge
	}
	e.bytes += max(size, 0)
	return nil
}

// duplicate copies a file in place of a hard link, which Landlock may refuse between directories.
func (e *extractor) duplicate(name, target string) error {
	if destination, isSymlink := e.links[target]; isSymlink {
		e.links[name] = destination
		return nil
	}
	unknown := fmt.Errorf("it is a hard link to %.200q, which is not an earlier file of the archive", target)
	if !filepath.IsLocal(target) {
		return unknown
	}
	original, err := os.Open(filepath.Join(e.root, target))
	if err != nil {
		return unknown
	}
	defer func() { _ = original.Close() }()
	info, err := original.Stat()
	if err != nil || info.IsDir() {
		return unknown
	}
	if err := e.count(info.Size()); err != nil {
		return err
	}
	return e.write(name, info.Mode(), original)
}

func (e *extractor) mkdir(name string, mode fs.FileMode) error {
	if e.dirs[name] {
		return nil
	}
	e.dirs[name] = true
	// Without the owner's rights, the directory could be neither filled nor removed.
	return os.MkdirAll(filepath.Join(e.root, name), mode|0o700)
}

func (e *extractor) write(name string, mode fs.FileMode, content io.Reader) error {
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	target := filepath.Join(e.root, name)
	file, err := os.OpenFile(target, create, mode|0o400)
	if errors.Is(err, fs.ErrExist) && !e.dirs[name] && os.Remove(target) == nil {
		file, err = os.OpenFile(target, create, mode|0o400)
	}
	if err != nil {
		return err
	}
	// A file's own ReadFrom would allocate a buffer each time.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, e.buffer)
	return cmp.Or(err, file.Close())
}

// cannotUnpack names an entry as the repository does, and not by its temporary path.
func cannotUnpack(name string, err error) error {
	if err == nil {
		return nil
	}
	switch located := err.(type) {
	case *fs.PathError:
		err = located.Err
	case *os.LinkError:
		err = located.Err
	}
	return fmt.Errorf("cannot unpack %.200q: %w", name, err)
}
