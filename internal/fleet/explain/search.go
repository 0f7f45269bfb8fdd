package explain

import (
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
)

// quest is the search for one field's causes.
type quest struct {
	field
	text string
	hits []origin
	// writer is the action of a template that prints it.
	writer *trials.Value
	// rest is the text without the parts that have been accounted for.
	rest string
}

func newQuest(f field, text string) *quest { return &quest{field: f, text: text, rest: text} }

func (q *quest) has(effect Effect) bool {
	return slices.ContainsFunc(q.hits, func(o origin) bool { return o.effect == effect })
}

// isOpen reports whether any letter or digit is left to account for.
func (q *quest) isOpen() bool { return !q.has(Sets) || strings.ContainsFunc(q.rest, isAlphanumeric) }

func (q *quest) add(v *trials.Value, effect Effect) {
	if slices.ContainsFunc(q.hits, func(o origin) bool { return o.value.Spot() == v.Spot() && o.effect == effect }) {
		return
	} else if v.IsComputed() {
		if effect == Sets {
			q.writer = v
		}
	} else if q.hits = append(q.hits, origin{value: v, effect: effect}); effect == Sets && v.Text != "" {
		q.rest = strings.ReplaceAll(strings.ReplaceAll(q.rest, v.Text, " "), trials.Printed(v.Text), " ")
	}
}

// best leaves out the hits that are less sure than another, and all but the first word of each file.
func (q *quest) best() (best []origin) {
	const most = 3
	for _, effect := range []Effect{Sets, Decides, MaySet} {
		for _, hit := range q.hits {
			isRepeat := func(o origin) bool {
				return o.value.IsWord && hit.value.IsWord && o.value.File == hit.value.File
			}
			if hit.effect == effect && !slices.ContainsFunc(best, isRepeat) && (effect == Sets || len(best) < most) {
				best = append(best, hit)
			}
		}
		if len(best) > 0 {
			break
		}
	}
	for _, hit := range q.hits {
		// A name that a prefix is put before cannot change without the patches that name it.
		if hit.effect == MaySet && q.has(Sets) && len(best) < most && hit.value.Path.CommonEnd(q.path) == len(q.path) &&
			hasPart(q.rest, hit.value.Text) {
			best = append(best, hit)
		}
	}
	if q.writer != nil {
		best = append(best, origin{value: q.writer, effect: Sets})
	}
	return best
}

// candidate is a value to try, and the quests that it may answer.
type candidate struct {
	*trials.Value
	quests []*quest
	// isPointer is set if it only says where the real value is.
	isPointer bool
}

// search tests groups of candidates. A group that changes nothing is done with in one render, and so is one whose
// markers show which of them arrived. Any other is halved, so the renders grow with the logarithm of its size.
type search struct {
	*level
	quests []*quest
	// without are the edits that every render has.
	without []trials.Edit
	tried   map[trials.Spot]bool
	// wanted reports whether the tier in hand can still tell a quest anything, and left is the renders that it may use.
	wanted func(*quest) bool
	left   int
}

func (s *search) narrow(group []candidate) {
	group = slices.DeleteFunc(slices.Clone(group), func(c candidate) bool {
		return !slices.ContainsFunc(c.quests, s.wanted)
	})
	if len(group) == 0 || s.left <= 0 || s.ctx.Err() != nil {
		return
	}
	s.left--
	variants, edits := make([]trials.Variant, len(group)), slices.Clone(s.without)
	for i, c := range group {
		if variants[i] = c.Vary(i); c.isPointer {
			variants[i] = c.Replace(i)
		}
		edits = append(edits, variants[i].Edit)
	}
	now, unclear := s.try(edits...), map[*quest]string{}
	for _, q := range s.quests {
		switch text, found := now.read(q.field, false); {
		case !s.wanted(q), found && text == q.text:
		case len(group) == 1:
			q.judge(group[0], variants[0], text, found)
		case !found || !q.readMarkers(group, variants, text):
			unclear[q] = text
		}
	}
	// A number that the field has taken on points to the few candidates that were given it.
	var likely, others []candidate
	for i, c := range group {
		matters, shown := false, false
		for _, q := range c.quests {
			text, is := unclear[q]
			matters, shown = matters || is, shown || is && variants[i].Now != "" && shows(text, variants[i].Now)
		}
		if shown {
			likely = append(likely, c)
		} else if matters {
			others = append(others, c)
		}
	}
	if all := append(likely, others...); len(likely) == 0 || len(others) == 0 {
		likely, others = all[:len(all)/2], all[len(all)/2:]
	}
	s.narrow(likely)
	s.narrow(others)
}

// readMarkers reports whether the markers in a field's new text account for all of its change.
func (q *quest) readMarkers(group []candidate, variants []trials.Variant, text string) bool {
	var arrived []*trials.Value
	for i, variant := range variants {
		if variant.Marker != "" && !group[i].isPointer && strings.Contains(text, variant.Marker) {
			text, arrived = strings.ReplaceAll(text, variant.Marker, ""), append(arrived, group[i].Value)
		}
	}
	if text != q.text {
		return false
	}
	for _, v := range arrived {
		q.add(v, Sets)
	}
	return true
}

// judge takes a field that has changed, or is not found, after a change to one candidate.
func (q *quest) judge(c candidate, variant trials.Variant, text string, found bool) {
	const distinctive = 3
	switch {
	case variant.Marker != "" && strings.Contains(text, variant.Marker),
		variant.Now != "" && shows(text, variant.Now) && shows(q.text, c.Text):
		q.add(c.Value, Sets)
	case !slices.Contains(c.quests, q):
	case found:
		q.add(c.Value, Decides)
	case c.isPointer, !c.IsSwitch() && !c.IsBlank() && !c.IsKey && !c.IsPiece &&
		(c.Text == q.text || !c.IsWord && len(c.Text) >= distinctive && hasPart(q.text, c.Text)):
		q.add(c.Value, MaySet)
	}
}
