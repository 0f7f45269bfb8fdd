// Package inputs is what every renderer is handed: the files it may read, its host and its injector.
package inputs

import (
	"fmt"
	"sync"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/render/inject"
)

// Inputs serves one render.
type Inputs struct {
	*Tree
	Host   host.Host
	Inject *inject.Injector
	Grant  config.Grant

	// KubeVersion and APIVersions describe the destination cluster, where it is known.
	KubeVersion string
	APIVersions []string
	HelmMajor   int
	// FetchOnly asks for the charts to be downloaded, and nothing rendered.
	FetchOnly bool

	warned  sync.Map
	fetched sync.Map
}

// Warn tells the host of something once.
func (in *Inputs) Warn(format string, args ...any) {
	message := in.Inject.Redact(in.Shorten(fmt.Sprintf(format, args...)))
	if _, repeated := in.warned.LoadOrStore(message, true); !repeated {
		in.Host.Warn(message)
	}
}

// MayRun refuses what would run a program, unless the operator has granted that.
func (in *Inputs) MayRun(what string) error {
	if in.Grant.Commands {
		return nil
	}
	return fmt.Errorf("%s would run a command, which this Application may not do; the operator can allow it with commands: true under grants", what)
}
