package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
)

// opened is a side with its files at hand.
type opened struct {
	Side
	walk *walk
}

// Split reads the fleet's file and finds the roots. It takes one side, or those before and after a change, and returns
// them once for each Argo CD. Every side goes through it before Render.
func (f *Fleet) Split(ctx context.Context, given ...Side) (all [][]Side, _ error) {
	if given[0].Dir != "" {
		return [][]Side{given}, nil
	}
	sides := make([]opened, len(given))
	var group errgroup.Group
	for i, side := range given {
		group.Go(func() (err error) {
			sides[i] = opened{side, &walk{Fleet: f, side: side}}
			sides[i].walk.top, err = sides[i].walk.sideTree(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	agreed, err := f.readConfigs(sides)
	if err != nil {
		return nil, err
	}
	entries := pairEntries(sides)
	if !given[0].Whole {
		entries = entriesFor(entries, given[0])
	}
	for _, pair := range entries {
		described, err := f.describe(ctx, sides, pair)
		if err != nil {
			return nil, err
		}
		some, err := f.findRoots(ctx, described, agreed)
		if all = append(all, some...); err != nil {
			return nil, err
		}
	}
	if len(all) == 1 {
		for i := range all[0] {
			all[0][i].ArgoCD.Name = ""
		}
	}
	selected := slices.DeleteFunc(all, func(sides []Side) bool {
		return len(f.Apps) > 0 && len(patternsFor(sides[0].ArgoCD.Name, f.Apps)) == 0
	})
	if len(selected) == 0 {
		return nil, fmt.Errorf("no Argo CD matches --app %s; generate --applications lists the Applications", f.Apps[0])
	}
	return selected, nil
}

// patternsFor keeps those of --app or --skip that apply to an Argo CD, and takes its name off them.
func patternsFor(argoCD string, patterns []string) (own []string) {
	for _, pattern := range patterns {
		if first, rest, has := strings.Cut(pattern, "/"); !has || argoCD == "" {
			own = append(own, pattern)
		} else if MatchesAny([]string{first}, argoCD) {
			own = append(own, rest)
		}
	}
	return own
}

// entriesFor chooses the entry of the fleet's file that holds for the paths of -f: the one that has such a root, or
// else the only one.
func entriesFor(entries [][]find.ArgoCD, side Side) [][]find.ArgoCD {
	isGiven := func(root find.Root) bool { return slices.Contains(side.Paths, filepath.Join(side.Root, root.Path)) }
	if len(entries) > 1 {
		entries = slices.DeleteFunc(entries, func(pair []find.ArgoCD) bool {
			return !slices.ContainsFunc(pair[len(pair)-1].Roots, isGiven)
		})
	}
	if len(entries) != 1 {
		return [][]find.ArgoCD{make([]find.ArgoCD, 2)}
	}
	for i := range entries[0] {
		entry := &entries[0][i]
		entry.Name, entry.Roots = "", slices.DeleteFunc(slices.Clone(entry.Roots), func(root find.Root) bool {
			return !isGiven(root)
		})
	}
	return entries
}

// findRoots gives the sides of one entry their Roots. If it has to guess them, there may be several Argo CDs.
func (f *Fleet) findRoots(ctx context.Context, sides []opened, agreed bool) ([][]Side, error) {
	last := sides[len(sides)-1]
	searchesAll := f.Recursive && slices.Equal(last.Paths, []string{last.Root}) &&
		find.TopOf(last.walk.top) != find.Built
	if last.Whole && len(last.Config.ArgoCD) == 0 || searchesAll {
		return f.guess(ctx, sides)
	}
	var dirs []string
	found := map[string][][]find.Candidate{}
	for i := range sides {
		side := &sides[i]
		paths, err := side.namedRoots(i == len(sides)-1)
		if side.Paths, side.Guessed = nil, side.Whole && !agreed; err != nil {
			return nil, err
		}
		for _, name := range paths {
			moved, err := side.walk.input(ctx, name, side.BeforeWorkingTree)
			if err != nil {
				return nil, err
			} else if info, err := os.Stat(moved); err != nil || !info.IsDir() {
				side.Paths = append(side.Paths, name)
				continue
			}
			if found[name] == nil {
				dirs, found[name] = append(dirs, name), make([][]find.Candidate, len(sides))
			}
			if found[name][i], err = side.walk.search().Directory(moved); err != nil {
				return nil, err
			}
		}
	}
	plain := make([]Side, len(sides))
	for i := range sides {
		plain[i] = sides[i].Side
	}
	for _, dir := range dirs {
		roots, err := f.chooseIn(ctx, sides, found[dir])
		if err != nil {
			return nil, err
		}
		for i := range plain {
			plain[i].Roots = append(slices.Clip(plain[i].Roots), roots[i]...)
		}
	}
	return [][]Side{plain}, nil
}

// namedRoots returns the paths of -f, or of the fleet's file. Charts with values files, and the roots of the facts, go
// straight into Roots. Only the last side has to have them all.
func (s *opened) namedRoots(isLast bool) (paths []string, _ error) {
	paths = slices.Clone(s.Paths)
	for _, root := range s.ArgoCD.Roots {
		full := filepath.Join(s.Root, root.Path)
		real, err := s.walk.top.Resolve(root.Path)
		switch missing := errors.Is(err, os.ErrNotExist); {
		case missing && s.Whole && isLast:
			return nil, fmt.Errorf("git has no %s; restore it, or take it out of roots\n  in %s", root.Path,
				find.ConfigFile)
		case missing:
		case err != nil:
			return nil, fmt.Errorf("%w\n  in %s", err, find.ConfigFile)
		case len(root.ValueFiles) > 0:
			if names, _ := checkout.EntryNames(real); !slices.Contains(names, "Chart.yaml") {
				return nil, fmt.Errorf("the root %s has valueFiles, but is no chart\n  in %s",
					root.Path, find.ConfigFile)
			}
			paths = slices.DeleteFunc(paths, func(name string) bool { return name == full })
			lacks := func(file string) bool { return absent(filepath.Join(real, file)) }
			if isLast || !slices.ContainsFunc(root.ValueFiles, lacks) {
				s.Roots = append(s.Roots, find.Candidate{Root: root, Tool: argocd.HelmTool, Named: true})
			}
		case s.Whole:
			paths = append(paths, full)
		}
	}
	if s.Whole && len(s.Facts.Roots) > 0 {
		live := find.Candidate{Root: find.Root{Path: find.RootsFile(s.ArgoCD.Facts)}, Objects: s.Facts.Roots}
		s.Roots = append(s.Roots, live)
	}
	return paths, nil
}
