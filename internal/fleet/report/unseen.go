package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/support/redact"
)

// Reached lists what was not checked, and may be changed. If there is any, the report is not the whole truth.
func (r *Report) Reached() []predict.Unseen {
	return slices.DeleteFunc(slices.Clone(r.Unseen), func(u predict.Unseen) bool { return !u.Reached })
}

// HasChanges also counts a finding, a marked value and an Application that is mended, though no object shows them.
func (r *Report) HasChanges() bool {
	return len(r.Applications)+len(r.Findings) > 0 || r.movesMarks ||
		slices.ContainsFunc(r.Unseen, func(u predict.Unseen) bool { return u.Mended })
}

// cause is what several things that were not checked may have in common.
type cause struct {
	Side, Message   string
	Reason          fleet.Reason
	Reached, Mended bool
}

func byCause(all []predict.Unseen) (causes ordered[cause, fleet.Failure]) {
	for _, u := range all {
		causes.add(cause{u.Side, fleet.CauseOf(u.Message), u.Reason, u.Reached, u.Mended},
			fleet.Failure{Subject: u.Subject, Err: errors.New(u.Message)})
	}
	return causes
}

// Err gives each cause of what is Reached once, in full, or is nil. Sides name what is before and after the change.
func (r *Report) Err(sides [2]string) error {
	when := map[string]string{
		"before": "before the change, in " + sides[0], "after": "after the change, in " + sides[1],
		"both": "before and after the change",
	}
	var all []error
	causes := byCause(r.Reached())
	for u, failures := range causes.all() {
		all = append(all, fmt.Errorf("%s\n  %s", fleet.Together(failures), when[u.Side]))
	}
	if r.Advice != "" {
		all = append(all, errors.New(r.Advice))
	}
	return errors.Join(all...)
}

// notChecked starts with what the change reaches. The whole cause of such a failure is given, within room bytes for
// them all. Everything else takes one line.
func (r *Report) notChecked(full bool, room int) list {
	const longestLine = 300
	l, others := list{heading: "Not checked"}, list{}
	causes, failures := byCause(r.Unseen), byCause(r.Reached())
	room /= max(1, len(failures.keys))
	for u, all := range causes.all() {
		cause, _, _ := strings.Cut(redact.Printable(u.Message), "\n")
		cause = redact.Clip(cause, longestLine)
		when := map[string]string{"before": "before", "after": "after", "both": "before and after"}[u.Side]
		for group := range slices.Chunk(all, map[bool]int{true: 1, false: len(all)}[full]) {
			subject := cmp.Or(oneLine(fleet.NameAll(group)), "The directory")
			message := group[0].Err.Error()
			if slices.ContainsFunc(group, func(f fleet.Failure) bool { return f.Err.Error() != message }) {
				message = fleet.Together(group)
			}
			switch title := subject + ", " + when + " the change"; {
			case u.Mended:
				others.add(subject+", which the change mends: "+cause, "")
			case !u.Reached:
				others.add(subject+", which the change does not touch: "+cause, "")
			case !u.Reason.IsFailure():
				l.add(title+": "+cause, "")
			case room > 40:
				l.add(title, redact.Clip(message, room))
			default:
				l.add(title, "")
			}
		}
	}
	if command, notes, has := strings.Cut(r.Advice, "\n"); has {
		l.add(oneLine(command), notes)
	}
	l.fails = l.count > 0
	l.entries, l.count = append(l.entries, others.entries...), len(r.Unseen)
	return l
}
