package unused

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
)

// outsideFeatures keeps those of some dead settings that no feature would bring to life. Settings that stand side by
// side share their renders.
func (s *side) outsideFeatures(dead []*setting) (left []*setting) {
	byHolder := map[string][]*setting{}
	for _, set := range dead {
		if set.rule.isImage || set.rule.isParameter {
			left = append(left, set)
		} else if !s.isInUnreadHolder(set) {
			byHolder[holder(set.key)] = append(byHolder[holder(set.key)], set)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byHolder)) {
		left = append(left, s.withFeaturesOn(key, byHolder[key])...)
	}
	return slices.DeleteFunc(slices.Clone(dead), func(set *setting) bool { return !slices.Contains(left, set) })
}

// isInUnreadHolder reports whether a setting is in a list or a map that the chart offers, and does not read now.
func (s *side) isInUnreadHolder(set *setting) bool {
	length, v := s.declaredHolder(set), set.values[0]
	if length == 0 {
		return set.rule.then != nil && s.hasDefault(set)
	}
	return s.once([3]string{"unread", set.file().Slot, v.Path[:length].String()}, func() bool {
		// A list may start right under its key, and a text may not.
		return !s.asItIs().isChangedBy(v.BecomeAbove(length, ` "zq"`))
	}) && s.obstacle == ""
}

// withFeaturesOn keeps the settings of one holder that stay dead with the switches around them on, and also when the
// templates are led to wherever they name those settings.
func (s *side) withFeaturesOn(key string, group []*setting) []*setting {
	w := s.asItIs()
	if on, innermost := s.switchesAround(key, group); len(on) > 0 {
		if objects, rendered := s.try(on...); rendered {
			w = world{s, on, objects}
			group = w.dead(group)
		} else if innermost != "" && !s.readsBelow(innermost) && s.obstacle == "" {
			// A feature often needs more than its switch.
			return nil
		}
	}
	if conditions := s.conditionsAround(group); len(conditions) > 0 {
		with := slices.Concat(w.with, conditions)
		if objects, rendered := s.try(with...); rendered {
			group = world{s, with, objects}.dead(group)
		}
	}
	return group
}

// each visits the settings and the charts' defaults, with their keys from the top chart.
func (s *side) each(visit func(key string, set *setting)) {
	for _, set := range s.settings() {
		if !set.file().IsDefaults && !set.rule.isImage {
			visit(set.key, set)
		}
	}
	for key, defaults := range s.defaults() {
		for _, d := range defaults {
			visit(key+d.key[len(d.list()):], d)
		}
	}
}

// switchesAround turns on those in a holder and in what holds that, and names the innermost holder that has any.
func (s *side) switchesAround(key string, except []*setting) (on []trials.Edit, innermost string) {
	s.each(func(other string, set *setting) {
		isExcepted := func(own *setting) bool { return own.key == other }
		for _, v := range set.values {
			if v.IsOff() && strings.HasPrefix(key, holder(other)) && !slices.ContainsFunc(except, isExcepted) {
				on, innermost = append(on, v.Vary(0).Edit), max(innermost, holder(other))
			}
		}
	})
	return on, innermost
}

// readsBelow reports whether any text or number in a holder has an effect.
func (s *side) readsBelow(key string) bool {
	var edits []trials.Edit
	s.each(func(other string, set *setting) {
		if v := set.values[0]; strings.HasPrefix(other, key) && !v.IsSwitch() && !v.IsBlank() {
			edits = append(edits, v.Vary(0).Edit)
		}
	})
	return len(edits) > 0 && s.asItIs().isChangedBy(edits...)
}

// conditionsAround leads the templates to the actions that end a path with one of the keys of some settings.
func (s *side) conditionsAround(group []*setting) (edits []trials.Edit) {
	var keys []string
	for _, set := range group {
		for _, key := range strings.FieldsFunc(set.key, func(r rune) bool { return strings.ContainsRune(`.[]"`, r) }) {
			keys = append(keys, regexp.QuoteMeta(strings.ToValidUTF8(key, "")))
		}
	}
	if len(keys) == 0 {
		return nil
	}
	pattern := regexp.MustCompile(`[."](` + strings.Join(keys, "|") + `)[^\w.]`)
	for _, f := range s.whole() {
		if f.IsTemplate && !f.IsProse() {
			edits = append(edits, f.Conditions(pattern)...)
		}
	}
	return edits
}
