package apiserver

import (
	"maps"
	"math/rand"
	"os"
	"slices"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/bowline/bowline/internal/manifest"
)

// thin removes or empties something at a random depth, in place where it can.
func thin(random *rand.Rand, node any) any {
	switch node := node.(type) {
	case manifest.Map:
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(node)), func(key string) bool {
			return key == "apiVersion" || key == "kind"
		})
		if len(keys) == 0 || random.Intn(12) == 0 && node["kind"] == nil {
			return manifest.Map{}
		}
		key := keys[random.Intn(len(keys))]
		if node[key] = thin(random, node[key]); random.Intn(8) == 0 || node[key] == nil && random.Intn(4) > 0 {
			delete(node, key)
		}
		return node
	case []any:
		if len(node) == 0 || random.Intn(12) == 0 {
			return []any{nil, []any{}}[random.Intn(2)]
		}
		i := random.Intn(len(node))
		node[i] = thin(random, node[i])
		// No server stores an item that has no key.
		if item, isMap := node[i].(manifest.Map); node[i] == nil || isMap && len(item) == 0 || random.Intn(4) == 0 {
			return slices.Delete(node, i, i+1)
		}
		return node
	}
	return nil
}

func TestPruningEqualsTheUpdaters(t *testing.T) {
	text, err := os.ReadFile("../../../test/apiserver/testdata/objects.yaml")
	if err != nil {
		t.Fatal(err)
	}
	docs, _ := manifest.Parse(text)
	objects, err := manifest.FromDocuments(docs, "objects.yaml")
	if err != nil {
		t.Fatal(err)
	}
	server, random, pruned := New(Cluster{}, &Schemas{}), rand.New(rand.NewSource(1)), 0
	for i := range 2000 {
		before := server.attempt(nil, documentOf(objects[i%len(objects)]), ServerSideApply)
		after := server.attempt(nil, documentOf(objects[i%len(objects)]), ServerSideApply)
		for _, doc := range []manifest.Map{after.doc, before.doc, after.doc}[:1+i%3] {
			thin(random, doc)
		}
		stored := before.assume()
		applied, oldErr := before.kind.typed(before.doc, typed.AllowDuplicates)
		config, newErr := before.kind.typed(after.doc)
		if stored == nil || oldErr != nil || newErr != nil {
			continue
		}
		doc, _ := parse(stored.json)
		live, err := before.kind.typed(doc, typed.AllowDuplicates)
		if err != nil {
			continue
		}
		want, wantErr := update(live, applied, config)
		got, err := mergeAndPrune(live, applied, config)
		if (err == nil) != (wantErr == nil) || err == nil && !value.Equals(got.AsValue(), want.AsValue()) {
			t.Errorf("from %s\nto %s\nthe updater gives %s", encode(before.doc), encode(after.doc),
				value.ToString(want.AsValue()))
		}
		c, err := applied.Compare(config)
		if err == nil && !c.Removed.Empty() && !needsUpdater(applied, config, c.Removed) {
			pruned++
		}
	}
	if pruned < 500 {
		t.Errorf("only %d writes were pruned without the updater", pruned)
	}
}
