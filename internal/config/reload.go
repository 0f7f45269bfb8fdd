package config

import (
	"bytes"
	"log/slog"
	"slices"
	"sync"
)

// Reloader gives a long-running server the operator's file as it is now.
type Reloader struct {
	path string
	log  *slog.Logger

	mu      sync.Mutex
	seen    []file
	current *Operator
	problem error
}

// NewReloader loads the file as Load does. Only this first load can fail.
func NewReloader(path string, log *slog.Logger) (*Reloader, error) {
	files, err := readFiles(path)
	if err != nil {
		return nil, err
	}
	operator, err := parse(files)
	if err != nil {
		return nil, err
	}
	return &Reloader{path: path, log: log, seen: files, current: operator}, nil
}

// Current returns the last good configuration: the same pointer until the files change. It reads
// them on every call, which is cheap and, unlike a watch, cannot miss a ConfigMap's symlink swap.
func (r *Reloader) Current() *Operator {
	r.mu.Lock()
	defer r.mu.Unlock()
	files, err := readFiles(r.path)
	same := func(a, b file) bool { return a.path == b.path && bytes.Equal(a.data, b.data) }
	if err == nil && r.seen != nil && slices.EqualFunc(files, r.seen, same) || err == nil && len(files) == 0 && len(r.current.Files) == 0 {
		return r.current
	}
	r.seen = files
	var operator *Operator
	if err == nil {
		operator, err = parse(files)
	}
	switch {
	case err == nil:
		r.current = operator
		r.log.Info("reloaded the operator's file", "files", operator.Files)
	case r.problem == nil || r.problem.Error() != err.Error():
		r.log.Error("the operator's file is broken; keeping the last good one", "error", err)
	}
	r.problem = err
	return r.current
}

// Problem is why the files on disk are not in force, or nil if they are.
func (r *Reloader) Problem() error {
	r.Current()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problem
}
