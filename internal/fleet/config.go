package fleet

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/support/redact"
)

// readConfigs gives each side its copy of the fleet's file, with its outputs. A side that has none takes the other's,
// since the file only describes what was there all along. What could excuse a change comes from the side before.
// It reports whether that side names the roots.
func (f *Fleet) readConfigs(sides []opened) (agreed bool, err error) {
	first, last := &sides[0], &sides[len(sides)-1]
	after := last.InsteadOfFile
	if after == nil {
		if after, err = find.ReadConfig(last.walk.top); err != nil {
			return false, err
		}
	}
	before := after
	if len(sides) > 1 {
		// The change may be the one that mends it.
		if before, err = find.ReadConfig(first.walk.top); err != nil {
			f.Log.Warn(fmt.Sprintf("%v\n  before the change", err))
		}
	}
	if before == nil && after == nil {
		return false, nil
	} else if after == nil {
		after = before
	}
	last.Config, agreed = *after, before != nil && len(before.ArgoCD) > 0
	if before == nil {
		before = &find.Config{Sources: after.Sources, Outputs: after.Outputs}
	}
	first.Config = *before
	last.Config.FailOn, last.Config.Stateless = before.FailOn, before.Stateless
	if len(sides) > 1 && (after == before || len(after.ArgoCD) == 0) {
		last.Config.ArgoCD = nil
		for _, entry := range before.ArgoCD {
			last.Config.ArgoCD = append(last.Config.ArgoCD, stillThere(entry, last.walk.top))
		}
	}
	var decided []find.ArgoCD
	for _, pair := range pairEntries(sides)[:len(after.ArgoCD)] {
		decided = append(decided, pair[len(pair)-1])
	}
	if !slices.Equal(after.FailOn, before.FailOn) || !slices.Equal(after.Stateless, before.Stateless) ||
		!reflect.DeepEqual(excuses(after.ArgoCD), excuses(decided)) {
		f.Log.Info("In " + find.ConfigFile + ", skip, plugins, repos, failOn and stateless come from the side before " +
			"the change, so your edit of them counts once it is merged.")
	}
	for i := range sides {
		sides[i].read = []string{find.ConfigFile}
		if err := sides[i].readOutputs(last); err != nil {
			return false, fmt.Errorf("%w\n  in %s", err, find.ConfigFile)
		}
	}
	return agreed, nil
}

// excuses has only what the side before decides.
func excuses(entries []find.ArgoCD) (all []find.ArgoCD) {
	for _, entry := range entries {
		if len(entry.Skip)+len(entry.Plugins)+len(entry.Repos) > 0 {
			all = append(all, find.ArgoCD{Skip: entry.Skip, Plugins: entry.Plugins, Repos: entry.Repos})
		}
	}
	return all
}

// readOutputs adds the outputs of the fleet's file to those that the caller gave. A file that is new serves both sides.
func (s *opened) readOutputs(last *opened) error {
	files := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.Config.Outputs)) {
		name := s.Config.Outputs[key]
		s.read = append(s.read, filepath.Clean(name))
		if s.Given[key].Set != nil {
			continue
		}
		file, err := s.walk.top.Resolve(name)
		if err != nil && s != last {
			if file, err = last.walk.top.Resolve(name); err != nil {
				continue
			}
		} else if err != nil {
			return fmt.Errorf("outputs.%s: git has no file %s inside the checkout; commit one there", key, name)
		}
		files[key] = file
	}
	given, err := s.Given.WithCommitted(files)
	s.Given = given
	return err
}

// describe gives each side its entry for one Argo CD, and what that names. Facts and clusters that are new serve both.
func (f *Fleet) describe(ctx context.Context, given []opened, entries []find.ArgoCD) ([]opened, error) {
	sides := slices.Clone(given)
	last := &sides[len(sides)-1]
	for i := range slices.Backward(sides) {
		side, entry := &sides[i], entries[i]
		side.read = append(slices.Clip(side.read), entry.Clusters)
		var err error
		if entry.Facts != "" && side.InsteadOfFile == nil {
			side.Facts, err = find.ReadFacts(side.walk.top, entry.Facts)
			names, _ := side.walk.top.Below(entry.Facts) // ReadFacts has reported the error.
			side.read = append(side.read, names...)
		}
		// An Argo CD that the change adds has no roots before it, not even those of its facts.
		existed := len(entry.Roots) > 0 || entry.Facts != ""
		if side != last && existed && (err != nil || entry.Facts == "") {
			side.Facts, entry.Facts = last.Facts, last.ArgoCD.Facts
		} else if err != nil {
			return nil, err
		}
		if err = nil; entry.Clusters != "" {
			top := side.walk.top
			side.listed, err = find.Search{Tree: top}.Clusters(filepath.Join(top.Root, entry.Clusters))
		}
		if side != last && (err != nil || entry.Clusters == "") {
			side.listed, entry.Clusters = last.listed, last.ArgoCD.Clusters
		} else if err != nil {
			return nil, fmt.Errorf("cannot use the clusters in %s: %w", entry.Clusters, err)
		}
		if side.ArgoCD = entry; len(entry.Repos) > 0 {
			if side.Repos, err = f.withRepos(ctx, side.Side); err != nil {
				return nil, fmt.Errorf("%w\n  in %s", err, find.ConfigFile)
			}
		}
	}
	return sides, nil
}

// withRepos adds the repositories of the fleet's file to those of --repo. One that is not there is fetched.
func (f *Fleet) withRepos(ctx context.Context, side Side) (map[string]string, error) {
	repos := map[string]string{}
	own, err := f.clone(ctx, side.Root)
	for url, written := range side.ArgoCD.Repos {
		same := func(other string) bool { return checkout.SameRepository(other, url) }
		if !filepath.IsAbs(written) {
			written = filepath.Join(side.Root, written)
		}
		dir, missing := filepath.EvalSymlinks(written)
		if err != nil || missing != nil || slices.ContainsFunc(slices.Collect(maps.Keys(side.Repos)), same) {
			continue
		}
		name, _ := filepath.Rel(side.Root, dir)
		if !filepath.IsLocal(name) || reads.InGitDirectory(name) || own != nil && own.Ignores(name) {
			if clone, _ := f.clone(ctx, dir); !clone.HasRemote(url) {
				return nil, fmt.Errorf("repos: %s is not in this checkout, and is no clone of %s; clone that there, "+
					"or pass --repo URL=DIR", side.ArgoCD.Repos[url], redact.URLs(url))
			}
		}
		repos[url] = dir
	}
	maps.Copy(repos, side.Repos)
	return repos, err
}
