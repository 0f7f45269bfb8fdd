// Package record is what the generator remembers between calls, and shares between its replicas.
package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// format goes up when an older release could no longer write a document without harm.
const format = 1

const maxAttempts = 50

// ErrConflict means that a document changed after it was read.
var ErrConflict = errors.New("another replica changed the record at the same time")

// Store holds named documents under optimistic concurrency.
type Store interface {
	// Load returns a document and its version. One that does not exist has neither.
	Load(ctx context.Context, name string) (data []byte, version string, err error)
	// Save replaces that version, or deletes it if data is nil. It fails with ErrConflict if there is a newer one.
	Save(ctx context.Context, name string, data []byte, version string) error
}

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Load reads a document. One that does not exist is nil.
func Load[T ~map[K]V, K comparable, V any](ctx context.Context, store Store, name string) (T, error) {
	if scratch, ok := store.(*Scratch); ok {
		return loadDecoded[T](ctx, scratch, name)
	}
	value, _, _, err := load[T](ctx, store, name)
	return value, err
}

func load[T any](ctx context.Context, store Store, name string) (value T, data []byte, version string, err error) {
	if data, version, err = store.Load(ctx, name); err != nil {
		return value, nil, "", fmt.Errorf("cannot read the record %s: %w", name, err)
	}
	if version == "" {
		return value, nil, "", nil
	}
	var document envelope[T]
	err = json.Unmarshal(data, &document)
	switch {
	case document.Format > format:
		return value, nil, "", fmt.Errorf("the record %s has format %d, from a newer Bowline; upgrade this one", name,
			document.Format)
	case err != nil || document.Format != format:
		return value, nil, "", fmt.Errorf("the record %s is damaged; delete it, and it is rebuilt", name)
	}
	return document.Data, data, version, nil
}

// Update applies change to a document, again if another writer came first. It writes only if
// something changed, and deletes a document that became empty.
// change may add, replace and delete entries, but must not alter what an entry points to.
func Update[T ~map[K]V, K comparable, V any](
	ctx context.Context, store Store, name string, change func(*T) error,
) error {
	if scratch, ok := store.(*Scratch); ok {
		return updateDecoded(ctx, scratch, name, change)
	}
	for attempt := 1; ; attempt++ {
		value, before, version, err := load[T](ctx, store, name)
		if err != nil {
			return err
		}
		if err := change(&value); err != nil {
			return err
		}
		after, err := json.Marshal(envelope[T]{format, value})
		if err != nil {
			return err
		}
		if bytes.HasSuffix(after, []byte(`,"data":{}}`)) || bytes.HasSuffix(after, []byte(`,"data":null}`)) {
			after = nil
		}
		if bytes.Equal(before, after) {
			return nil
		}
		if err = store.Save(ctx, name, after, version); err == nil {
			return nil
		}
		if !errors.Is(err, ErrConflict) || attempt == maxAttempts {
			return fmt.Errorf("cannot write the record %s: %w", name, err)
		}
		select {
		case <-time.After(rand.N(time.Duration(attempt) * 5 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
