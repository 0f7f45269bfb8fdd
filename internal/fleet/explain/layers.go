package explain

import (
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
)

// maxParts bounds the parts of a field whose layers are looked for, and maxLayers those of each.
const maxParts, maxLayers = 4, 8

// beaten takes away the value that sets a field, to see which one takes over, and then that one too.
func (l *level) beaten(q *quest, winner origin) (layers []*trials.Value) {
	var without []trials.Edit
	known := []*trials.Value{winner.value}
	for _, hit := range q.hits {
		known = append(known, hit.value)
	}
	for v := winner.value; len(layers) < maxLayers && !l.isLowest(v); {
		next, edits := l.takeAway(v, q.field, without, known)
		if next == nil {
			next, edits = l.takeAway(l.carrier(v, q, without), q.field, without, known)
		}
		if v, without = next, edits; v == nil {
			break
		}
		layers, known = append(layers, v), append(known, v)
	}
	return layers
}

// takeAway returns the value that takes over from one, which may be nil, and the edits that let it.
func (l *level) takeAway(
	v *trials.Value, f field, without []trials.Edit, known []*trials.Value,
) (*trials.Value, []trials.Edit) {
	if v == nil {
		return nil, nil
	}
	for _, removal := range v.Removals() {
		edits := append(slices.Clip(without), removal)
		if next := l.successor(f, edits, known); next != nil {
			return next, edits
		}
	}
	return nil, nil
}

// carrier is the line of a helmfile's template that hands a value on to a chart, if there is one.
func (l *level) carrier(v *trials.Value, q *quest, without []trials.Edit) *trials.Value {
	candidates := only(l.computed(), func(c *trials.Value) bool { return hasPart(c.Text, v.Path.LastKey()) })
	if len(candidates) == 0 || v.File.IsDefaults || v.File.IsTemplate {
		return nil
	}
	own := newQuest(q.field, q.text)
	if len(without) > 0 {
		own.text, _ = l.try(without...).read(q.field, true)
	}
	l.search(without, own).tier(isUnwritten, func(*quest) []*trials.Value { return candidates })
	return own.writer
}

// isLowest reports whether a value is a default of a chart that has no subchart.
func (l *level) isLowest(v *trials.Value) bool {
	return v.File.IsDefaults && !slices.ContainsFunc(l.files, func(f *trials.File) bool {
		return len(f.Subcharts) > len(v.File.Subcharts)
	})
}

func (l *level) successor(f field, without []trials.Edit, known []*trials.Value) *trials.Value {
	text, found := l.try(without...).read(f, true)
	// An ApplicationSet leaves a parameter that it lacks as it is written.
	if !found || text == "" || text == "null" || l.Kind == fleet.SetKind && strings.Contains(text, "{{") {
		return nil
	}
	q := newQuest(f, text)
	s := l.search(without, q)
	for _, v := range known {
		s.tried[v.Spot()] = true
		// The other parts of the field are still there.
		if !slices.ContainsFunc(without, func(e trials.Edit) bool { return e.Covers(v) }) && v.Text != text {
			q.rest = strings.ReplaceAll(q.rest, v.Text, " ")
		}
	}
	if s.copies(); !q.has(Sets) {
		return nil
	}
	return q.best()[0].value
}
