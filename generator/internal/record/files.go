package record

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Files is a Store in the directory that it names, which processes may share.
type Files string

func (f Files) path(name string) string { return filepath.Join(string(f), name+".json") }

// Load gives the content's hash as its version.
func (f Files) Load(_ context.Context, name string) ([]byte, string, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	return data, versionOf(data), err
}

func versionOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Save replaces the file whole, so that neither a reader nor a crash finds half of one.
func (f Files) Save(ctx context.Context, name string, data []byte, version string) (err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(string(f), "lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	switch _, current, err := f.Load(ctx, name); {
	case err != nil:
		return err
	case current != version:
		return ErrConflict
	case data == nil:
		return os.Remove(f.path(name))
	}
	next, err := os.OpenFile(f.path(name)+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err = errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), f.path(name))
}
