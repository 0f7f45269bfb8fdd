package setup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/find"
)

// factsDirectory holds a directory of facts for each Argo CD, unless the fleet's file names another.
const factsDirectory = ".bowline"

// read connects to every context. One without an Argo CD is that of a cluster which another deploys to.
func (s *Setup) read(ctx context.Context) (argoCDs []*liveArgoCD, contexts []*liveCluster, _ error) {
	var others []*liveCluster
	for _, name := range s.Contexts {
		cluster, err := connect(name)
		if err != nil {
			return nil, nil, err
		}
		contexts = append(contexts, cluster)
		settings, err := cluster.findArgoCD(ctx, s.Namespace)
		if err != nil {
			return nil, nil, err
		} else if settings == nil {
			others = append(others, cluster)
			continue
		}
		live, err := cluster.readArgoCD(ctx, settings)
		if err != nil {
			return nil, nil, err
		} else if !slices.ContainsFunc(argoCDs, func(a *liveArgoCD) bool { return a.facts.ID == live.facts.ID }) {
			argoCDs = append(argoCDs, live)
		}
	}
	for _, other := range others {
		if !slices.ContainsFunc(argoCDs, func(a *liveArgoCD) bool {
			isOther := func(c find.Cluster) bool { return a.reach(c, contexts) == other }
			return slices.ContainsFunc(a.facts.Clusters, isOther)
		}) {
			return nil, nil, fmt.Errorf("the context %s has no ConfigMap %s, and is no cluster of an Argo CD that "+
				"another --context names; name Argo CD's own too, or check --argocd-namespace",
				other.context, find.SettingsName)
		}
	}
	return argoCDs, contexts, nil
}

func (s *Setup) fromLive(ctx context.Context) (edits []Edit, _ error) {
	argoCDs, contexts, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	var entries, added []find.ArgoCD
	if s.config != nil {
		entries = s.config.ArgoCD
	}
	old := make([]find.Facts, len(entries))
	for i, entry := range entries {
		if entry.Facts == "" {
			continue
		}
		// Those that cannot be read are written again, unless a person may have filled them in.
		if old[i], err = find.ReadFacts(s.tree, entry.Facts); errors.Is(err, find.ErrFilledIn) {
			return nil, err
		}
	}
	search := sync.OnceValues(func() ([]*proposal, error) { return s.renderWith(ctx, &find.Config{}) })
	newFacts, taken := map[int]string{}, map[int]bool{}
	for _, live := range argoCDs {
		entry, was := find.ArgoCD{Name: find.Slug(live.context)}, find.Facts{}
		i := slices.IndexFunc(old, func(facts find.Facts) bool { return facts.ID == live.facts.ID })
		if i < 0 {
			found, err := search()
			if err != nil && !errors.Is(err, fleet.ErrNoRoots) {
				return nil, err
			}
			entry.Roots = s.byDirectory(rootsInGit(found, live.tops()))
			i = entryOf(entry, entries, old, taken, len(argoCDs) == 1)
		}
		dir := newDirectory(entry.Name, slices.Concat(entries, added))
		if i < 0 {
			entry.Name, entry.Facts = path.Base(dir), dir
			added = append(added, entry)
		} else if entry, was, taken[i] = entries[i], old[i], true; entry.Facts == "" {
			entry.Facts, newFacts[i] = dir, dir
		}
		facts, err := s.factsOf(ctx, live, entry, was, contexts)
		if err != nil {
			return nil, err
		}
		more, err := s.factsEdits(entry.Facts, facts)
		if edits = append(edits, more...); err != nil {
			return nil, err
		}
	}
	if len(newFacts)+len(added) > 0 {
		edits = append(edits, s.extended(newFacts, added))
	}
	return edits, nil
}

// entryOf returns the index of the entry that is meant for an Argo CD whose facts no entry has, or -1. Only its name
// lets it take the place of another's facts, as after Argo CD was installed anew.
func entryOf(live find.ArgoCD, entries []find.ArgoCD, old []find.Facts, taken map[int]bool, isOnlyOne bool) int {
	for _, fits := range []func(int) bool{
		func(i int) bool { return entries[i].Name == live.Name },
		func(i int) bool { return old[i].ID == "" && live.SharesRoot(entries[i]) },
		func(i int) bool { return old[i].ID == "" && isOnlyOne && len(entries) == 1 },
	} {
		for i := range entries {
			if !taken[i] && fits(i) {
				return i
			}
		}
	}
	return -1
}

// newDirectory returns one for facts that no entry has.
func newDirectory(name string, entries []find.ArgoCD) string {
	dir := path.Join(factsDirectory, name)
	for slices.ContainsFunc(entries, func(entry find.ArgoCD) bool { return entry.Facts == dir }) {
		dir += "_"
	}
	return dir
}
