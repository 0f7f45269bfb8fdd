package archive

import (
	"archive/tar"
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

	"github.com/bowline/bowline/internal/config"
)

// Shrink ends an error about a repository that is too large.
const Shrink = "raise it, or leave files out with the repo-server's --plugin-tar-exclude"

// Options bound an unpacking.
type Options struct {
	Limits config.Limits
	// KeepGit unpacks .git too, which is often most of an archive and of use only to the git program.
	KeepGit bool
}

// Unpack writes an archive into the empty directory root, keeping modes and the links that stay
// inside. After an error, the caller removes root.
func Unpack(ctx context.Context, r io.Reader, root string, options Options) error {
	u := unpacker{root: root, Options: options, links: links{}, dirs: map[string]bool{".": true}, buffer: make([]byte, 64<<10)}
	if err := walk(ctx, r, u.add); err != nil {
		return err
	}
	// Links are made last, so nothing is ever written through one.
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := u.links.resolve(name); errors.Is(err, errOutside) {
			return fmt.Errorf("the link %.200q %w; point it at a relative path inside", name, err)
		}
		if err := os.Symlink(u.links[name], filepath.Join(root, name)); err != nil {
			return cannotUnpack(name, err)
		}
	}
	return nil
}

type unpacker struct {
	Options
	root   string
	links  links
	dirs   map[string]bool
	buffer []byte
	files  int
	bytes  int64
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	name := header.Name
	if u.files++; u.files > u.Limits.MaxFiles() {
		return fmt.Errorf("the repository has more than the %d files of limits.files; %s", u.Limits.MaxFiles(), Shrink)
	}
	if header.Size > u.Limits.UnpackedBytes()-u.bytes {
		return fmt.Errorf("the repository holds more than the %s of limits.unpacked, counting up to %.200q; %s", config.Size(u.Limits.UnpackedBytes()), name, Shrink)
	}
	u.bytes += max(header.Size, 0)
	if inGitDir(name) && !u.KeepGit {
		return nil
	}
	mode := fs.FileMode(header.Mode).Perm()
	err := u.mkdir(path.Dir(name), 0o755)
	switch {
	case err != nil:
	case header.Typeflag == tar.TypeDir:
		err = u.mkdir(name, mode)
	case header.Typeflag == tar.TypeReg:
		err = u.write(name, mode, content)
	case header.Typeflag == tar.TypeSymlink:
		u.links[name] = header.Linkname
	default:
		err = errors.New("it is not a file, a directory or a symbolic link")
	}
	return cannotUnpack(name, err)
}

func (u *unpacker) mkdir(name string, mode fs.FileMode) error {
	if u.dirs[name] {
		return nil
	}
	u.dirs[name] = true
	// Without the owner's rights, the directory could be neither filled nor removed.
	return os.MkdirAll(filepath.Join(u.root, name), mode|0o700)
}

func (u *unpacker) write(name string, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(filepath.Join(u.root, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode|0o400)
	if err != nil {
		return err
	}
	// A file's own ReadFrom would allocate a buffer each time.
	if _, err := io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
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
