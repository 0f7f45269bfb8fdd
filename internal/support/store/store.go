// Package store keeps the records of the generator and of the watcher: named documents that several replicas
// change under optimistic concurrency.
//
// Its own stores touch only the directory or the files that they are given.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bowline/bowline/internal/support/retry"
)

// ErrConflict means that a document changed after it was read.
var ErrConflict = errors.New("another replica changed the record at the same time")

// Store holds named documents.
type Store interface {
	// Load returns a document and its version. One that does not exist has neither.
	Load(ctx context.Context, name string) (data []byte, version string, err error)
	// Save replaces that version, or deletes it if data is nil. It fails with ErrConflict if there is a newer one.
	Save(ctx context.Context, name string, data []byte, version string) error
}

// afterConflict gives up after about six seconds.
var afterConflict = retry.Backoff{Steps: 50, Duration: 5 * time.Millisecond, Factor: 1.09, Jitter: 1}

// Read returns a document, which is nil only if it does not exist.
func Read(ctx context.Context, s Store, name string) (data []byte, version string, err error) {
	switch data, version, err = s.Load(ctx, name); {
	case err != nil:
		return nil, "", fmt.Errorf("cannot read the record %s: %w", name, err)
	case version == "":
		return nil, "", nil
	case data == nil:
		data = []byte{}
	}
	return data, version, nil
}

// Update replaces a document with what change makes of it, and starts again if another writer came first.
// Nil stands for no document. Update writes only if something changed.
func Update(ctx context.Context, s Store, name string, change func([]byte) ([]byte, error)) error {
	isConflict := func(err error) bool { return errors.Is(err, ErrConflict) }
	return retry.Do(ctx, afterConflict, isConflict, func() error {
		before, version, err := Read(ctx, s, name)
		if err != nil {
			return err
		}
		after, err := change(before)
		if err != nil || bytes.Equal(before, after) {
			return err
		}
		if err := s.Save(ctx, name, after, version); err != nil {
			return fmt.Errorf("cannot write the record %s: %w", name, err)
		}
		return nil
	})
}
