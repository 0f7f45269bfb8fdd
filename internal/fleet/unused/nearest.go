package unused

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// unadvised is a finding that does not yet say what to do.
type unadvised struct {
	finding int
	change  *change
	dead    *setting
}

func (u unadvised) advice() string {
	const fix = "correct the key, or remove it"
	nearest, reader := u.change.nearest(u.dead), "the chart"
	if nearest == "" {
		return fix
	} else if u.dead.rule.isParameter {
		reader = "the template"
	}
	return "the nearest key that " + reader + " reads is " + nearest + ", so " + fix
}

// nearest is the key most like a dead one among those that a render shows to reach an object. It may be empty.
func (ch *change) nearest(dead *setting) string {
	known := map[string][]*setting{}
	if !dead.rule.isParameter {
		maps.Copy(known, ch.after.defaults())
	}
	for _, s := range ch.after.settings() {
		if !s.file().IsDefaults && !s.rule.isImage {
			known[s.key] = append(slices.Clip(known[s.key]), s)
		}
	}
	delete(known, dead.key)
	distances := map[string]float64{}
	for key := range known {
		distances[key] = distance(dead.key, key)
		// A chart that stops reading one key has often renamed it.
		if slices.Contains(ch.dropped, dead) && ch.before.defaults()[key] == nil && ch.after.defaults()[key] != nil {
			distances[key] /= 2
		}
	}
	keys := slices.SortedFunc(maps.Keys(known), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	const tries = 3
	for _, key := range keys[:min(tries, len(keys))] {
		if ch.after.reads(known[key]...) {
			return key
		}
	}
	return ""
}

// distance is 0 for the same key and at most 1. A key at the wrong depth is near, and so is one that only starts like
// the other, since a chart takes any keys below one such as resources.
func distance(dead, key string) float64 {
	between := func(a, b string) float64 {
		edits := levenshtein.Distance(strings.ToLower(a), strings.ToLower(b), nil)
		return float64(edits) / float64(max(len(a), len(b), 1))
	}
	whole, parts, own := between(dead, key), strings.Split(dead, "."), strings.Split(key, ".")
	depth := min(len(parts), len(own))
	start := between(strings.Join(parts[:depth], "."), key) + 0.1
	end := between(strings.Join(parts[len(parts)-depth:], "."), strings.Join(own[len(own)-depth:], "."))
	last := between(parts[len(parts)-1], own[len(own)-1])
	return min(whole, start, end+0.2+whole/10, last+0.3+whole/10)
}
