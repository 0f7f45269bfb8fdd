package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/check"
)

// Layout says how to write a report as text or as Markdown.
type Layout struct {
	// Full shows every object of every Application, with nothing folded.
	Full bool
	// Colour is for text on a terminal.
	Colour bool
	// Limit is the most bytes of Markdown, or 0 for any number.
	Limit int
	// NoTags is for Markdown on a forge that shows HTML as it is written.
	NoTags bool
}

// fold gives the lines of a diff as they are to be shown.
func (l Layout) fold(hunks string) string {
	if l.Full {
		return hunks
	}
	return shorten(hunks)
}

// mostRows is how many rows the objects that share an edit may take.
const mostRows = 3

type textWriter struct {
	strings.Builder
	Layout
}

func (w *textWriter) line(style, line string) {
	if w.Colour && style != "" {
		line = "\x1b[" + style + "m" + line + "\x1b[0m"
	}
	w.WriteString(line + "\n")
}

func (w *textWriter) diff(hunks string) {
	for line := range strings.Lines(w.fold(hunks)) {
		w.line(map[byte]string{'+': "32", '-': "31", '@': "36"}[line[0]], strings.TrimSuffix(line, "\n"))
	}
	w.line("", "")
}

func (w *textWriter) list(style string, l list) {
	if l.count == 0 {
		return
	}
	w.line(style, l.heading+":")
	for _, e := range l.entries {
		w.line("", "  "+strings.Join(e.Subjects, "\n  "))
		for line := range strings.Lines(e.Message) {
			w.line("", "    "+strings.TrimSuffix(line, "\n"))
		}
	}
	w.line("", "")
}

// Text is for a terminal or a log. Like diff, it is empty when there is nothing to say. It names the failures,
// and leaves their causes and the warnings for standard error.
func (r *Report) Text(layout Layout) string {
	if !r.HasChanges() && len(r.Unseen)+len(r.Unread) == 0 {
		return ""
	}
	w := textWriter{Layout: layout}
	if verdict := r.Verdict(); verdict != noChanges {
		w.line("1", verdict)
		w.line("", "")
	}
	for _, l := range r.head(layout.Full, 0) {
		w.list(map[bool]string{true: "1;31", false: "1;33"}[l.fails || l.rule == check.DataLoss], l)
	}
	b := r.body(layout.Full)
	w.images(b.images)
	w.list("1", b.routine)
	for _, s := range b.shared {
		w.line("1;4", s.title())
		w.line("", "  "+strings.Join(rowsOf(s.members, mostRows), "\n  "))
		w.diff(show(s.edits))
	}
	for _, group := range b.groups {
		w.group(group)
	}
	for _, app := range b.listed {
		w.line("1;4", fmt.Sprintf("Application %s (%s)", oneLine(app.Name), app.marks()))
		w.line("", "  "+app.contents()+"\n")
	}
	applications, objects := r.Summary()
	if applications != "" {
		w.line("1", applications)
	}
	w.line("1", objects)
	if r.Assumed != "" {
		w.line("", r.Assumed)
	}
	return w.String()
}

func (w *textWriter) images(rows []imageRow) {
	if len(rows) == 0 {
		return
	}
	w.line("1", "Images:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "  %s\t%s -> %s\t%s\n", row.Image, row.Before, row.After, check.Some(row.Applications))
	}
	_ = table.Flush() // It writes to memory.
	w.line("", "")
}

func (w *textWriter) group(group []Application) {
	app := group[0]
	if app.Name != "" {
		w.line("1;4", fmt.Sprintf("Application %s (%s)", oneLine(app.Name), app.marks()))
		if len(group) > 1 {
			w.line("", "the same change in: "+namesOf(group[1:]))
		}
		if app.Moved {
			w.line("33", app.destination())
		}
		w.line("", "")
	}
	for _, change := range app.Changes {
		w.line("1", fmt.Sprintf("%s (%s)", oneLine(change.Object), change.marks()))
		w.diff(change.Hunks)
	}
}

// marks is what follows the name of an Application.
func (a Application) marks() string {
	if a.was != "" {
		return renamed + oneLine(a.was)
	}
	return string(a.Action)
}

func describe(d *application.Destination) string {
	return oneLine(strings.TrimSpace(cmp.Or(d.Server, d.Name) + " namespace " + strconv.Quote(d.Namespace)))
}

// destination describes a change of destination, or is empty.
func (a Application) destination() string {
	if !a.Moved {
		return ""
	}
	return "destination: " + describe(a.From) + " -> " + describe(a.To)
}

// contents names the destination and the objects of an Application that comes or goes.
func (a Application) contents() string {
	var objects []string
	for _, c := range a.Changes {
		name := a.member(c).object
		if c.When != "" {
			name += " (" + c.When + ")"
		}
		objects = append(objects, name)
	}
	return describe(cmp.Or(a.To, a.From, &application.Destination{})) + ": " +
		oneLine(cmp.Or(namesByKind(objects), "no objects"))
}

func namesOf(group []Application) string {
	var names []string
	for _, app := range group {
		names = append(names, oneLine(app.Name))
	}
	return strings.Join(names, ", ")
}
