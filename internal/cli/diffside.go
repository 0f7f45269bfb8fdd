package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/diff"
	"github.com/bowline/bowline/internal/manifest"
)

// side is one half of a diff. An empty revision is the working tree.
type side struct {
	name, revision string
	flags          renderFlags
}

func (s side) explain(err error) error {
	return fmt.Errorf("%w\n  %s the change, in %s", err, s.name, cmp.Or(s.revision, "the working tree"))
}

// prepare checks the revision out into the new directory export. It returns nil if the directory,
// or the file of the Application, is not there on this side. Inputs are SOURCE=FILE arguments.
func (s side) prepare(ctx context.Context, g *globals, dir string, inputs []string, export string) (diff.Render, error) {
	dir = resolved(dir)
	root, export := checkout.Root(dir), resolved(export)
	moved := func(path string) string {
		relative, err := filepath.Rel(root, resolved(path))
		if s.revision == "" || err != nil || !filepath.IsLocal(relative) {
			return resolved(path)
		}
		return filepath.Join(export, relative)
	}
	if s.revision != "" {
		if err := checkout.Export(ctx, root, s.revision, export); err != nil {
			return nil, err
		}
	}
	flags := s.flags
	// Secrets are masked once it is known which of their values change.
	flags.showSensitive, flags.repos = true, nil
	for _, pair := range s.flags.repos {
		if url, path, ok := strings.Cut(pair, "="); ok && resolved(path) == root {
			pair = url + "=" + moved(path)
		}
		flags.repos = append(flags.repos, pair)
	}
	if file := flags.file; file != "" && (!absent(moved(file)) || checkout.Tracks(ctx, root, resolved(file))) {
		flags.file = moved(file)
		if absent(flags.file) {
			return nil, nil
		}
	}
	if flags.file != "" {
		dir = root
	}
	if absent(moved(dir)) {
		return nil, nil
	}
	jobs, err := flags.jobs(ctx, g.commandLog(), []string{moved(dir)})
	if err != nil {
		return nil, err
	}
	for i := range jobs {
		for _, pair := range inputs {
			_, file, _ := strings.Cut(pair, "=")
			jobs[i].Flags.NotManifests = append(jobs[i].Flags.NotManifests, moved(file))
		}
	}
	return func(ctx context.Context, fresh bool) ([]manifest.Object, error) {
		for i := range jobs {
			jobs[i].Fresh = fresh
		}
		objects, err := g.render(ctx, jobs)
		if err != nil {
			return nil, s.explain(err)
		}
		return objects, nil
	}, nil
}

// resolved is realPath for a path whose end may not exist.
func resolved(path string) string {
	real, err := realPath(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return real
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
