package explain

import (
	"cmp"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
)

// Changing every value at once breaks nearly any render, so candidates are tried in tiers, the likeliest first.

// tier tries what pick gives for each quest that still wants it.
func (s *search) tier(wanted func(*quest) bool, pick func(*quest) []*trials.Value) {
	s.test(wanted, s.gather(wanted, pick))
}

func (s *search) gather(wanted func(*quest) bool, pick func(*quest) []*trials.Value) (all []candidate) {
	places := map[trials.Spot]int{}
	for _, q := range s.quests {
		if !wanted(q) {
			continue
		}
		for _, v := range pick(q) {
			if s.tried[v.Spot()] || slices.ContainsFunc(s.without, func(e trials.Edit) bool { return e.Covers(v) }) {
				continue
			}
			i, known := places[v.Spot()]
			if !known {
				i, places[v.Spot()], all = len(all), len(all), append(all, candidate{Value: v})
			}
			all[i].quests = append(all[i].quests, q)
		}
	}
	return all
}

// test keeps switches apart, since one that turns the object off would hide the markers of all the others.
func (s *search) test(wanted func(*quest) bool, all []candidate) {
	var groups [2][]candidate
	for _, c := range all {
		// With several quests, a value that one has ruled out is still to be tried for the others.
		if s.tried[c.Spot()] = len(s.quests) == 1; c.IsSwitch() {
			groups[1] = append(groups[1], c)
		} else {
			groups[0] = append(groups[0], c)
		}
	}
	for _, group := range groups {
		// That is enough for each quest's cause, and for a few values that break the render.
		const spare = 4
		s.wanted, s.left = wanted, (len(s.quests)+spare)*(bits.Len(uint(len(group)))+1)
		s.narrow(group)
	}
}

// copies finds the values and the words that land in the fields.
func (s *search) copies() {
	open, unset := (*quest).isOpen, func(q *quest) bool { return !q.has(Sets) }
	s.tier(unset, func(q *quest) []*trials.Value {
		return append(nearest(q, s.equal(q)), s.occurrences(q, func(w *trials.Value) bool {
			return w.StandsUnder(q.path.LastKey()) || strings.Contains(w.Text, "\n") || q.isKey && w.IsKey
		})...)
	})
	s.tier(unset, s.equal)
	s.tier(open, func(q *quest) []*trials.Value {
		return s.values(func(v *trials.Value) bool {
			// A value may itself be a template, which a chart gives to tpl.
			isTemplate := len(s.quests) == 1 && strings.Contains(v.Text, "{{") && s.Kind == fleet.ApplicationKind
			return !v.IsBlank() && v.Text != q.text && shows(q.rest, v.Text) || isTemplate
		})
	})
	s.tier(unset, func(q *quest) []*trials.Value {
		return s.occurrences(q, func(w *trials.Value) bool { return !w.IsKey })
	})
	s.tier(open, func(q *quest) []*trials.Value { return s.words(q, false) })
	s.tier(unset, func(q *quest) []*trials.Value {
		return s.occurrences(q, func(w *trials.Value) bool { return w.IsKey && !w.File.IsTemplate })
	})
}

// literals finds what a template adds to a field that is mostly its own work.
func (s *search) literals() {
	s.tier(func(q *quest) bool { return q.isOpen() && 2*len(q.rest) > len(q.text) },
		func(q *quest) []*trials.Value { return s.words(q, true) })
}

// cuttings finds the value that a field, or the last part of it, is cut from, as 1.2 is from v1.2-alpine, or that it
// has in another case.
func (s *search) cuttings() {
	const shortest = 3
	s.tier((*quest).isOpen, func(q *quest) (found []*trials.Value) {
		part := strings.TrimFunc(q.rest, func(r rune) bool { return !isAlphanumeric(r) })
		// What is left of a field is most often a template's own text, which long values have in them by chance.
		for _, v := range s.values(func(v *trials.Value) bool { return !q.has(Sets) || 2*len(part) > len(v.Text) }) {
			if piece := v.Piece(part); piece != nil && len(part) >= shortest {
				found = append(found, piece)
			}
		}
		return found
	})
}

func isUnwritten(q *quest) bool { return !q.has(Sets) && q.writer == nil }

// actions finds the line of a template that prints a field, where no value is copied into it. A helmfile's comes before
// a chart's, which would only pass it on.
func (s *search) actions() {
	s.tier(isUnwritten, func(*quest) []*trials.Value { return s.computed() })
	s.tier(isUnwritten, func(q *quest) (found []*trials.Value) {
		for _, f := range s.files {
			if f.IsTemplate {
				found = append(found, f.ActionsUnder(q.path.LastKey())...)
			}
		}
		return found
	})
}

// influences looks among all other values for one that a field is worked out from.
func (s *search) influences() {
	unexplained := func(q *quest) bool { return len(q.hits) == 0 }
	s.pointers(unexplained, func(*quest) []*trials.Value {
		return s.values(func(v *trials.Value) bool { return strings.Contains(v.Text, "ref+") })
	})
	for _, ofChart := range []bool{false, true} {
		s.tier(unexplained, func(*quest) []*trials.Value {
			return s.values(func(v *trials.Value) bool {
				// What says which object this is, or where its sources are, would only break the render.
				isSetting := v.File.IsManifest && !strings.Contains(v.Path.Keys(), "source")
				return !v.IsBlank() && !isSetting && (v.File.IsDefaults || v.File.Packaged) == ofChart
			})
		})
	}
}

func (s *search) pointers(wanted func(*quest) bool, pick func(*quest) []*trials.Value) {
	all := s.gather(wanted, pick)
	for i := range all {
		all[i].isPointer = true
	}
	s.test(wanted, all)
}

var outputPlaceholder = regexp.MustCompile(`<tf:[^<>\n]*>`)

// placeholders are those that have an output's name in them.
func (l *level) placeholders(output string) (found []*trials.Value) {
	for _, f := range l.files {
		if f.Packaged || f.IsTemplate {
			continue
		}
		texts := outputPlaceholder.FindAllString(f.Text(), -1)
		for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
			if hasPart(text, output) {
				whole := only(f.Values(), func(v *trials.Value) bool { return v.Text == text })
				found = slices.Concat(found, whole, f.Occurrences(text))
			}
		}
	}
	return found
}

func (l *level) values(keep func(*trials.Value) bool) (found []*trials.Value) {
	for _, f := range l.files {
		found = append(found, only(f.Values(), func(v *trials.Value) bool { return !v.IsComputed() && keep(v) })...)
	}
	return found
}

// computed are the values that a template's action makes, outside any chart's templates.
func (l *level) computed() (found []*trials.Value) {
	for _, f := range l.files {
		if !f.Packaged && !f.IsDefaults {
			found = append(found, only(f.Values(), (*trials.Value).IsComputed)...)
		}
	}
	return found
}

func only(values []*trials.Value, keep func(*trials.Value) bool) []*trials.Value {
	return slices.DeleteFunc(slices.Clone(values), func(v *trials.Value) bool { return !keep(v) })
}

func (l *level) equal(q *quest) []*trials.Value {
	return l.values(func(v *trials.Value) bool { return v.Text == q.text })
}

// nearest keeps the values whose paths end most like the field's.
func nearest(q *quest, values []*trials.Value) []*trials.Value {
	most := 0
	for _, v := range values {
		most = max(most, v.Path.CommonEnd(q.path))
	}
	return slices.DeleteFunc(values, func(v *trials.Value) bool { return v.Path.CommonEnd(q.path) < most })
}

func (l *level) occurrences(q *quest, keep func(*trials.Value) bool) (found []*trials.Value) {
	for _, f := range l.files {
		if !f.Data && f.Ciphertext == nil {
			found = append(found, only(f.Occurrences(q.text), keep)...)
		}
	}
	return found
}

// words are the longest that the rest of a field has, either in the charts or in the other files.
func (l *level) words(q *quest, ofCharts bool) (found []*trials.Value) {
	const most = 64
	for _, f := range l.files {
		if !f.Data && f.Ciphertext == nil && ofCharts == (f.IsTemplate || f.IsDefaults || f.Packaged) {
			found = append(found, only(f.WordsIn(q.rest), func(w *trials.Value) bool { return !w.IsKey })...)
		}
	}
	slices.SortStableFunc(found, func(a, b *trials.Value) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	return found[:min(most, len(found))]
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// shows reports whether a text has a value in it, as that is written or as a template prints it.
func shows(text, value string) bool {
	return hasPart(text, value) || hasPart(text, trials.Printed(value))
}

func hasPart(text, part string) bool { return trials.CountParts(text, part) > 0 }
