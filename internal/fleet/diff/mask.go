package diff

import (
	"reflect"

	"github.com/bowline/bowline/internal/manifest"
)

// mask hides a Secret's values, and keeps only whether each one changes.
func mask(old, now manifest.Map) {
	hide := func(old, now manifest.Map, key string) {
		before, wasThere := old[key]
		after, isThere := now[key]
		changed := wasThere && isThere && !reflect.DeepEqual(before, after)
		for label, side := range map[string]manifest.Map{" before": old, " after": now} {
			if value, ok := side[key]; !ok || value == random {
				continue
			} else if changed {
				side[key] = "hidden" + label
			} else {
				side[key] = "hidden"
			}
		}
	}
	for _, field := range []string{"data", "stringData"} {
		before, after := manifest.Child(old, field), manifest.Child(now, field)
		if old[field] != nil && before == nil || now[field] != nil && after == nil {
			hide(old, now, field)
			continue
		}
		for key := range manifest.Merge(before, after) {
			hide(before, after, key)
		}
	}
	// kubectl keeps a copy of the values there.
	hide(manifest.Child(old, "metadata", "annotations"), manifest.Child(now, "metadata", "annotations"),
		"kubectl.kubernetes.io/last-applied-configuration")
}
