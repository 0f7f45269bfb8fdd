// Package diff says what a change does to rendered manifests, object by object.
package diff

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	linediff "github.com/rogpeppe/go-internal/diff"

	"github.com/bowline/bowline/internal/manifest"
)

// Render renders one side. With fresh, nothing may come from the cache of rendered releases.
// A nil Render is a side with no objects.
type Render func(ctx context.Context, fresh bool) ([]manifest.Object, error)

// Action is what happens to an object.
type Action string

// The values of Action.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// Change is what happens to one object. Hunks is a unified diff of its YAML, without file names.
type Change struct {
	Action Action
	Object string
	Hunks  string
}

// Run renders both sides and compares them. If they differ, each is rendered again, to leave out
// what differs every time.
func Run(ctx context.Context, before, after Render, showSecrets bool) ([]Change, error) {
	both := func(fresh bool) (objects [2][]manifest.Object, err error) {
		for i, render := range [2]Render{before, after} {
			if render != nil && err == nil {
				objects[i], err = render(ctx, fresh)
			}
		}
		return objects, err
	}
	first, err := both(false)
	if err != nil {
		return nil, err
	}
	if changes, err := Compare(first[0], first[1], showSecrets); err != nil || len(changes) == 0 {
		return nil, err
	}
	NextSecond(ctx)
	second, err := both(true)
	if err != nil {
		return nil, err
	}
	return CompareSteady(first, second, showSecrets)
}

// CompareSteady compares two sides, apart from what differs between each one's first and second render.
func CompareSteady(first, second [2][]manifest.Object, showSecrets bool) (_ []Change, err error) {
	for side := range first {
		if first[side], _, err = steady(first[side], second[side]); err != nil {
			return nil, err
		}
	}
	return Compare(first[0], first[1], showSecrets)
}

// NextSecond waits until the clock's second has turned, so that a timestamp shows as unstable.
func NextSecond(ctx context.Context) {
	select {
	case <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))):
	case <-ctx.Done():
	}
}

// An object keeps its identity when its API version changes. Hooks may have only a generateName.
func identity(o manifest.Object) string {
	return o.Namespace + "\x00" + o.GroupKind() + "\x00" + o.Name
}

// Compare lists the objects that differ, by namespace, kind and name.
func Compare(before, after []manifest.Object, showSecrets bool) ([]Change, error) {
	type place struct {
		identity string
		nth      int
	}
	pairs := map[place]*[2]*manifest.Object{}
	var order []place
	for side, objects := range [2][]manifest.Object{before, after} {
		seen := map[string]int{}
		for i, o := range objects {
			at := place{identity(o), seen[identity(o)]}
			if seen[at.identity]++; pairs[at] == nil {
				pairs[at], order = &[2]*manifest.Object{}, append(order, at)
			}
			pairs[at][side] = &objects[i]
		}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(cmp.Compare(a.identity, b.identity), a.nth-b.nth) })
	var changes []Change
	for _, at := range order {
		old, now := pairs[at][0], pairs[at][1]
		if old != nil && now != nil && bytes.Equal(old.JSON, now.JSON) {
			continue
		}
		change, err := describe(old, now, showSecrets)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func describe(old, now *manifest.Object, showSecrets bool) (Change, error) {
	subject := *cmp.Or(now, old)
	change := Change{Action: Changed, Object: subject.String()}
	if old == nil {
		change.Action = Added
	} else if now == nil {
		change.Action = Removed
	}
	var docs [2]manifest.Map
	var texts [2][]byte
	var err error
	for side, o := range [2]*manifest.Object{old, now} {
		if o != nil {
			if docs[side], err = o.Document(); err != nil {
				return change, err
			}
		}
	}
	if isSecret(subject) && !showSecrets {
		mask(docs[0], docs[1])
	}
	for side, doc := range docs {
		if doc != nil {
			encoded, err := manifest.EncodeJSON(doc)
			if err != nil {
				return change, fmt.Errorf("%s: %w", subject, err)
			}
			texts[side] = bytes.TrimPrefix(manifest.Object{JSON: encoded}.AppendYAML(nil), []byte("---\n"))
		}
	}
	unified := linediff.Diff("", texts[0], "", texts[1])
	change.Hunks = string(unified[max(0, bytes.Index(unified, []byte("@@"))):])
	return change, nil
}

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
	hide(manifest.Child(old, "metadata", "annotations"), manifest.Child(now, "metadata", "annotations"), "kubectl.kubernetes.io/last-applied-configuration")
}
