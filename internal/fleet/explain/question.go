package explain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/suggest"
)

// findObject takes a kind in any case, and with its group if need be, as in deployment.apps.
func findObject(app *fleet.Application, asked string) (manifest.Object, error) {
	kind, name, isPair := strings.Cut(asked, "/")
	if !isPair || kind == "" || name == "" {
		return manifest.Object{}, fmt.Errorf("%q names no object; write KIND/NAME, as in Deployment/web", asked)
	}
	var found []manifest.Object
	var all, ofKind, whole []string
	for _, o := range app.Objects {
		shown, namespace := app.Mask.Field("name", o.Name), o.Namespace
		if namespace == "" {
			namespace = app.Spec.Destination.Namespace
		}
		all = append(all, o.Kind+"/"+shown)
		if !strings.EqualFold(kind, o.Kind) && !strings.EqualFold(kind, o.Kind+"."+o.Group()) {
			continue
		}
		if ofKind = append(ofKind, o.Kind+"/"+shown); name == o.Name || name == namespace+"/"+o.Name {
			found = append(found, o)
			whole = append(whole, strings.TrimSuffix(o.Kind+"."+o.Group(), ".")+"/"+namespace+"/"+shown)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return manifest.Object{}, fmt.Errorf("%s could be %s; name one", asked, strings.Join(whole, " or "))
	case len(ofKind) > 0:
		all = ofKind
	}
	return manifest.Object{}, fmt.Errorf("the Application %s renders no %s%s", app.Name, asked,
		suggest.Hint(asked, all))
}

// fieldsAt lists the scalars at or below a path, which is written as in spec.containers[0].image, with an item's name
// in place of its index, or as a JSON pointer. A key may have dots. Errors show keys as show gives them.
func fieldsAt(doc manifest.Map, asked string, show func(trials.Path, string) string) (paths []trials.Path, _ error) {
	var data any = doc
	var at trials.Path
	for parts := splitPath(asked); len(parts) > 0; {
		var known []string
		segment, next, used := trials.Segment{}, any(nil), 0
		fields, _ := data.(manifest.Map)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			known = append(known, show(at, key))
			for n := 1; n <= len(parts); n++ {
				if n > used && key == strings.Join(parts[:n], ".") {
					segment, next, used = trials.Segment{Key: key}, fields[key], n
				}
			}
		}
		items, _ := data.([]any)
		for i, item := range items {
			s := trials.ItemSegment(i, item)
			if known = append(known, strconv.Itoa(i)); s.Name != "" {
				known[i] = show(at, s.Name)
			}
			isNamed := s.Name != "" && strings.TrimPrefix(parts[0], "name=") == s.Name
			if used == 0 && (parts[0] == strconv.Itoa(i) || isNamed) {
				segment, next, used = s, item, 1
			}
		}
		if used == 0 {
			return nil, fmt.Errorf("has no field %s%s", append(at, trials.Segment{Key: parts[0]}),
				suggest.Hint(parts[0], known))
		}
		at, data, parts = append(at, segment), next, parts[used:]
	}
	trials.EachLeaf(data, at, func(path trials.Path, _ string) {
		if asked != "" || len(path) > 1 || path[0].Key != "apiVersion" && path[0].Key != "kind" {
			paths = append(paths, path)
		}
	})
	return paths, nil
}

// jsonPath matches a field as kubectl takes it.
var jsonPath = regexp.MustCompile(`^(?:\{\$?(\..*)\}|\$(\..*))$`)

func splitPath(path string) (parts []string) {
	if match := jsonPath.FindStringSubmatch(path); match != nil {
		path = match[1] + match[2]
	}
	if pointer, isPointer := strings.CutPrefix(path, "/"); isPointer {
		for part := range strings.SplitSeq(pointer, "/") {
			parts = append(parts, strings.NewReplacer("~1", "/", "~0", "~").Replace(part))
		}
		return parts
	}
	for path = strings.TrimLeft(path, "."); path != ""; path = strings.TrimLeft(path, ".") {
		var part string
		if inner, isBracket := strings.CutPrefix(path, "["); !isBracket {
			end := strings.IndexAny(path+".", ".[")
			part, path = strings.TrimSuffix(path[:end], `\`), path[end:]
		} else if quoted, err := strconv.QuotedPrefix(inner); err == nil && quoted[0] == '"' {
			part, _ = strconv.Unquote(quoted)
			path = strings.TrimPrefix(inner[len(quoted):], "]")
		} else {
			part, path, _ = strings.Cut(inner, "]")
			part = strings.Trim(part, "'")
		}
		parts = append(parts, part)
	}
	return parts
}
