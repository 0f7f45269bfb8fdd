package unused

import (
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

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
		forced, rendered := w.and(on)
		if !rendered && innermost != "" && !s.readsBelow(innermost) && s.obstacle == "" {
			// A feature often needs more than its switch. A value that a template names may be only for its checks.
			if group = slices.DeleteFunc(group, s.namesLastKey); len(group) == 0 {
				return nil
			} else if forced, rendered = w.and(on, s.leniency()); !rendered {
				return slices.DeleteFunc(group, func(set *setting) bool { return !s.resemblesSwitch(set) })
			}
		}
		if rendered {
			w, group = forced, forced.dead(group)
		}
	}
	return w.withBranchesTaken(group)
}

// withBranchesTaken decides the ifs alone first, since a template may fail on what a with or a range is filled with.
// If no filler will do, it is not known whether the templates read what they name. Nor is it if their checks are off.
func (w world) withBranchesTaken(group []*setting) []*setting {
	var tried []trials.Edit
	rendered, isLenient := true, false
	for _, filler := range []trials.Filler{trials.NoFiller, trials.MapFiller, trials.TextFiller} {
		conditions := w.conditionsAround(group, filler)
		if len(conditions) == 0 || slices.Equal(conditions, tried) {
			continue
		}
		var forced world
		if forced, rendered = w.and(conditions); !rendered && len(w.leniency()) > 0 {
			forced, rendered = w.and(conditions, w.leniency())
			isLenient = isLenient || rendered
		}
		if tried = conditions; rendered {
			if group = forced.dead(group); filler != trials.NoFiller {
				break
			}
		}
	}
	return slices.DeleteFunc(group, func(set *setting) bool {
		isInDoubt := (!rendered || isLenient && w.namesLastKey(set)) &&
			w.obstacle == "" && w.names(fromValues(keysOf(set)))
		if isInDoubt {
			w.unreached = append(w.unreached, set)
		}
		return isInDoubt
	})
}

// resemblesSwitch reports whether a setting is a switch that is spelt almost as one beside it, which is off.
func (s *side) resemblesSwitch(set *setting) (found bool) {
	const slips = 2
	s.each(func(key string, other *setting) {
		found = found || set.isSwitch() && other.values[0].IsOff() && key != set.key &&
			holder(key) == holder(set.key) &&
			levenshtein.Distance(strings.ToLower(key), strings.ToLower(set.key), nil) <= slips
	})
	return found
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
