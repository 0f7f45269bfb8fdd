package helmfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helmfile/helmfile/pkg/state"
)

// planned is a release to render, and the length of the longest chain of needs below it.
type planned struct {
	state.ReleaseSpec
	depth int
}

// plan picks a state's releases by selectors, conditions and needs, and orders them by their needs.
func (r *run) plan(st *state.HelmState) ([]planned, error) {
	r.fillIdentities(st)
	if err := r.applyOverrides(st); err != nil {
		return nil, err
	}
	if err := r.fillConditions(st); err != nil {
		return nil, err
	}
	selected, err := st.GetSelectedReleases(false)
	if err != nil || len(selected) == 0 {
		return nil, err
	}
	if st.Releases, err = onePerID(st.Releases, selected); err != nil {
		return nil, err
	}
	if r.in.Trial != nil && r.in.Trial.Lenient {
		dropUnmetNeeds(st.Releases)
	}
	includeNeeds := r.opts.IncludeNeeds || r.opts.IncludeTransitiveNeeds
	batches, err := st.PlanReleases(state.PlanOptions{
		SelectedReleases: selected, IncludeNeeds: includeNeeds, IncludeTransitiveNeeds: r.opts.IncludeTransitiveNeeds,
		SkipNeeds: !includeNeeds && !r.opts.RequireNeeds,
	})
	if err != nil {
		return nil, err
	}
	depths := needsDepths(st.Releases)
	var releases []planned
	for _, release := range slices.Concat(batches...) {
		if release.Desired() {
			releases = append(releases, planned{release.ReleaseSpec, depths[state.ReleaseToID(&release.ReleaseSpec)]})
		}
	}
	return releases, nil
}

// applyOverrides gives releases their labels, and their final namespace with needs that still resolve.
func (r *run) applyOverrides(st *state.HelmState) (err error) {
	st.OverrideChart = cmp.Or(r.opts.Chart, st.OverrideChart)
	move := func(namespace string) {
		st.OverrideNamespace = namespace
		for i := range st.Releases {
			release := &st.Releases[i]
			release.Namespace, release.Needs = namespace, slices.Clone(release.Needs)
			for j, need := range release.Needs {
				parts := strings.Split(need, "/")
				if len(parts) > 1 {
					parts[len(parts)-2] = namespace
				}
				release.Needs[j] = strings.Join(parts, "/")
			}
		}
	}
	if r.opts.Namespace == "" || !r.opts.SelectByNamespace {
		for i := range st.Releases {
			st.Releases[i].Namespace = cmp.Or(st.OverrideNamespace, st.Releases[i].Namespace)
		}
		st.Releases = st.GetReleasesWithLabels()
	}
	if r.opts.Namespace != "" {
		if move(r.opts.Namespace); r.opts.SelectByNamespace {
			st.Releases = st.GetReleasesWithLabels()
		}
	}
	st.OrginReleases = st.Releases
	st.Releases, err = st.GetReleasesWithOverrides()
	return err
}

// onePerID drops the unselected twins of releases: a file may define one release twice, for selectors to choose
// between.
func onePerID(all, selected []state.ReleaseSpec) ([]state.ReleaseSpec, error) {
	chosen := map[string]state.ReleaseSpec{}
	for _, release := range selected {
		id := state.ReleaseToID(&release)
		if _, twice := chosen[id]; twice {
			return nil, fmt.Errorf("two releases are both %s; rename one, or choose between them with a selector", id)
		}
		chosen[id] = release
	}
	var unique []state.ReleaseSpec
	seen := map[string]bool{}
	for _, release := range all {
		id := state.ReleaseToID(&release)
		if twin, ok := chosen[id]; ok {
			release = twin
		}
		if !seen[id] {
			unique, seen[id] = append(unique, release), true
		}
	}
	return unique, nil
}

// dropUnmetNeeds lets a trial change the name or the namespace of a release that another needs.
func dropUnmetNeeds(releases []state.ReleaseSpec) {
	defined := map[string]bool{}
	for _, release := range releases {
		defined[state.ReleaseToID(&release)] = true
	}
	for i, release := range releases {
		releases[i].Needs = slices.DeleteFunc(slices.Clone(release.Needs), func(id string) bool { return !defined[id] })
	}
}

// needsDepths counts through releases that are left out too, so that the order of the rest holds.
func needsDepths(releases []state.ReleaseSpec) map[string]int {
	needs := map[string][]string{}
	for _, release := range releases {
		needs[state.ReleaseToID(&release)] = release.Needs
	}
	depths := map[string]int{}
	var depth func(id string) int
	depth = func(id string) int {
		if _, known := depths[id]; !known {
			depths[id] = 0 // which also ends a cycle among releases that are left out
			for _, need := range needs[id] {
				depths[id] = max(depths[id], depth(need)+1)
			}
		}
		return depths[id]
	}
	for _, release := range releases {
		depth(state.ReleaseToID(&release))
	}
	return depths
}
