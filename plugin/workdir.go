package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const workDirPrefix = "bowline-sidecar-"

// makeWorkDir makes this sidecar's directory under parent, and removes those of sidecars that were
// killed. A lock tells them from one that is running: with its files gone, a render could come out short.
func makeWorkDir(parent string) (dir string, remove func(), err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return "", nil, err
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workDirPrefix) {
			continue
		}
		if remove, err := lockDir(filepath.Join(parent, entry.Name())); err == nil {
			remove()
		}
	}
	if dir, err = os.MkdirTemp(parent, workDirPrefix); err == nil {
		remove, err = lockDir(dir)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a work directory: %w; mount an emptyDir at %s or set --work-dir", err, parent)
	}
	return dir, remove, nil
}

func lockDir(dir string) (remove func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() {
		_ = os.RemoveAll(dir)
		_ = file.Close()
	}, nil
}
