package record

import (
	"context"
	"errors"
	"sync"

	"github.com/bowline/bowline/internal/support/store"
)

// Scratch is a Store for dry runs. It reads through to Base, if there is one, and never writes there.
// Load and Update keep its documents decoded, since a matrix asks for the same ones once for each element.
type Scratch struct {
	Base store.Store

	// Only updates take the lock, so that a change may read other documents.
	updating  sync.Mutex
	documents sync.Map
}

// Load finds nothing. The function Load asks it only when there is no Base.
func (s *Scratch) Load(context.Context, string) ([]byte, string, error) { return nil, "", nil }

// Save refuses, since only Update changes a Scratch.
func (s *Scratch) Save(context.Context, string, []byte, string) error { return errors.ErrUnsupported }

func updateScratch[T ~map[K]V, K comparable, V any](
	ctx context.Context, s *Scratch, name string, change func(T) error,
) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	document, err := Load[T](ctx, s, name)
	if err == nil {
		err = change(document)
	}
	if err == nil {
		s.documents.Store(name, document)
	}
	return err
}
