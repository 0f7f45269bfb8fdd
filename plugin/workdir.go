package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const workDirPrefix = "bowline-sidecar-"

// ownerMark is the file by which a sidecar's directory is known. It has the directory's name in its own, so that a
// copy that someone made of the directory does not count.
func ownerMark(dir string) string { return filepath.Join(dir, "."+filepath.Base(dir)) }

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
		other := filepath.Join(parent, entry.Name())
		if _, err := os.Lstat(ownerMark(other)); err != nil {
			continue
		}
		if remove, err := lockDir(other); err == nil {
			remove()
		}
	}
	if dir, err = os.MkdirTemp(parent, workDirPrefix); err == nil {
		remove, err = lockDir(dir)
	}
	// The mark comes after the lock, or a sidecar that starts now could take the directory for a dead one's.
	if err == nil {
		if err = os.WriteFile(ownerMark(dir), nil, 0o600); err != nil {
			remove()
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a work directory: %w; mount an emptyDir at %s or set --work-dir",
			err, parent)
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
