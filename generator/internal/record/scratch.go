package record

import (
	"context"
	"errors"
	"maps"
	"sync"
)

// Scratch is a Store for dry runs. It reads through to Base, if there is one, and never writes there.
// Load and Update keep its documents decoded, since a matrix asks for the same ones once for each element.
type Scratch struct {
	Base Store

	// Only updates take the lock, so that a change may read other documents.
	updating  sync.Mutex
	documents sync.Map
}

// Load reads what Base holds.
func (s *Scratch) Load(ctx context.Context, name string) ([]byte, string, error) {
	if s.Base == nil {
		return nil, "", nil
	}
	return s.Base.Load(ctx, name)
}

// Save refuses, since only Update changes a Scratch.
func (s *Scratch) Save(context.Context, string, []byte, string) error { return errors.ErrUnsupported }

func loadDecoded[T ~map[K]V, K comparable, V any](ctx context.Context, s *Scratch, name string) (T, error) {
	if document, changed := s.documents.Load(name); changed {
		return maps.Clone(document.(T)), nil
	}
	if s.Base == nil {
		return nil, nil
	}
	return Load[T](ctx, s.Base, name)
}

func updateDecoded[T ~map[K]V, K comparable, V any](
	ctx context.Context, s *Scratch, name string, change func(*T) error,
) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	document, err := loadDecoded[T](ctx, s, name)
	if err == nil {
		err = change(&document)
	}
	if err == nil {
		s.documents.Store(name, document)
	}
	return err
}
