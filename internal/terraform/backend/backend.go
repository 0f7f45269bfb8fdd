// Package backend is what every place that holds state has in common. Each of the packages below it
// reads one such place, and none of them locks, writes or creates anything.
package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

// DefaultWorkspace is the workspace that Terraform uses until another is selected.
const DefaultWorkspace = "default"

// Backend reads the workspaces of one backend block. It is kept between reads, and used concurrently.
type Backend interface {
	// Read makes one attempt. Its error is ErrUnchanged, one of the reasons in package outputs, or a
	// fault in the settings.
	Read(ctx context.Context, req Request) (*State, error)
}

// Request says what to read.
type Request struct {
	// Workspace is never empty, and is safe as one element of a path.
	Workspace string
	// Known is the Version of the last read, if there was one.
	Known string
	// Sensitive is false when sensitive values would be thrown away, so need not be fetched.
	Sensitive bool
}

// ErrUnchanged says that the state still has the version in Request.Known.
var ErrUnchanged = errors.New("unchanged")

// ErrProcessing says that the server has a new state and will soon serve it, so it is worth a long wait.
var ErrProcessing = outputs.Errorf(outputs.ErrUnreachable, "it is still being processed")

// State is what a read found: one of Body, Outputs and Module.
type State struct {
	// Body is what is stored, not yet decoded. The caller closes it.
	Body io.ReadCloser
	// IsFile says that Body is a file that somebody saved, and not a server's answer. Only then is {}
	// taken for the result of `terraform output -json` on a state without outputs.
	IsFile  bool
	Outputs *outputs.Set
	// Module is a root module's backend block, which says where to look next.
	Module *Block
	// Version changes whenever the state does. It is empty if the server has no such thing.
	Version string
}

// Block is a backend or cloud block.
type Block struct {
	Type     string
	Settings Settings
	// Unresolved holds the settings that only Terraform could work out, each with where it is written.
	Unresolved map[string]string
}

// CheckResolved refuses a block in which a setting that is needed has no known value.
func (b Block) CheckResolved(isNeeded func(name string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(b.Unresolved)) {
		if isNeeded(name) {
			return fmt.Errorf("%s in %s is not a plain value; give it in backendConfig, as %[1]s=VALUE",
				name, b.Unresolved[name])
		}
	}
	return nil
}
