package manifest

import (
	"encoding/json"
	"strconv"
)

// ScalarText is the text of a string, number or bool that ParseJSON gave.
func ScalarText(data any) (text string, scalar bool) {
	switch data := data.(type) {
	case string:
		return data, true
	case json.Number:
		return data.String(), true
	case bool:
		return strconv.FormatBool(data), true
	}
	return "", false
}

// EachText calls visit with the text of every scalar in data and, if keys is set, of every key.
func EachText(data any, keys bool, visit func(string)) {
	switch data := data.(type) {
	case Map:
		for key, child := range data {
			if keys {
				visit(key)
			}
			EachText(child, keys, visit)
		}
	case []any:
		for _, item := range data {
			EachText(item, keys, visit)
		}
	default:
		if text, ok := ScalarText(data); ok {
			visit(text)
		}
	}
}

// MapScalars copies data, with what change makes of each value that is neither a map nor a list.
func MapScalars(data any, change func(any) any) any {
	switch data := data.(type) {
	case Map:
		changed := make(Map, len(data))
		for key, child := range data {
			changed[key] = MapScalars(child, change)
		}
		return changed
	case []any:
		changed := make([]any, len(data))
		for i, item := range data {
			changed[i] = MapScalars(item, change)
		}
		return changed
	}
	return change(data)
}

// Copy returns data with maps and lists of its own.
func Copy(data any) any { return MapScalars(data, func(scalar any) any { return scalar }) }
