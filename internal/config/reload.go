package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"sync"
)

// Reloader gives a long-running server the operator's file as it is now.
type Reloader struct {
	path string
	log  *slog.Logger

	mu sync.Mutex
	// current is nil until a good file is read, and inForce is what it was read from.
	current *Operator
	inForce []file
	problem error
}

// NewReloader loads the file as Load does. Only this first load can fail.
func NewReloader(path string, log *slog.Logger) (*Reloader, error) {
	r := NewLazyReloader(path, log)
	if _, err := r.load(); err != nil {
		return nil, err
	}
	return r, nil
}

// NewLazyReloader is for a server that must start even with a broken file. That server asks Loaded before it acts.
func NewLazyReloader(path string, log *slog.Logger) *Reloader { return &Reloader{path: path, log: log} }

// Current returns the last good configuration, or an empty one if there has been none. A good one is the same
// pointer until the files change.
func (r *Reloader) Current() *Operator {
	if operator, _ := r.refresh(); operator != nil {
		return operator
	}
	return &Operator{}
}

// Problem is why the files on disk are not in force, or nil if they are.
func (r *Reloader) Problem() error {
	_, problem := r.refresh()
	return problem
}

// Loaded is an error until a good file has been read, and nil ever after.
func (r *Reloader) Loaded() error {
	if operator, problem := r.refresh(); operator == nil {
		return fmt.Errorf("the operator's file is broken, and nothing is rendered until it is mended: %w", problem)
	}
	return nil
}

// refresh reads the files on every call, which is cheap and, unlike a watch, cannot miss a ConfigMap's symlink swap.
func (r *Reloader) refresh() (*Operator, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, err := r.load()
	switch {
	case err == nil && (changed || r.problem != nil):
		r.log.Info("reloaded the operator's file", "files", r.current.Files)
	case err == nil || r.problem != nil && r.problem.Error() == err.Error():
	case r.current == nil:
		r.log.Error("the operator's file is broken; every render fails until it is mended", "error", err)
	default:
		r.log.Error("the operator's file is broken; keeping the last good one", "error", err)
	}
	r.problem = err
	return r.current, err
}

// load puts the files in force if they are good, and reports whether they replaced others.
func (r *Reloader) load() (changed bool, err error) {
	files, err := readFiles(r.path)
	same := func(a, b file) bool { return a.path == b.path && bytes.Equal(a.data, b.data) }
	if err != nil || r.current != nil && slices.EqualFunc(files, r.inForce, same) {
		return false, err
	}
	operator, err := parse(files)
	if err != nil {
		return false, err
	}
	changed = r.current != nil
	r.current, r.inForce = operator, files
	return changed, nil
}
