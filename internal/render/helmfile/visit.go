package helmfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/helmfile/helmfile/pkg/envvar"
	"github.com/helmfile/helmfile/pkg/state"

	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/settings"
)

// call is what a state file is loaded with: by the command line, or by the file that nests it.
type call struct {
	// from is the file that values are relative to; empty means the state file itself.
	from      string
	values    []any
	set       []any
	selectors []string

	inherited *state.InheritedConfig
	depth     int
	// secret is set if the values may hold something decrypted.
	secret bool
}

const maxNesting = 32

func (r *run) visitTop() error {
	top := call{values: r.opts.StateValues, selectors: r.opts.Selectors}
	if len(r.opts.StateSet) > 0 {
		top.set = []any{r.opts.StateSet}
	}
	if r.opts.Inline == nil {
		location, err := r.topLocation()
		if err != nil {
			return err
		}
		return r.visit(location, top)
	}
	dir := filepath.Join(r.in.Dir, inlineDir)
	for _, name := range settings.HelmfileNames {
		if !r.opts.IncludeRepository || !r.in.Has(r.in.Dir, name) {
			continue
		}
		location := filepath.Join(dir, name)
		if r.in.IsDir(r.path(location)) {
			location = r.path(location)
		}
		if err := r.visit(location, top); err != nil {
			return err
		}
	}
	r.workDir = r.in.Dir
	return r.visitFile(filepath.Join(dir, "inline-helmfile.yaml"), []byte(*r.opts.Inline), top)
}

func (r *run) topLocation() (string, error) {
	if file := r.opts.File; strings.Contains(file, "://") {
		return file, nil
	} else if file != "" {
		return inputs.Join(r.in.Dir, file), nil
	}
	present := slices.DeleteFunc(slices.Clone(settings.HelmfileNames), func(name string) bool {
		return !r.in.Has(r.in.Dir, name)
	})
	switch len(present) {
	case 0:
		return "", errors.New("there is no helmfile.yaml, helmfile.yaml.gotmpl or helmfile.d; " +
			"add one, or name another file in helmfile.file")
	case 1:
		return filepath.Join(r.in.Dir, present[0]), nil
	}
	return "", fmt.Errorf("both %s and %s exist; remove one, or choose it with helmfile.file", present[0], present[1])
}

// visit takes a state file, or each one of a directory in name order.
func (r *run) visit(location string, c call) error {
	if c.depth > maxNesting {
		return fmt.Errorf("helmfiles nest more than %d deep; one of them includes itself", maxNesting)
	}
	location, err := r.remote.Locate(location, "states")
	if err != nil {
		return err
	}
	files := []string{location}
	if r.in.IsDir(r.path(location)) {
		if files, err = r.stateFilesIn(location); err != nil {
			return err
		}
	}
	// Helmfile changes to the directory of a single file, and stays where it is for several.
	if len(files) == 1 {
		defer func(previous string) { r.workDir = previous }(r.workDir)
		r.workDir = r.path(filepath.Dir(files[0]))
	}
	for _, file := range files {
		content, err := r.readFile(file)
		if err != nil {
			return fmt.Errorf("cannot read a state file: %w", err)
		}
		if err := r.visitFile(file, content, c); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) stateFilesIn(dir string) ([]string, error) {
	entries, err := r.in.ReadDir(r.path(dir))
	var files []string
	for _, entry := range entries {
		if isState, _ := filepath.Match("*.y*ml", strings.TrimSuffix(entry.Name(), ".gotmpl")); isState {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files, err
}

func (r *run) visitFile(file string, content []byte, c call) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	name := r.in.Rel(r.path(file))
	r.secretSeen.Store(c.secret)
	r.unresolved = nil
	st, err := r.load(file, content, c)
	if undefined, ok := errors.AsType[undefinedEnvironment](err); ok && r.opts.AllowSkipped {
		r.in.Warn("%s is skipped: %v", name, undefined)
		return nil
	} else if ok {
		return fmt.Errorf("%w\n  in %s\nHelmfile would skip the file, and Argo CD would prune its releases. Declare "+
			"the environment there, or set helmfile.allowSkipped: true", err, name)
	}
	if err != nil {
		return fmt.Errorf("%w\n  in %s", err, name)
	}
	secret := r.secretSeen.Load()
	st.Selectors, r.repositories = c.selectors, slices.Concat(st.Repositories, r.repositories)
	for _, nested := range st.Helmfiles {
		if err := r.visitNested(st, nested, call{from: file, depth: c.depth + 1, secret: secret}); err != nil {
			return err
		}
	}
	r.secretSeen.Store(secret)
	if err := r.addReleases(st, filepath.Dir(file)); err != nil {
		return fmt.Errorf("%w\n  in %s", err, name)
	}
	return nil
}

func (r *run) visitNested(parent *state.HelmState, nested state.SubHelmfileSpec, c call) (err error) {
	if len(r.opts.Selectors) > 0 && len(nested.Selectors) > 0 && !nested.SelectorsInherited {
		// Helmfile takes selectors that it cannot compare to be compatible.
		if compatible, _ := state.SelectorsAreCompatible(r.opts.Selectors, nested.Selectors); !compatible {
			return nil
		}
	}
	experimental := os.Getenv(envvar.Experimental)
	explicitOnly := experimental == "true" || strings.Contains(experimental, "explicit-selector-inheritance")
	c.values, c.selectors = nested.Environment.OverrideValues, nested.Selectors
	if nested.SelectorsInherited || nested.Selectors == nil && !explicitOnly {
		c.selectors = parent.Selectors
	}
	if len(nested.Inherits) > 0 {
		if c.inherited, err = parent.BuildInheritedConfig(nested.Inherits); err != nil {
			return err
		}
	}
	return r.visit(nested.Path, c)
}
