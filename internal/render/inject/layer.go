package inject

import (
	"maps"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// layers is a map and a placeholder at one key of two values files. If the placeholder turns out to
// be a map, the two merge, as they would had its value been written in the file.
type layers struct{ under, over any }

// MergeValues is manifest.Merge for values whose placeholders are still to be filled by Scope.Values.
func MergeValues(base, over manifest.Map) manifest.Map {
	merged := manifest.Map{}
	maps.Copy(merged, base)
	for key, value := range over {
		under, wasMap := merged[key].(manifest.Map)
		child, isMap := value.(manifest.Map)
		switch {
		case wasMap && isMap:
			value = MergeValues(under, child)
		case wasMap && mayBeMap(value), isMap && mayBeMap(merged[key]):
			value = layers{merged[key], value}
		}
		merged[key] = value
	}
	return merged
}

func mayBeMap(value any) bool {
	text, _ := value.(string)
	_, layered := value.(layers)
	return layered || strings.HasPrefix(text, "<tf:") && strings.HasSuffix(text, ">")
}

func (w walker) flatten(l layers, at shape, field string) any {
	over := w.walk(l.over, at, field)
	child, isMap := over.(manifest.Map)
	if !isMap {
		return over
	}
	under, _ := w.walk(l.under, at, field).(manifest.Map)
	return manifest.Merge(under, child)
}
