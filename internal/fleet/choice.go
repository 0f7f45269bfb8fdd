package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// choice tells the roots from the other candidates, by following each. The engine keeps those renders for the walk.
//
// What a root yields on either side is a root on neither. Otherwise a file that a change takes out of a kustomization
// would become a root, and its Application would seem to stay.
type choice struct {
	*Fleet
	sides []opened
	// candidates has each side's, by String. keys has those of all sides in order, and byPath by their paths.
	candidates []map[string]find.Candidate
	keys       []string
	byPath     map[string][]string

	mu       sync.Mutex
	outcomes map[string]*find.Outcome
	// yielded has, for each side, what cannot be a root there, and chosen what is.
	yielded, chosen []map[string]bool
}

func (f *Fleet) newChoice(sides []opened, found [][]find.Candidate) *choice {
	c := &choice{Fleet: f, sides: sides, byPath: map[string][]string{}, outcomes: map[string]*find.Outcome{}}
	sure := map[string]find.Candidate{}
	for _, candidate := range slices.Concat(found...) {
		if !candidate.Doubtful || candidate.Tool != "" {
			sure[candidate.String()] = candidate
		}
	}
	c.keys = slices.Sorted(maps.Keys(sure))
	for i, side := range sides {
		own := map[string]find.Candidate{}
		for _, candidate := range found[i] {
			// A doubtful file that is sure on the other side is one that the change breaks or mends.
			if _, is := sure[candidate.String()]; is {
				own[candidate.String()] = candidate
			} else {
				f.Log.Debug("passed by as a patch or a template: " + candidate.Path)
			}
		}
		for key, other := range sure {
			// A build that the change empties of Applications still has its other objects.
			if _, has := own[key]; !has && other.Tool != "" && len(other.ValueFiles) == 0 {
				place := filepath.Join(side.walk.top.Root, other.Path)
				names, _ := checkout.EntryNames(place)
				if !absent(place) && (other.IsProgram() || application.Discover(names) == other.Tool) {
					own[key] = other
				}
			}
		}
		c.candidates = append(c.candidates, own)
		c.yielded, c.chosen = append(c.yielded, map[string]bool{}), append(c.chosen, map[string]bool{})
	}
	for _, key := range c.keys {
		c.byPath[sure[key].Path] = append(c.byPath[sure[key].Path], key)
	}
	return c
}

// roots returns those of any side, in the order of their paths.
func (c *choice) roots(ctx context.Context) ([]*find.Outcome, error) {
	ranks := map[int][]find.Candidate{}
	for _, key := range c.keys {
		var last find.Candidate
		for _, own := range c.candidates {
			if candidate, has := own[key]; has && (candidate.MayYield() || candidate.Doubtful) {
				last = candidate
			}
		}
		if last.Path != "" {
			ranks[last.Rank] = append(ranks[last.Rank], last)
		}
	}
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		if err := c.tryAll(ctx, ranks[rank]); err != nil {
			return nil, err
		}
	}
	for i := range c.sides {
		counted := slices.DeleteFunc(slices.Collect(maps.Values(c.outcomes)), func(o *find.Outcome) bool {
			return !c.counts(o.String(), i)
		})
		for _, root := range find.Roots(counted) {
			_, c.chosen[i][root.String()] = c.candidates[i][root.String()]
		}
	}
	var roots []*find.Outcome
	for _, key := range c.keys {
		if slices.ContainsFunc(c.chosen, func(chosen map[string]bool) bool { return chosen[key] }) {
			root := c.outcomes[key]
			for name, specs := range root.Names {
				root.Names[name] = slices.DeleteFunc(specs, func(s find.Spec) bool { return !c.chosen[s.Side][key] })
			}
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// counts reports whether a candidate has a say on a side. One that the change adds has none before it.
func (c *choice) counts(key string, side int) bool {
	_, has := c.candidates[side][key]
	return has || side > 0
}

// tryAll follows those of some candidates that nothing has yielded so far.
func (c *choice) tryAll(ctx context.Context, candidates []find.Candidate) error {
	tried := map[string]*find.Outcome{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, candidate := range candidates {
		key := candidate.String()
		outcome := &find.Outcome{
			Root: candidate.Root, Rank: candidate.Rank, Yields: map[string]bool{}, Names: map[string][]find.Spec{},
		}
		// A chart's defaults count only if none of its environments does.
		hasOutcome := func(other string) bool { return c.outcomes[other] != nil }
		if candidate.Doubtful && slices.ContainsFunc(c.byPath[candidate.Path], hasOutcome) {
			continue
		}
		for i := range c.sides {
			if own, has := c.candidates[i][key]; has && !c.yielded[i][key] {
				group.Go(func() error { return c.try(ctx, i, own, outcome, tried) })
			}
		}
	}
	err := group.Wait()
	for key, outcome := range tried {
		c.outcomes[key] = outcome
		for i := range c.sides {
			if c.counts(key, i) {
				maps.Copy(c.yielded[i], outcome.Yields)
			}
		}
	}
	return err
}

// try adds to an outcome what a candidate gives on one side. It puts that among the tried unless there is nothing.
func (c *choice) try(
	ctx context.Context, i int, candidate find.Candidate, outcome *find.Outcome, tried map[string]*find.Outcome,
) error {
	side := c.sides[i].Side
	side.Paths, side.Roots = nil, []find.Candidate{candidate}
	known, err := c.firstFacts(side)
	if err != nil {
		return err
	}
	known.apps = nil
	w, err := c.newWalk(ctx, side, known)
	var roots []*found
	if err == nil && c.Recursive {
		err = w.run(ctx)
		// What is made for the clusters that it renders is no root either.
		if err == nil && known.learnClusters(w.clusterSecrets()) {
			if w, err = c.newWalk(ctx, side, known); err == nil {
				err = w.run(ctx)
			}
		}
	} else if err == nil {
		roots, err = w.roots(ctx)
	}
	for _, all := range w.known {
		roots = append(roots, all...)
	}
	if err != nil || len(roots)+len(w.result.Failures)+len(w.result.Unseen)+len(w.result.Skipped) == 0 {
		return err
	}
	// A program that fails by itself is usually a part of something else, which gives it its variables.
	if candidate.IsProgram() && len(roots) == 0 &&
		slices.ContainsFunc(w.result.Failures, func(f Failure) bool { return len(f.Remedies) == 0 }) {
		return nil
	}
	paths, specs := w.pathsYielded(roots, c.byPath), make([]find.Spec, len(roots))
	for n, root := range roots {
		doc, _ := root.Document()                   // An Object holds valid JSON.
		spec, _ := manifest.EncodeJSON(doc["spec"]) // It was decoded from JSON.
		specs[n] = find.Spec{Side: i, Namespace: root.Namespace, Digest: fmt.Sprintf("%x", sha256.Sum256(spec))}
	}
	if candidate.Tool != "" && len(w.result.built) == 0 {
		// It is skipped, and so is what it would list.
		paths = slices.DeleteFunc(slices.Collect(maps.Keys(c.byPath)), func(name string) bool {
			return !checkout.IsWithin(name, candidate.Path)
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	tried[candidate.String()] = outcome
	for n, root := range roots {
		outcome.Names[root.subject().String()] = append(outcome.Names[root.subject().String()], specs[n])
	}
	for _, name := range paths {
		for _, key := range c.byPath[name] {
			if name != candidate.Path {
				outcome.Yields[key] = true
			}
		}
	}
	return nil
}

// on returns those of some roots that are roots on a side.
func (c *choice) on(side int, roots []*find.Outcome) (own []find.Candidate) {
	for _, root := range roots {
		if c.chosen[side][root.String()] {
			own = append(own, c.candidates[side][root.String()])
		}
	}
	return own
}

// settings returns a side's files of AppProjects and of Argo CD's ConfigMaps that no root yields.
func (c *choice) settings(side int) (own []find.Candidate) {
	for _, key := range c.keys {
		candidate, has := c.candidates[side][key]
		if has && !candidate.MayYield() && !candidate.Doubtful && !c.yielded[side][key] && !c.chosen[side][key] {
			own = append(own, candidate)
		}
	}
	return own
}
