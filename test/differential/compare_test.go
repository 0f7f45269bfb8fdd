package differential

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// object is a manifest as a flat map, from the path of each scalar, empty list or empty map to its JSON.
type object struct {
	kind, namespace, name string
	fields                map[string]string
}

const namespaceField = "/metadata/namespace"

func (o object) String() string { return fmt.Sprintf("%s %s/%s", o.kind, o.namespace, o.name) }

// parse reads manifests as Argo CD does, which takes a List for its items.
func parse(t testing.TB, text string) []object {
	t.Helper()
	var objects []object
	for _, document := range harness.ParseObjects(t, text) {
		items := []harness.Object{document}
		if _, isList := document["items"].([]any); isList {
			items = document.Objects("items")
		}
		for _, item := range items {
			o := object{item.Kind(), item.Namespace(), item.Name(), map[string]string{}}
			flatten(o.fields, "", map[string]any(item))
			delete(o.fields, namespaceField)
			objects = append(objects, o)
		}
	}
	return objects
}

func flatten(fields map[string]string, path string, value any) {
	children, _ := value.(map[string]any)
	items, _ := value.([]any)
	for key, child := range children {
		flatten(fields, path+"/"+strings.ReplaceAll(key, "/", "~1"), child)
	}
	for i, item := range items {
		flatten(fields, path+"/["+strconv.Itoa(i)+"]", item)
	}
	if len(children)+len(items) == 0 {
		text, _ := json.Marshal(value)
		fields[path] = string(text)
	}
}

// comparison says how Bowline's objects may differ from the reference's.
type comparison struct {
	// added says which namespace Bowline may write on an object that has none. Nil allows none.
	added func(o object) bool
	// lastWins lets an object be missing if a later one has its identity.
	lastWins bool
	// random lists, by kind and name, the fields whose values a chart draws at random.
	random map[string][]string
}

// differences is empty if every object on each side has its equal on the other. Order does not count.
func (c comparison) differences(want, got []object) []string {
	var problems []string
	matched := make([]bool, len(got))
	for i, w := range want {
		problem, equal := "Bowline lacks "+w.String(), -1
		for j, g := range got {
			if !c.sameIdentity(w, g) {
				continue
			}
			if changed := c.changedFields(w, g); len(changed) > 0 {
				problem = w.String() + " differs:" + describe(w, g, changed)
			} else if equal < 0 || matched[equal] {
				equal = j
			}
		}
		replaced := slices.ContainsFunc(want[i+1:], func(later object) bool { return later.String() == w.String() })
		if equal >= 0 {
			matched[equal] = true
		} else if !c.lastWins || !replaced {
			problems = append(problems, problem)
		}
	}
	for j, g := range got {
		if !matched[j] {
			problems = append(problems, "the reference has nothing equal to "+g.String())
		}
	}
	return problems
}

func (c comparison) sameIdentity(want, got object) bool {
	return want.kind == got.kind && want.name == got.name &&
		(want.namespace == got.namespace || want.namespace == "" && c.added != nil && c.added(got))
}

func (c comparison) changedFields(want, got object) []string {
	paths := slices.Concat(slices.Collect(maps.Keys(want.fields)), slices.Collect(maps.Keys(got.fields)))
	paths = slices.DeleteFunc(paths, func(path string) bool {
		w, g := want.fields[path], got.fields[path]
		return w == g || w != "" && g != "" && slices.Contains(c.random[want.kind+" "+want.name], path)
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

func describe(want, got object, paths []string) (text string) {
	for _, path := range paths[:min(len(paths), 5)] {
		w, g, from := want.fields[path], got.fields[path], 0
		for from+100 < min(len(w), len(g)) && w[:from+100] == g[:from+100] {
			from += 50
		}
		text += fmt.Sprintf("\n  %s\n    reference: %.300s\n    Bowline:   %.300s", path, w[from:], g[from:])
	}
	return text
}

func (c comparison) require(t testing.TB, want, got []object) {
	t.Helper()
	if problems := c.differences(want, got); len(problems) > 0 {
		t.Errorf("%d differences\n%s", len(problems), strings.Join(problems[:min(len(problems), 12)], "\n"))
	}
}

func TestComparisonSeesEveryKindOfDifference(t *testing.T) {
	const one = "{kind: A, metadata: {name: a}, spec: {count: 1, list: []}}"
	inShop := strings.Replace(one, "name: a", "name: a, namespace: shop", 1)
	c := comparison{added: func(o object) bool { return o.namespace == "shop" }}
	for name, row := range map[string]struct {
		want, got string
		equal     bool
	}{
		"the same":            {one, one, true},
		"the right namespace": {one, inShop, true},
		"a wrong namespace":   {one, strings.Replace(inShop, "shop", "bank", 1), false},
		"a lost namespace":    {inShop, one, false},
		"a number as text":    {one, strings.Replace(one, "1", "'1'", 1), false},
		"a list as null":      {one, strings.Replace(one, "[]", "null", 1), false},
		"a field more":        {one, strings.Replace(one, "count", "more: {}, count", 1), false},
		"an object less":      {one, "", false},
		"an object more":      {one, one + "\n---\n" + inShop, false},
	} {
		if problems := c.differences(parse(t, row.want), parse(t, row.got)); (len(problems) == 0) != row.equal {
			t.Errorf("%s: the differences are %q", name, problems)
		}
	}
}
