// Package record is what the generator remembers between calls, and shares between its replicas.
// It touches nothing but the Store that it is given, and holds no sensitive output.
package record

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/bowline/bowline/internal/support/store"
)

// format goes up when an older release could no longer write a document without harm.
const format = 1

// Store holds the documents.
type Store = store.Store

// ErrConflict is what a Store answers to a write of a version that is no longer the newest.
var ErrConflict = store.ErrConflict

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Load reads a document. One that does not exist is nil.
func Load[T ~map[K]V, K comparable, V any](ctx context.Context, s Store, name string) (T, error) {
	if scratch, ok := s.(*Scratch); ok {
		return loadDecoded[T](ctx, scratch, name)
	}
	data, _, err := store.Read(ctx, s, name)
	if err != nil {
		return nil, err
	}
	return decode[T](name, data)
}

func decode[T any](name string, data []byte) (none T, err error) {
	if data == nil {
		return none, nil
	}
	var document envelope[T]
	err = json.Unmarshal(data, &document)
	switch {
	case document.Format > format:
		return none, fmt.Errorf("the record %s has format %d, from a newer Bowline; upgrade this one",
			name, document.Format)
	case err != nil || document.Format != format:
		return none, fmt.Errorf("the record %s is damaged; delete it, and it is rebuilt", name)
	}
	return document.Data, nil
}

// Update applies change to a document, again if another writer came first. It writes only if
// something changed, and deletes a document that became empty.
// change may add, replace and delete entries, but must not alter what an entry points to.
func Update[T ~map[K]V, K comparable, V any](ctx context.Context, s Store, name string, change func(*T) error) error {
	if scratch, ok := s.(*Scratch); ok {
		return updateDecoded(ctx, scratch, name, change)
	}
	return store.Update(ctx, s, name, func(data []byte) ([]byte, error) {
		value, err := decode[T](name, data)
		if err == nil {
			err = change(&value)
		}
		if err != nil || len(value) == 0 {
			return nil, err
		}
		return json.Marshal(envelope[T]{format, value})
	})
}
