package fleet

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/fleet/checkout"
)

// readRepository notes the side's files that a git generator reads.
type readRepository struct {
	*checkout.Tree
	result *Result
	set    Subject
}

func (r readRepository) Files() ([]string, error) {
	files, err := r.Tree.Files()
	all := slices.Clone(files)
	for _, dir := range r.Submodules() {
		all = append(all, dir+"/.git")
	}
	slices.Sort(all)
	return all, err
}

func (r readRepository) Read(name string) ([]byte, error) {
	r.result.read = append(r.result.read, r.result.top.Relative([]string{filepath.Join(r.Root, name)})...)
	r.result.generatorFiles[r.set] = append(r.result.generatorFiles[r.set], File{name, r.Tree})
	return r.Tree.Read(name)
}

// ChangedFiles lists those that differ between two sides of one checkout.
func (f *Fleet) ChangedFiles(ctx context.Context, before, after Side) ([]string, error) {
	clone, err := f.clone(ctx, before.Root)
	if clone == nil {
		return nil, err
	}
	return clone.Changed(ctx, before.Revision, after.Revision)
}

// Unread keeps, of some files of the checkout, the manifests and values that nothing read on either side. What could
// not be seen is named by itself, so the files that would reach it are left out.
func Unread(files []string, results ...*Result) []string {
	return notRead(slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !isManifest(name) }), results)
}

func notRead(files []string, results []*Result) []string {
	unread := map[string]bool{}
	for _, name := range files {
		unread[name] = true
	}
	for _, r := range results {
		read := map[string]bool{}
		for _, app := range r.Applications {
			for _, name := range readBy(r.top, app) {
				read[name] = true
			}
		}
		for _, failure := range slices.Concat(r.Failures, r.Unseen) {
			for name := range failure.Inputs {
				read[name] = true
			}
		}
		for _, name := range r.read {
			read[name] = true
		}
		maps.DeleteFunc(unread, func(name string, _ bool) bool { return read[name] })
		// What is left may have been read through a link.
		for name := range read {
			if len(unread) == 0 {
				return nil
			} else if real, err := r.top.Resolve(name); err == nil {
				delete(unread, r.top.Relative([]string{real})[0])
			}
		}
	}
	return slices.Sorted(maps.Keys(unread))
}

// isManifest reports whether a file's name is that of a manifest, of values, or of a template for either.
func isManifest(name string) bool {
	extensions := []string{".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".gotmpl", ".tpl"}
	return !isHidden(name) && slices.Contains(extensions, path.Ext(name))
}
