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
	"strings"

	"github.com/bowline/bowline/internal/support/suggest"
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
}

// Kind describes one type of backend block. A nested setting is written with a dot.
type Kind struct {
	Name string
	// Place holds the settings that tell one state on a server from another, each with its default.
	Place map[string]string
	// Server names the server, without credentials, or returns "" if the settings leave it open. It may be nil.
	Server func(Settings) string
	// Required, Optional and Secret are the settings that are read, beside those of Place.
	// The values of the Secret ones are removed from errors.
	Required, Optional, Secret []string
	// Ignored are accepted, so that a block can be copied whole, but mean nothing to a reader.
	Ignored []string
	Open    func(ctx context.Context, s Settings) (Backend, error)
}

var kinds = map[string]Kind{}

// Register makes kinds available. It is called only while the program starts, so that the packages
// that read sources need not import every cloud's SDK.
func Register(all ...Kind) {
	for _, kind := range all {
		kinds[kind.Name] = kind
	}
}

// Lookup finds a registered kind.
func Lookup(name string) (Kind, bool) {
	kind, ok := kinds[name]
	return kind, ok
}

// CheckNames refuses a setting that the kind does not have.
func (k Kind) CheckNames(s Settings) error {
	known := slices.Concat(slices.Collect(maps.Keys(k.Place)), k.Required, k.Optional, k.Secret, k.Ignored)
	var problems []error
	for _, name := range s.Names() {
		if !among(known, name) {
			problems = append(problems, fmt.Errorf("the %s backend has no setting %q%s", k.Name, name, suggest.Hint(name, known)))
		}
	}
	return errors.Join(problems...)
}

// IsSecret reports whether a setting's value must stay out of errors.
func (k Kind) IsSecret(name string) bool { return among(k.Secret, name) }

// among reports whether a setting is one of keys, or inside one.
func among(keys []string, name string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return name == key || strings.HasPrefix(name, key+".") })
}

// CheckRequired refuses settings that lack one the kind needs.
func (k Kind) CheckRequired(s Settings) error {
	var missing []string
	for _, name := range k.Required {
		if s.Text(name) == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the %s backend needs %s", k.Name, strings.Join(missing, " and "))
	}
	return nil
}
