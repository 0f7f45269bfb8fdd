package report

import (
	"fmt"
	"html"
	"strings"

	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/support/redact"
)

// mostOpenLines is how many lines of diffs a report may have, and still show them without a click.
const mostOpenLines = 40

// A section is a heading with the diffs below it.
type section struct {
	heading string
	diffs   []sectionDiff
	// text is what there is room for, and isPlaced is set once that has the heading.
	text     string
	isPlaced bool
}

type sectionDiff struct {
	action predict.Action
	// isRisky is set if the sync does more than apply it, or refuses it.
	isRisky bool
	// lead is ours, and comes before the subject.
	lead, subject, marks, hunks string
}

func (w *markdownWriter) sections(b body) (all []section) {
	if len(b.shared) > 0 {
		all = []section{{heading: "\n### In several objects\n"}}
	}
	for _, s := range b.shared {
		all[0].diffs = append(all[0].diffs, sectionDiff{
			predict.Changed, false, count(len(s.members), "object", "objects") + " ",
			strings.Join(rowsOf(s.members, 1), ""), s.marks, show(s.edits),
		})
	}
	for _, group := range b.groups {
		app, s := group[0], section{}
		if app.Name != "" {
			s.heading = fmt.Sprintf("\n### %s %s\n", span(oneLine(app.Name)), marked(app.marks(), span))
		}
		if len(group) > 1 {
			s.heading += fmt.Sprintf("The same change in %d more: %s\n",
				len(group)-1, span(redact.Clip(namesOf(group[1:]), w.each)))
		}
		if app.Moved {
			s.heading += "\n" + span(app.destination()) + "\n"
		}
		for _, c := range app.Changes {
			s.diffs = append(s.diffs, sectionDiff{c.Action, !c.isPlain(), "", oneLine(c.Object), c.marks(), c.Hunks})
		}
		all = append(all, s)
	}
	return all
}

// changes gives room first to the risky diffs, then to every heading, so that a reader learns at least which
// Applications change, and then to the other diffs.
func (w *markdownWriter) changes(b body) {
	for _, action := range []predict.Action{predict.Removed, predict.Added} {
		l := list{heading: "Applications " + string(action)}
		for _, app := range b.listed {
			if app.Action == action {
				l.add(oneLine(app.Name), app.contents())
			}
		}
		w.list(l, w.room()/2)
	}
	sections, room := w.sections(b), w.room()-w.each/4
	lines, omittedSections, omittedDiffs := 0, 0, 0
	for _, s := range sections {
		for _, d := range s.diffs {
			lines += strings.Count(d.hunks, "\n")
		}
	}
	w.open = lines <= mostOpenLines
	fits := func(s *section, text string) bool {
		if !s.isPlaced {
			text = s.heading + text
		}
		if len(text) > room {
			return false
		}
		s.text, s.isPlaced, room = s.text+text, true, room-len(text)
		return true
	}
	place := func(isNext func(sectionDiff) bool) {
		for i, s := range sections {
			for _, d := range s.diffs {
				if isNext(d) && !fits(&sections[i], w.diff(d)) {
					omittedDiffs++
				}
			}
		}
	}
	place(func(d sectionDiff) bool { return d.isRisky })
	for i := range sections {
		if !fits(&sections[i], "") {
			omittedSections++
		}
	}
	// The head already names what is removed.
	for _, action := range []predict.Action{predict.Changed, predict.Added, predict.Removed} {
		place(func(d sectionDiff) bool { return !d.isRisky && d.action == action })
	}
	for _, s := range sections {
		w.WriteString(s.text)
	}
	if omittedSections+omittedDiffs > 0 {
		fmt.Fprintf(w, "\nLeft out for length: %d of the diffs, and %d of the headings. "+
			"`bowline diff` prints them all.\n",
			omittedDiffs, omittedSections)
	}
}

func (w *markdownWriter) diff(d sectionDiff) string {
	title := func(code func(string) string) string {
		subject, marks := code(redact.Clip(d.subject, w.each)), marked(redact.Clip(d.marks, w.each), code)
		if d.lead != "" {
			return d.lead + marks + ": " + subject
		}
		return subject + " " + marks
	}
	block := fenced("diff", cut(w.fold(d.hunks), w.each))
	switch {
	case d.hunks == "":
		return "\n" + title(span) + "\n"
	case w.NoTags:
		return "\n" + title(span) + "\n\n" + block
	}
	// Markdown is not read in a line that starts with a block's tag.
	tagged := func(text string) string { return "<code>" + html.EscapeString(text) + "</code>" }
	return fmt.Sprintf("\n<details%s><summary>%s</summary>\n\n%s\n</details>\n",
		map[bool]string{true: " open"}[w.open], title(tagged), block)
}
