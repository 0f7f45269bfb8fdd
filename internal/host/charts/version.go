package charts

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	anyStable  = "*"
	anyVersion = ">0.0.0-0"
)

// isPinned reports whether a version names one release for good. To Helm, 1.2 is a range.
func isPinned(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// newestFirst sorts by version and drops whatever has none.
func newestFirst[T any](items []T, versionOf func(T) string) []T {
	type versioned struct {
		item    T
		version *semver.Version
	}
	var all []versioned
	for _, it := range items {
		if version, err := semver.NewVersion(versionOf(it)); err == nil {
			all = append(all, versioned{it, version})
		}
	}
	// Versions that differ only in their build are equal, and this sort orders them as Helm's does.
	sort.Slice(all, func(a, b int) bool { return all[b].version.LessThan(all[a].version) })
	sorted := make([]T, len(all))
	for n, v := range all {
		sorted[n] = v.item
	}
	return sorted
}

// choose returns the position of want in versions, which are newest first, or else of the newest in its range.
func choose(versions []string, want string) (int, error) {
	if n := slices.Index(versions, want); n >= 0 {
		return n, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(want, anyStable))
	if err != nil {
		return 0, fmt.Errorf("%q is neither a version nor a range such as ~1.2", want)
	}
	for n, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && constraint.Check(version) {
			return n, nil
		}
	}
	if len(versions) == 0 {
		return 0, fmt.Errorf("no version matches %q: the repository lists none", cmp.Or(want, anyStable))
	}
	return 0, fmt.Errorf("no version matches %q; the newest are %s",
		cmp.Or(want, anyStable), strings.Join(versions[:min(len(versions), 5)], ", "))
}
