package predict

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

// Action is what happens to an object or an Application.
type Action string

// The values of Action.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// Change is what happens to one object.
type Change struct {
	Action Action
	Place  fleet.Place
	// Old is nil for an object that is added, and Now for one that is removed. They are equal for one that is deleted
	// though its manifest stays.
	Old, Now *manifest.Object

	// Refused is the message of the API server, or of Argo CD, if the object cannot be synced.
	Refused string
	// Immutable lists the changed fields that Kubernetes does not let change.
	Immutable []string
	// MayPass is set if none of them is certain to be refused, as when a plan cannot tell its value yet.
	MayPass  bool
	Restarts bool
	// When, if set, is the condition on which the change happens, such as "if infra.managed becomes false".
	When string
	// Pruned is set if the object is deleted, and Recreated if it is then created again.
	Pruned, Recreated bool
	// Note says when that happens, or why the cluster does not follow the manifest.
	Note string
}

// compare pairs the objects before and after by their places, with a task for each pair.
func compare(objects [2][]manifest.Object, places [2][]fleet.Place) []task {
	type key struct {
		fleet.Place
		nth int
	}
	pairs := map[key]*[2]*manifest.Object{}
	var order []key
	for side := range objects {
		seen := map[fleet.Place]int{}
		for i, place := range places[side] {
			at := key{place, seen[place]}
			// Of several with one name, Argo CD syncs the last.
			if place.Name == "" {
				seen[place]++
			}
			if pairs[at] == nil {
				pairs[at], order = &[2]*manifest.Object{}, append(order, at)
			}
			pairs[at][side] = &objects[side][i]
		}
	}
	slices.SortStableFunc(order, func(a, b key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.GroupKind, b.GroupKind),
			cmp.Compare(a.Name, b.Name))
	})
	tasks := make([]task, len(order))
	for i, at := range order {
		old, now := pairs[at][0], pairs[at][1]
		// The two are in one place, so it changes nothing that only one of them names its namespace.
		if old != nil && now != nil && old.Namespace != now.Namespace {
			old = new(*old)
			_ = old.Edit(func(doc manifest.Map) { setNamespace(doc, now.Namespace) }) // If not, they differ.
		}
		t := &tasks[i]
		t.Change = Change{Action: Changed, Place: at.Place, Old: old, Now: now}
		switch {
		case old == nil:
			t.Action = Added
		case now == nil:
			t.Action = Removed
		}
		t.differs = t.Action != Changed || !bytes.Equal(old.JSON, now.JSON)
	}
	return tasks
}

func setNamespace(doc manifest.Map, namespace string) {
	metadata := manifest.Ensure(doc, "metadata")
	if metadata["namespace"] = namespace; namespace == "" {
		delete(metadata, "namespace")
	}
}

// firstDifference is the path of a field in which two documents differ.
func firstDifference(a, b any, path string) string {
	fieldsA, isMap := a.(manifest.Map)
	fieldsB, bothMaps := b.(manifest.Map)
	if isMap && bothMaps {
		for _, key := range slices.Sorted(maps.Keys(manifest.Merge(fieldsA, fieldsB))) {
			if !reflect.DeepEqual(fieldsA[key], fieldsB[key]) {
				return firstDifference(fieldsA[key], fieldsB[key], strings.TrimPrefix(path+"."+key, "."))
			}
		}
	}
	itemsA, _ := a.([]any)
	itemsB, _ := b.([]any)
	for i := 0; i < len(itemsA) && len(itemsA) == len(itemsB); i++ {
		if !reflect.DeepEqual(itemsA[i], itemsB[i]) {
			return firstDifference(itemsA[i], itemsB[i], fmt.Sprintf("%s[%d]", path, i))
		}
	}
	return path
}
