// Package local reads the state files of Terraform's local backend.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the local backend. Its path may also be the result of `terraform output -json`.
var Kind = backend.Kind{
	Name: "local",
	Place: map[string]backend.PlaceSetting{
		"path": {Default: "terraform.tfstate"}, "workspace_dir": {Default: "terraform.tfstate.d"},
	},
	Open: func(_ context.Context, s backend.Settings) (backend.Backend, error) { return files{s}, nil },
}

// Path is where Terraform keeps a workspace's state, relative to the root module.
func Path(s backend.Settings, workspace string) string {
	if workspace == backend.DefaultWorkspace {
		return cmp.Or(s.Text("path"), "terraform.tfstate")
	}
	return filepath.Join(cmp.Or(s.Text("workspace_dir"), "terraform.tfstate.d"), workspace, "terraform.tfstate")
}

type files struct{ settings backend.Settings }

func (f files) Read(_ context.Context, req backend.Request) (*backend.State, error) {
	s := f.settings
	if s.Text("workspace_dir") == "" {
		// An operator's entry has no root module; the state's own directory stands for it.
		s = s.With("workspace_dir", filepath.Join(filepath.Dir(s.Text("path")), "terraform.tfstate.d"))
	}
	path := Path(s, req.Workspace)
	file, info, err := Open(os.OpenFile, path)
	if err != nil {
		return nil, err
	}
	state := &backend.State{Body: file, IsFile: true}
	// Dates can mislead, so they are trusted only where a read is costly, and not within a tick of the last write.
	if info.Size() > 1<<20 && time.Since(info.ModTime()) > 2*time.Second {
		// A mounted ConfigMap or Secret changes by a new link target.
		target, _ := filepath.EvalSymlinks(path)
		state.Version = fmt.Sprint(target, " ", info.Size(), " ", info.ModTime().UnixNano())
	}
	if state.Version != "" && state.Version == req.Known {
		_ = file.Close()
		return nil, backend.ErrUnchanged
	}
	return state, nil
}

// Open opens a regular file with os.OpenFile or the like, and tells a missing one from a forbidden one.
func Open(open func(string, int, fs.FileMode) (*os.File, error), path string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for ever.
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, outputs.Errorf(outputs.ErrNoState, "%s does not exist", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, nil, outputs.Errorf(outputs.ErrDenied, "%s may not be read", path)
	case err != nil:
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file; a root module goes under the key module", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
