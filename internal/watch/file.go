package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
)

// FileStore keeps the records of a single watcher in one JSON file.
type FileStore struct {
	Path string

	mu      sync.Mutex
	signals atomic.Int64
}

// Load implements Store. Since the file is replaced whole, it needs no lock.
func (f *FileStore) Load(context.Context) (map[string]json.RawMessage, error) {
	records := map[string]json.RawMessage{}
	data, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return records, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &records) != nil || records == nil {
		return nil, fmt.Errorf("%s does not hold the watcher's records; remove it, or name another file", f.Path)
	}
	return records, nil
}

// Update implements Store.
func (f *FileStore) Update(ctx context.Context, id string, change func(json.RawMessage) json.RawMessage) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	records, err := f.Load(ctx)
	if err != nil {
		return err
	}
	if records[id] = change(records[id]); records[id] == nil {
		delete(records, id)
	}
	data, err := json.Marshal(records)
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.Path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(f.Path+".new", f.Path)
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
