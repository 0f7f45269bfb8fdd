package fleet

import (
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// pathsYielded names the files that a walk has rendered as manifests, and the charts and kustomizations that it has
// built or that its Applications name. Below the path of one that is skipped, it takes every candidate.
func (w *walk) pathsYielded(met []*found, candidates map[string][]string) (paths []string) {
	for _, app := range slices.Concat(w.result.built, w.result.rendered) {
		for _, s := range app.Sources {
			// A source that stays at a revision of its own still decides what its files are.
			if len(s.trees) == 0 || s.trees[0] != w.top && (w.top.Clone == nil || s.trees[0].Clone != w.top.Clone) {
				continue
			}
			if !app.ByHand || find.ProgramTool(app.Ancestors[0].Name) == "" {
				paths = append(paths, path.Clean(s.Path))
			}
			if s.Err != nil && !app.ByHand {
				paths = append(paths, programsIn(w.top, s.Path)...)
			}
			for i := 0; s.Err == nil && len(s.answer.names) > 0 && i < len(s.answer.names[0]); i++ {
				// Helm loads every file of a chart, but renders only its templates.
				switch name := s.answer.names[0][i]; {
				case path.Base(name) == "Chart.yaml":
					paths = append(paths, path.Dir(name))
				case s.Tool == argocd.HelmTool:
				case slices.Contains(argocd.KustomizationNames, path.Base(name)):
					paths = append(paths, path.Dir(name))
				case s.Tool != argocd.DirectoryTool || path.Ext(name) != "":
					paths = append(paths, name)
				}
			}
		}
	}
	for _, one := range met {
		isSkipped := MatchesAny(w.Skip, one.Name)
		if one.Kind == ApplicationKind && !isSkipped && w.Recursive {
			continue
		}
		for _, source := range declaredSources(one.Object) {
			dir, url := manifest.String(source, "path"), manifest.String(source, "repoURL")
			if dir == "" || strings.Contains(dir, "{{") || w.checkoutOf(url) != w.side.Root {
				continue
			}
			if paths = append(paths, path.Clean(dir)); !isSkipped {
				continue
			}
			for name := range candidates {
				if checkout.IsWithin(name, path.Clean(dir)) {
					paths = append(paths, name)
				}
			}
		}
	}
	return paths
}

func programsIn(tree *checkout.Tree, dir string) (programs []string) {
	real, _ := tree.Resolve(dir) // A directory that is missing has none.
	names, _ := checkout.EntryNames(real)
	for _, name := range names {
		if find.ProgramTool(name) != "" {
			programs = append(programs, path.Join(dir, name))
		}
	}
	return programs
}
