package record

import (
	"context"
	"sync"
)

// Scratch is a Store in memory. It reads through to Base, if there is one, and never writes there.
type Scratch struct {
	Base Store

	mu      sync.Mutex
	written map[string][]byte
}

// Load gives the content's hash as its version.
func (s *Scratch) Load(ctx context.Context, name string) ([]byte, string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load(ctx, name)
}

func (s *Scratch) load(ctx context.Context, name string) (data []byte, version string, err error) {
	data, written := s.written[name]
	if !written && s.Base != nil {
		data, _, err = s.Base.Load(ctx, name)
	}
	if data == nil {
		return nil, "", err
	}
	return data, versionOf(data), err
}

// Save keeps the document in memory.
func (s *Scratch) Save(ctx context.Context, name string, data []byte, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch _, current, err := s.load(ctx, name); {
	case err != nil:
		return err
	case current != version:
		return ErrConflict
	}
	if s.written == nil {
		s.written = map[string][]byte{}
	}
	s.written[name] = data
	return nil
}
