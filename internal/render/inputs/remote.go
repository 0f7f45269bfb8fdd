package inputs

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/bowline/bowline/internal/host"
)

// Fetch asks the host for a remote file, or a git tree as a tar, once per render.
func (in *Inputs) Fetch(ctx context.Context, ref host.RemoteRef) ([]byte, error) {
	once, _ := in.fetched.LoadOrStore(ref, sync.OnceValues(func() ([]byte, error) {
		defer in.Host.Step("fetch", in.Inject.Redact(ref.URL))()
		remote, err := in.Host.Fetch(ctx, ref)
		return remote.Data, err
	}))
	return once.(func() ([]byte, error))()
}

// Clone writes a git tree into dir, which it makes.
func (in *Inputs) Clone(ctx context.Context, url, revision, dir string) error {
	archive, err := in.Fetch(ctx, host.RemoteRef{URL: url, Git: true, Revision: revision})
	if err != nil {
		return err
	}
	return in.Unpack(bytes.NewReader(archive), dir)
}

// maxUnpacked bounds what one remote archive may put in the scratch directory.
const maxUnpacked = 1 << 30

// Unpack writes a tar into dir, which must be in the scratch directory.
func (in *Inputs) Unpack(archive io.Reader, dir string) error {
	if !within(dir, in.Scratch) {
		return errors.New("a remote source's address leads out of the scratch directory")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for entries := tar.NewReader(io.LimitReader(archive, maxUnpacked)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = unpackEntry(root, header, entries)
		}
		if err != nil {
			return fmt.Errorf("cannot unpack a remote source, which may be at most %d GiB: %w", maxUnpacked>>30, err)
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		// Where it leads is checked when it is read.
		if err := root.Symlink(header.Linkname, name); !errors.Is(err, fs.ErrExist) {
			return err
		}
	case tar.TypeReg:
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600|header.FileInfo().Mode().Perm()&0o100)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, content)
		return errors.Join(err, f.Close())
	}
	return nil
}

// Keep writes data to a file of that name in a new directory of the scratch, and returns its path.
func (in *Inputs) Keep(name string, data []byte) (string, error) {
	dir, err := os.MkdirTemp(in.Scratch, "")
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, filepath.Base(name))
	return file, os.WriteFile(file, data, 0o600)
}
