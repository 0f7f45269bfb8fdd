// Package record is what the generator remembers between calls, and shares between its replicas.
// It touches nothing but the Store that it is given, and holds no sensitive output.
package record

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/bowline/bowline/internal/support/store"
)

// format goes up when an older release could no longer write a document without harm.
const format = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Load reads a document. One that does not exist is empty.
func Load[T ~map[K]V, K comparable, V any](ctx context.Context, s store.Store, name string) (T, error) {
	if scratch, ok := s.(*Scratch); ok {
		if document, changed := scratch.documents.Load(name); changed {
			return maps.Clone(document.(T)), nil
		}
		if scratch.Base != nil {
			return Load[T](ctx, scratch.Base, name)
		}
	}
	data, _, err := store.Read(ctx, s, name)
	if err != nil {
		return nil, err
	}
	return decode[T](name, data)
}

func decode[T ~map[K]V, K comparable, V any](name string, data []byte) (T, error) {
	if data == nil {
		return T{}, nil
	}
	var document envelope[T]
	switch err := json.Unmarshal(data, &document); {
	case document.Format > format:
		return nil, fmt.Errorf("the record %s has format %d, from a newer Bowline; upgrade this one",
			name, document.Format)
	case err != nil || document.Format != format:
		return nil, fmt.Errorf("the record %s is damaged; delete it, and it is rebuilt", name)
	case document.Data == nil:
		return T{}, nil
	}
	return document.Data, nil
}

// Update applies change to a document, again if another writer came first. It writes only if
// something changed, and deletes a document that became empty.
// change may add, replace and delete entries, but must not alter what an entry points to.
func Update[T ~map[K]V, K comparable, V any](
	ctx context.Context, s store.Store, name string, change func(T) error,
) error {
	if scratch, ok := s.(*Scratch); ok {
		return updateScratch(ctx, scratch, name, change)
	}
	return store.Update(ctx, s, name, func(data []byte) ([]byte, error) {
		document, err := decode[T](name, data)
		if err == nil {
			err = change(document)
		}
		if err != nil || len(document) == 0 {
			return nil, err
		}
		return json.Marshal(envelope[T]{format, document})
	})
}
