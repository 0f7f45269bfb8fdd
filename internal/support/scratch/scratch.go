// Package scratch makes the directories that hold a task's temporary files.
//
// It writes under TMPDIR and nowhere else.
package scratch

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir makes a private directory whose name starts with prefix. The caller removes it.
//
// The path is absolute and free of symbolic links, so it can be compared with other paths and handed to a program
// that runs in another directory.
func Dir(prefix string) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	var dir string
	if err == nil {
		dir, err = os.MkdirTemp(parent, prefix)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a scratch directory: %w; point TMPDIR at a writable one", err)
	}
	return dir, nil
}
