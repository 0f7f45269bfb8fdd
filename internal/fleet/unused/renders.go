package unused

import (
	"bytes"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
)

// obstacle says why some settings could not be tried, as the end of a warning.
type obstacle string

const (
	outOfRenders obstacle = "they would take too many renders; --fail-on unused-value lifts that limit"
	unrepeatable obstacle = "the render cannot be repeated with changed values, as when it runs a command"
	// unreachable stops only the trials of some settings.
	unreachable obstacle = "the chart fails when it is led to the templates that name them"
)

// try reports whether the render gave objects. What it says is worth nothing once the side has an obstacle.
func (s *side) try(edits ...trials.Edit) (objects []manifest.Object, rendered bool) {
	if *s.left <= 0 && s.obstacle == "" {
		s.obstacle = outOfRenders
	}
	if s.obstacle != "" || s.ctx.Err() != nil {
		return nil, false
	}
	*s.left--
	objects, err := s.bench.Try(s.ctx, nil, edits...)
	switch {
	case err == nil:
		s.repeats = true
	case len(edits) == 0:
		s.obstacle = unrepeatable
	case !s.repeats:
		// The edits are to blame only if it renders without them.
		s.try()
	}
	return objects, err == nil
}

// once answers a question that many settings ask.
func (s *side) once(question [3]string, answer func() bool) bool {
	if _, known := s.effects[question]; !known {
		s.effects[question] = answer()
	}
	return s.effects[question]
}

// world is the side with some edits that every render has, and the objects that those give.
type world struct {
	*side
	with    []trials.Edit
	objects []manifest.Object
}

func (s *side) asItIs() world { return world{side: s, objects: s.step.Objects} }

// and is the world with more edits, if that renders.
func (w world) and(edits ...[]trials.Edit) (_ world, rendered bool) {
	w.with = slices.Concat(w.with, slices.Concat(edits...))
	w.objects, rendered = w.try(w.with...)
	return w, rendered
}

func (w world) isChangedBy(edits ...trials.Edit) bool {
	now, rendered := w.try(slices.Concat(edits, w.with)...)
	return !rendered || !sameObjects(w.objects, now)
}

func sameObjects(a, b []manifest.Object) bool {
	return slices.EqualFunc(a, b, func(a, b manifest.Object) bool { return bytes.Equal(a.JSON, b.JSON) })
}

var goTemplate = []byte(`"goTemplate":true`)

// isDead reports whether some settings can be changed, emptied and removed with no effect on the objects. They change
// to another type where that is allowed, so that even a comparison with a value which they do not have fails. Removal
// is for a chart that looks only at whether a key is there.
func (w world) isDead(group ...*setting) bool {
	var other, nothing, gone []trials.Edit
	for _, set := range group {
		textOnly := set.rule.textOnly || set.rule.isParameter && !bytes.Contains(w.step.Manifest.JSON, goTemplate)
		for _, v := range set.values {
			switch gone = append(gone, v.Removals()[0]); {
			case v.IsSwitch(), set.rule.isImage:
				other = append(other, v.Vary(0).Edit)
			case textOnly:
				other, nothing = append(other, v.Replace(0).Edit), append(nothing, v.Become(`""`))
			default:
				other, nothing = append(other, v.Become(`{"zq": "zq"}`)), append(nothing, v.Become(`""`))
			}
		}
	}
	return !slices.ContainsFunc([][]trials.Edit{other, nothing, gone}, func(edits []trials.Edit) bool {
		return len(edits) > 0 && w.isChangedBy(edits...)
	})
}

// dead keeps the settings that reach no object. Those that an obstacle leaves in doubt go to the side's untried.
func (w world) dead(group []*setting) []*setting { return w.halve(w.uncopied(group)) }

func (w world) halve(group []*setting) []*setting {
	switch half := len(group) / 2; {
	case len(group) == 0 || w.isDead(group...):
		return group
	case w.obstacle != "":
		w.untried = append(w.untried, group...)
	case half > 0:
		return slices.Concat(w.halve(group[:half]), w.halve(group[half:]))
	}
	return nil
}

// uncopied gives each setting a marker, and drops those whose markers land in an object. So one render clears any
// number of the values that a chart only copies.
func (w world) uncopied(group []*setting) []*setting {
	if len(group) < 2 || w.obstacle != "" {
		return group
	}
	var edits []trials.Edit
	markers := map[*setting]string{}
	for i, set := range group {
		variant := set.values[0].Mark(i)
		edits, markers[set] = append(edits, variant.Edit), variant.Marker
	}
	objects, rendered := w.try(slices.Concat(edits, w.with)...)
	if half := len(group) / 2; !rendered {
		return slices.Concat(w.uncopied(group[:half]), w.uncopied(group[half:]))
	}
	gained := compare(w.objects, objects).gained
	return slices.DeleteFunc(slices.Clone(group), func(set *setting) bool {
		return strings.Contains(gained, markers[set])
	})
}

// reads reports whether renders have shown that some settings are read.
func (s *side) reads(group ...*setting) bool {
	var places []string
	for _, set := range group {
		id := set.id()
		places = append(places, id[:]...)
	}
	return s.once([3]string{"reads", strings.Join(places, "\n")}, func() bool {
		return !s.asItIs().isDead(group...) && s.obstacle == "" && s.ctx.Err() == nil
	})
}

// takesAsValues reports whether the render uses the place that a setting is in. A chart is given every file of its
// directory, and a helmfile has values for environments and releases that this Application does not choose.
func (s *side) takesAsValues(set *setting) bool {
	edit, place := set.file().Spoil(), ""
	if v := set.values[0]; set.rule.broken != "" {
		edit, place = v.BecomeAbove(set.depth, set.rule.broken), v.Path[:set.depth].String()
	} else if set.rule != wholeFile || set.file().IsDefaults {
		return true
	}
	return s.once([3]string{"takes", set.file().Slot, place}, func() bool {
		_, rendered := s.try(edit)
		return !rendered
	})
}
