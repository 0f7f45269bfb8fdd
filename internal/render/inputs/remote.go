package inputs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/tarfile"
)

// Fetch asks the host for a remote file, or a git tree as a tar, once per render.
func (in *Inputs) Fetch(ctx context.Context, ref host.RemoteRef) ([]byte, error) {
	return Once(in.Shared, ref, func() ([]byte, error) {
		defer in.Host.Step("fetch", in.Inject.Redact(ref.URL))()
		remote, err := in.Host.Fetch(ctx, ref)
		return remote.Data, err
	})
}

// Clone writes a git tree into dir, which it makes.
func (in *Inputs) Clone(ctx context.Context, url, revision, dir string) error {
	archive, err := in.Fetch(ctx, host.RemoteRef{URL: url, Git: true, Revision: revision})
	if err != nil {
		return err
	}
	return in.Unpack(ctx, bytes.NewReader(archive), dir)
}

// What one remote archive may put in the scratch directory.
const maxUnpackedBytes, maxUnpackedFiles = 1 << 30, 500_000

// Unpack writes a tar as dir, which must be in the scratch directory. The directory appears whole or not at all. If
// it is there already it stays, since a render gets the same bytes each time that it fetches an address.
func (in *Inputs) Unpack(ctx context.Context, archive io.Reader, dir string) error {
	if !within(filepath.Dir(dir), in.Scratch) {
		return errors.New("a remote source's address leads out of the scratch directory")
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	options := tarfile.Options{MaxBytes: maxUnpackedBytes, MaxFiles: maxUnpackedFiles, KeepOutsideLinks: true}
	if err := tarfile.Extract(ctx, archive, partial, options); err != nil {
		return fmt.Errorf("%w\n  in a remote source, which may hold %d GiB in %d files",
			err, maxUnpackedBytes>>30, maxUnpackedFiles)
	}
	if err := os.Rename(partial, dir); !errors.Is(err, fs.ErrExist) {
		return err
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
