package predict

import (
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
)

type subjects map[fleet.Subject]bool

// pairs gives, by name, each Application that can be compared.
func (c *comparison) pairs() map[string][2]*fleet.Application {
	pairs, failed, met := map[string][2]*fleet.Application{}, [2]subjects{{}, {}}, [2]subjects{{}, {}}
	for side, result := range c.sides {
		for _, app := range result.Applications {
			pair := pairs[c.names[app]]
			pair[side] = app
			pairs[c.names[app]] = pair
			for _, ancestor := range app.Ancestors {
				met[side][ancestor] = true
			}
		}
		for _, failure := range slices.Concat(result.Failures, result.Unseen) {
			// What lacks its clusters, or a withheld value, has still made all that it can.
			hasRun := failure.Reason == fleet.MissingClusters || failure.Reason == fleet.Withheld
			failed[side][failure.Subject] = failed[side][failure.Subject] || !hasRun
			met[side][failure.Subject] = true
		}
	}
	// A file or an ApplicationSet that fails, and that the other side lacks, may be where any Application has moved.
	var blind [2]bool
	for side := range failed {
		for subject, hasFailed := range failed[side] {
			holder := subject.Kind == fleet.FileKind || subject.Kind == fleet.SetKind
			blind[side] = blind[side] || hasFailed && holder && !met[1-side][subject]
		}
	}
	maps.DeleteFunc(pairs, func(_ string, pair [2]*fleet.Application) bool {
		for side, app := range pair {
			hasFailed := func(ancestor fleet.Subject) bool { return failed[side][ancestor] }
			if app == nil && (blind[side] || slices.ContainsFunc(pair[1-side].Ancestors, hasFailed)) ||
				app != nil && app.Err != nil {
				return true
			}
		}
		return false
	})
	return pairs
}
