// Package helmfile renders a helmfile as `helmfile template` does, without starting a program.
//
// Helmfile's own packages parse each state file, load its environment, run its templates, select its
// releases and work out Helm's flags. This package only walks the files and stands in for Helm.
// Helmfile's app package would do the walking too, but it runs the helm program, skips a file that
// lacks the environment without a word, and gives no say over vals or downloads.
package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/helmfile/helmfile/pkg/envvar"
	"github.com/helmfile/helmfile/pkg/filesystem"
	"github.com/helmfile/helmfile/pkg/remote"
	helmfileruntime "github.com/helmfile/helmfile/pkg/runtime"
	"github.com/helmfile/helmfile/pkg/state"
	"go.uber.org/zap"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Options are Helmfile's flags, and what Argo CD adds to them.
type Options struct {
	// File is a state file or a directory of them; empty means the usual places.
	File        string
	Environment string
	Selectors   []string
	// StateValues are files or maps, as for --state-values-file; StateSet is --state-values-set.
	StateValues []any
	StateSet    manifest.Map
	Chart       string

	// Namespace replaces every release's. Selectors see it only if SelectByNamespace is set.
	Namespace         string
	SelectByNamespace bool
	// Destination is for a release that names no namespace.
	Destination string
	// LeaveNamespaces does not write a release's namespace on objects that lack one.
	LeaveNamespaces bool

	Template                             state.TemplateOpts
	Values                               []string
	Args                                 string
	IncludeNeeds, IncludeTransitiveNeeds bool
	// RequireNeeds fails if a selector leaves out a release that a selected one needs.
	RequireNeeds bool

	Waves, AllowSkipped bool

	// Legacy reads state files as Helmfile 0.x did: all are templates, rendered in two passes.
	Legacy bool
	// Inline is a state file given as text, which replaces the repository's unless IncludeRepository is set.
	Inline            *string
	IncludeRepository bool
}

// run is one pass over the state files.
type run struct {
	ctx    context.Context
	in     *inputs.Inputs
	opts   Options
	logger *zap.SugaredLogger
	fs     *filesystem.FileSystem
	remote *remote.Remote
	vals   *evaluator

	// exposed is .Values.tf so far, and wanted the sources that templates turned out to use besides.
	exposed manifest.Map
	wanted  []string
	// visible is the .Values of the templates that are being read.
	visible manifest.Map
	// failure is the cause of an error that Helmfile only counts.
	failure atomic.Pointer[error]
	// secretSeen is set when a decrypted value enters the values being loaded.
	secretSeen atomic.Bool

	releases []*release
}

// release is one selected release: either a chart still to be rendered, or finished objects.
type release struct {
	chart   *helm.Release
	objects []manifest.Object
	// namespace is for objects that name none.
	namespace string
	// depth is the length of the longest chain of needs below the release.
	depth int
}

// Render renders the helmfile in the Application's directory. It changes this process's environment
// and Helmfile's globals, so calls must not overlap.
func Render(ctx context.Context, in *inputs.Inputs, opts Options) ([]manifest.Object, error) {
	opts.Environment = cmp.Or(opts.Environment, os.Getenv(envvar.Environment), state.DefaultEnv)
	for name, dir := range map[string]string{envvar.TempDir: "values", envvar.CacheHome: "remote"} {
		if err := os.Setenv(name, filepath.Join(in.Scratch, dir)); err != nil {
			return nil, err
		}
	}
	if opts.Legacy {
		defer func(was bool) { helmfileruntime.GoYamlV3 = was }(helmfileruntime.GoYamlV3)
		helmfileruntime.GoYamlV3 = os.Getenv(envvar.GoYamlV3) == "true"
	}
	releases, err := collect(ctx, in, opts)
	if err != nil {
		return nil, err
	}
	var charts []*helm.Release
	for _, r := range releases {
		if r.chart != nil {
			charts = append(charts, r.chart)
		}
	}
	rendered, err := helm.RenderAll(ctx, in, charts)
	if err != nil {
		return nil, err
	}
	for _, r := range releases {
		if r.chart != nil {
			r.objects, rendered = slices.Concat(r.objects, rendered[0]), rendered[1:]
		}
	}
	return finish(releases, opts)
}

// collect loads the state files. A source is read only if a template uses it, which is known only
// once that template's file is read: the pass then stops, and is made again with the source.
func collect(ctx context.Context, in *inputs.Inputs, opts Options) ([]*release, error) {
	defer in.Host.Step("helmfile", "")()
	exposed := manifest.Map{}
	for {
		r := &run{ctx: ctx, in: in, opts: opts, exposed: exposed, logger: newLogger(in)}
		r.fs = r.fileSystem()
		r.remote = r.newRemote()
		r.vals = newEvaluator(r)
		err := r.visitTop()
		if len(r.wanted) == 0 {
			return r.releases, r.explain(err)
		}
		for _, name := range r.wanted {
			if exposed[name], err = in.Inject.TemplateOutputs(name); err != nil {
				return nil, fmt.Errorf("%w\n  in .Values.tf.%s", err, name)
			}
		}
	}
}

var errStartAgain = errors.New("a template uses outputs that have not been read yet")

func finish(releases []*release, opts Options) ([]manifest.Object, error) {
	all := func() (objects []manifest.Object) {
		for _, r := range releases {
			objects = append(objects, r.objects...)
		}
		return objects
	}
	if !opts.LeaveNamespaces {
		clusterKinds := manifest.ClusterKindsOf(all())
		for _, r := range releases {
			if err := clusterKinds.Fill(r.objects, r.namespace); err != nil {
				return nil, err
			}
		}
	}
	if opts.Waves {
		if err := assignWaves(releases); err != nil {
			return nil, err
		}
	}
	return all(), nil
}
