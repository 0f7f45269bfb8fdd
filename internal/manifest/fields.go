package manifest

// Child returns the map at a path, or nil.
func Child(doc Map, path ...string) Map {
	for _, key := range path {
		doc, _ = doc[key].(Map)
	}
	return doc
}

// String returns the string at a path, or "".
func String(doc Map, path ...string) string {
	text, _ := Child(doc, path[:len(path)-1]...)[path[len(path)-1]].(string)
	return text
}

// Items returns the maps in the list under key.
func Items(doc Map, key string) []Map {
	list, _ := doc[key].([]any)
	var items []Map
	for _, item := range list {
		if fields, ok := item.(Map); ok {
			items = append(items, fields)
		}
	}
	return items
}

// Ensure returns the map at a path, making it where it is missing.
func Ensure(doc Map, path ...string) Map {
	for _, key := range path {
		child, ok := doc[key].(Map)
		if !ok {
			child = Map{}
			doc[key] = child
		}
		doc = child
	}
	return doc
}

// Visit calls visit for every map in value, outermost first.
func Visit(value any, visit func(Map)) {
	switch value := value.(type) {
	case Map:
		visit(value)
		for _, child := range value {
			Visit(child, visit)
		}
	case []any:
		for _, item := range value {
			Visit(item, visit)
		}
	}
}

// Merge lays over on base as Helm does with values: maps merge by key, and all else is replaced.
// Neither argument is changed.
func Merge(base, over Map) Map {
	merged := make(Map, len(base)+len(over))
	for key, value := range base {
		merged[key] = value
	}
	for key, value := range over {
		under, wasMap := merged[key].(Map)
		if child, isMap := value.(Map); isMap && wasMap {
			value = Merge(under, child)
		}
		merged[key] = value
	}
	return merged
}

func isString(value any) bool {
	_, ok := value.(string)
	return ok
}
