// Package explain holds `bowline explain` to its promise on real charts: an edit at the place that it names changes
// the field. The edits here are made on disk and rendered by `generate`, so they share nothing with explain's own.
package explain

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	harness.Main(m)
}

// quickFields is how many seeds run, unless FIELDS says otherwise. They start at FIRST_SEED, or at 1.
const quickFields = 8

type answer struct {
	Renders int
	Fields  []struct{ Causes []cause }
}

type cause struct {
	File, From, Value, Effect string
	Line, Column              int
}

func TestEditingThePlaceChangesTheField(t *testing.T) {
	count, _ := strconv.Atoi(os.Getenv("FIELDS"))
	first, _ := strconv.Atoi(os.Getenv("FIRST_SEED"))
	first = max(first, 1)
	subjects := []*subject{newFleet(t), newCorpus(t)}
	counts, renders := map[string]int{}, []int{}
	for seed := first; seed < first+cmp.Or(count, quickFields); seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			s, random := subjects[seed%len(subjects)], rand.New(rand.NewPCG(uint64(seed), 0))
			part, objects, index, path := s.pick(t, random)
			object := objects[index]
			var got answer
			args := slices.Concat(s.explain(part), object.ExplainArgs(path), []string{"-o", "json"})
			if err := json.Unmarshal([]byte(harness.Run(t, s.command(t, args...))), &got); err != nil {
				t.Fatal(err)
			}
			renders = append(renders, got.Renders)
			was, causes := object.String(path...), got.Fields[0].Causes
			t.Logf("%s %s: %.60q, %d renders", part, object.ExplainArgs(path), was, got.Renders)
			if len(causes) == 0 {
				counts["unnamed"]++
				t.Fatal("no place is named")
			}
			verdict := causes[0].Effect
			for _, c := range causes {
				t.Logf("%s %s:%d %s %.60q", c.Effect, c.File, c.Line, c.From, c.Value)
				edited, err := s.renderEdited(t, part, c)
				switch now := counterpart(objects, edited, index); {
				case err != nil && c.Effect == "may-set":
				case err != nil:
					verdict = "refused"
					t.Errorf("an edit to %s:%d breaks the render: %v", c.File, c.Line, err)
				case now != nil && now.String(path...) == was:
					verdict = "wrong"
					t.Errorf("an edit to %s:%d leaves the field as it was", c.File, c.Line)
				}
			}
			counts[verdict]++
		})
	}
	if slices.Sort(renders); len(renders) > 0 {
		t.Logf("%v; renders: median %d, most %d", counts, renders[len(renders)/2], renders[len(renders)-1])
	}
}

// pick chooses a field that is the same at every render, since no line sets a random value.
func (s *subject) pick(
	t *testing.T, random *rand.Rand,
) (part string, objects []harness.Object, index int, path []string) {
	part = s.parts[random.IntN(len(s.parts))]
	if s.rendered[part] == nil {
		for range 2 {
			all, err := s.render(t, part)
			if err != nil {
				t.Fatal(err)
			}
			s.rendered[part] = append(s.rendered[part], all)
		}
	}
	objects, again := s.rendered[part][0], s.rendered[part][1]
	if len(objects) == 0 {
		return s.pick(t, random)
	}
	index = random.IntN(len(objects))
	paths := slices.DeleteFunc(objects[index].Paths(), func(path []string) bool {
		return objects[index].String(path...) != again[index].String(path...)
	})
	return part, objects, index, paths[random.IntN(len(paths))]
}

// counterpart goes by the object's name or, if the edit has changed that, by its place. It is nil if it is gone.
func counterpart(before, after []harness.Object, index int) harness.Object {
	for _, object := range after {
		if object.Kind() == before[index].Kind() && object.Name() == before[index].Name() {
			return object
		}
	}
	if len(after) == len(before) {
		return after[index]
	}
	return nil
}
