package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/bowline/bowline/internal/support/store"
)

// FileStore keeps the records of a single watcher in one JSON file.
type FileStore struct {
	Path string

	// mu spares the watcher conflicts with itself.
	mu      sync.Mutex
	signals atomic.Int64
}

func (f *FileStore) file() store.File { return store.File{Lock: f.Path + ".lock"} }

func (f *FileStore) decode(data []byte) (map[string]json.RawMessage, error) {
	records := map[string]json.RawMessage{}
	if len(data) > 0 && json.Unmarshal(data, &records) != nil || records == nil {
		return nil, fmt.Errorf("%s does not hold the watcher's records; remove it, or name another file", f.Path)
	}
	return records, nil
}

// Load implements Store.
func (f *FileStore) Load(ctx context.Context) (map[string]json.RawMessage, error) {
	data, _, err := store.Read(ctx, f.file(), f.Path)
	if err != nil {
		return nil, err
	}
	return f.decode(data)
}

// Update implements Store.
func (f *FileStore) Update(ctx context.Context, id string, change func(json.RawMessage) json.RawMessage) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return store.Update(ctx, f.file(), f.Path, func(data []byte) ([]byte, error) {
		records, err := f.decode(data)
		if err != nil {
			return nil, err
		}
		if records[id] = change(records[id]); records[id] == nil {
			delete(records, id)
		}
		return json.Marshal(records)
	})
}

// Signal implements Store.
func (f *FileStore) Signal(context.Context) error {
	f.signals.Add(1)
	return nil
}

// LastSignal implements Store.
func (f *FileStore) LastSignal(context.Context) (string, error) {
	return strconv.FormatInt(f.signals.Load(), 10), nil
}
