package report

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
)

// An edit is a change in one place of an object.
type edit struct {
	// path has keys, and in brackets the names of items. It ends with what is edited.
	path []string
	// old and now are nil where the field is absent.
	old, now any
	// where and lines show it.
	where, lines string
	// identity is the same only for the same edit in the same place.
	identity string
}

// String names the place in the first hunk's line, where git names a function.
func (e edit) String() string {
	first, rest, _ := strings.Cut(e.lines, "\n")
	switch {
	case e.where == "":
		return e.lines
	case strings.HasPrefix(first, "@@"):
		return first + " " + oneLine(e.where) + "\n" + rest
	}
	return "@@ " + oneLine(e.where) + " @@\n" + e.lines
}

// show leaves out a place that the edit before has named.
func show(edits []edit) string {
	var out strings.Builder
	for i, e := range edits {
		if i > 0 && e.where == edits[i-1].where {
			e.where = ""
		}
		out.WriteString(e.String())
	}
	return out.String()
}

func editsOf(old, now manifest.Map) []edit {
	var c comparer
	c.fields(nil, old, now)
	return c.edits
}

type comparer struct{ edits []edit }

func (c *comparer) fields(path []string, old, now manifest.Map) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		before, wasThere := old[key]
		after, isThere := now[key]
		if wasThere == isThere && reflect.DeepEqual(before, after) {
			continue
		}
		below := append(slices.Clip(path), step(key))
		oldFields, wasMap := before.(manifest.Map)
		nowFields, isMap := after.(manifest.Map)
		if wasMap && isMap {
			c.fields(below, oldFields, nowFields)
		} else if !c.items(below, before, after) {
			c.add(edit{path: below, old: before, now: after, where: join(path)}, only(old, key), only(now, key))
		}
	}
}

// unordered are the lists in which it does not matter where a new item goes.
var unordered = strings.Fields("containers env imagePullSecrets ports versions volumeMounts volumes")

// items compares two lists item by item, if each has a name. In any other list an item means nothing without its
// neighbours, so the whole list is one place.
func (c *comparer) items(path []string, old, now any) (done bool) {
	list := path[len(path)-1]
	oldNames, oldItems := named(old)
	nowNames, nowItems := named(now)
	if oldItems == nil || nowItems == nil {
		return false
	}
	kept := slices.DeleteFunc(slices.Clone(nowNames), func(name string) bool { return oldItems[name] == nil })
	stay := slices.DeleteFunc(slices.Clone(oldNames), func(name string) bool { return nowItems[name] == nil })
	if !slices.Equal(kept, stay) {
		order := edit{path: path, where: "the order of " + join(path)}
		c.add(order, manifest.Map{asItem: stay}, manifest.Map{asItem: kept})
	}
	at := func(name string) []string {
		// A pod's only container is the same place in every pod, whatever it is called.
		if list == "containers" && len(oldNames) == 1 && slices.Equal(oldNames, nowNames) {
			return append(slices.Clip(path), "[0]")
		}
		return append(slices.Clip(path), "["+step(name)+"]")
	}
	for _, name := range oldNames {
		if item := oldItems[name]; nowItems[name] == nil {
			c.add(edit{path: at(name), old: item, where: join(path)}, manifest.Map{asItem: []any{item}}, nil)
		}
	}
	// A variable can use only those before it.
	isOrdered := !slices.Contains(unordered, list) || slices.ContainsFunc(nowNames, func(name string) bool {
		return strings.Contains(manifest.String(nowItems[name], "value"), "$(")
	})
	for i, name := range nowNames {
		if item := nowItems[name]; oldItems[name] != nil {
			c.fields(at(name), oldItems[name], item)
		} else {
			added := edit{path: at(name), now: item, where: join(path)}
			if i+1 < len(nowNames) && isOrdered {
				added.where += ", before " + nowNames[i+1]
			}
			c.add(added, nil, manifest.Map{asItem: []any{item}})
		}
	}
	return true
}

// named is nil unless value is a list whose items each have a name of their own. An Application's sources count.
func named(value any) (names []string, items map[string]manifest.Map) {
	list, _ := value.([]any)
	for _, item := range list {
		fields, _ := item.(manifest.Map)
		name := cmp.Or(manifest.String(fields, "name"), manifest.String(fields, "chart"),
			manifest.String(fields, "repoURL"))
		if name == "" || items[name] != nil {
			return nil, nil
		} else if items == nil {
			items = map[string]manifest.Map{}
		}
		names, items[name] = append(names, name), fields
	}
	return names, items
}

// asItem is a key that lets an item be written as YAML. It is not shown.
const asItem = "\x00"

// add takes what to show of each side.
func (c *comparer) add(e edit, old, now manifest.Map) {
	var texts [2][]byte
	for side, doc := range [2]manifest.Map{old, now} {
		text := string(yamlOf(doc))
		if doc[asItem] != nil {
			_, text, _ = strings.Cut(text, "\n")
		}
		for line := range strings.Lines(text) {
			texts[side] = append(append(texts[side], "  "...), line...)
		}
	}
	e.lines = hunks(texts[0], texts[1])
	// An edit that starts at the field's own line needs no numbers. Any other must name the field.
	if first, rest, _ := strings.Cut(e.lines, "\n"); fromTheTop.MatchString(first) {
		e.lines = rest
	} else if old[asItem] == nil {
		e.where = join(e.path)
	}
	around := string(texts[0])
	if _, isText := e.old.(string); isText {
		// In a whole file, all that comes before the edit is its place.
		for other := string(texts[1]); around != "" && other != "" && around[len(around)-1] == other[len(other)-1]; {
			around, other = around[:len(around)-1], other[:len(other)-1]
		}
		around = around[:strings.LastIndexByte(around, '\n')+1]
	}
	// Once it is escaped, a carriage return reads as a backslash and an r do.
	e.identity, e.lines = digest(join(e.path), e.where, around, e.lines), redact.Printable(e.lines)
	c.edits = append(c.edits, e)
}

var (
	fromTheTop = regexp.MustCompile(`^@@ -[01],\d+ \+[01],`)
	plainKey   = regexp.MustCompile(`^[\w-]+$`)
)

func only(doc manifest.Map, key string) manifest.Map {
	if value, isThere := doc[key]; isThere {
		return manifest.Map{key: value}
	}
	return nil
}

// step quotes a key that could pass for several.
func step(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return redact.Printable(strconv.Quote(key))
}

func join(path []string) string {
	var out strings.Builder
	for i, part := range path {
		if i > 0 && part[0] != '[' {
			out.WriteByte('.')
		}
		out.WriteString(part)
	}
	return cmp.Or(out.String(), ".")
}

// tellApart keeps two changes of secrets from passing for one because their masks are alike.
func tellApart(masked, unmasked []edit) []edit {
	open, secret := map[string]bool{}, []string{}
	for _, e := range masked {
		open[e.identity] = false
	}
	for _, e := range unmasked {
		if _, isShown := open[e.identity]; isShown {
			open[e.identity] = true
		} else {
			secret = append(secret, e.identity)
		}
	}
	if hidden := digest(secret...); len(secret) > 0 {
		for i, e := range masked {
			if !open[e.identity] {
				masked[i].identity += hidden
			}
		}
	}
	return masked
}
