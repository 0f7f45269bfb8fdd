package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/support/redact"
)

// CommentLimit leaves room within the 65,536 characters that GitHub takes in a comment.
const CommentLimit = 60_000

type markdownWriter struct {
	strings.Builder
	Layout
	// each is the most that one object or one entry may take, so that it does not crowd out the rest.
	each int
	open bool
}

func (w *markdownWriter) room() int { return w.Limit - w.Len() }

// Markdown is for a pull request's comment. What is risky comes first and is the last to be cut, and it says what it
// leaves out. All that comes from a repository is in code, so it stays text.
func (r *Report) Markdown(layout Layout) string {
	// The headings and the last lines are written even where there is no room.
	const reserve = 2000
	assumed := marked(redact.Clip(oneLine(r.Assumed), reserve), span)
	layout.Limit = cmp.Or(layout.Limit, math.MaxInt32) - reserve - len(assumed)
	w := &markdownWriter{Layout: layout, each: layout.Limit / 6}
	w.WriteString("**" + r.Verdict() + "**\n")
	if counts := r.counts(); counts != "" {
		w.WriteString("\n" + counts + "\n")
	}
	w.head(append(r.head(layout.Full, layout.Limit/5), r.warnings(layout.Full)))
	b := r.body(layout.Full)
	w.images(b.images)
	w.list(b.routine, w.each)
	w.changes(b)
	skipped := list{heading: "Skipped"}
	skipped.addAll([]string{oneLine(strings.Join(r.Skipped, ", "))}, len(r.Skipped), "")
	w.list(skipped, w.each/2)
	if assumed != "" {
		w.WriteString("\n" + assumed + "\n")
	}
	return w.String()
}

// Comment is the Markdown with the name of its check, if that has one. A report that is nil could not be made, and
// saying so keeps an earlier one from passing for this commit's.
func Comment(r *Report, name string, layout Layout) string {
	text := "**" + fails + ": the change could not be checked.** The job's log says why.\n"
	if r != nil {
		text = r.Markdown(layout)
	}
	if name != "" {
		text = span(redact.Clip(oneLine(name), 100)) + " " + text
	}
	return text
}

// head keeps each short list whole, and gives the long ones equal shares of all the room that is left. Only a list of
// risks may crowd out the changes.
func (w *markdownWriter) head(lists []list) {
	var sizes []int
	for _, l := range lists {
		size := len(strings.Join(w.itemsOf(l), ""))
		if !l.fails && (l.rule == "" || l.rule == check.Restart) {
			size = min(size, w.each)
		}
		sizes = append(sizes, size)
	}
	const longestHeading = 100
	room, share := w.room()-len(lists)*longestHeading, 0
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		share = min(size, room/(len(sizes)-i))
		room -= share
	}
	for i, l := range lists {
		w.list(l, min(sizes[i], share))
	}
}

// list passes room only by its heading and its count of what it leaves out.
func (w *markdownWriter) list(l list, room int) {
	if l.count > 0 {
		fmt.Fprintf(w, "\n### %s (%d)\n", l.heading, l.count)
		w.items(w.itemsOf(l), room)
	}
}

func (w *markdownWriter) itemsOf(l list) (items []string) {
	for _, e := range l.entries {
		// An item is written whole or not at all, so none may grow without a bound.
		for _, subjects := range batches(e.Subjects, w.each/4) {
			items = append(items, w.item(subjects, e.Message))
		}
	}
	return items
}

func (w *markdownWriter) item(subjects []string, message string) string {
	var spans []string
	for _, subject := range subjects {
		spans = append(spans, span(subject))
	}
	item := "- " + strings.Join(spans, ", ")
	if message = redact.Clip(message, w.each); strings.Contains(message, "\n") {
		// GitLab takes a line that starts with a slash for a command.
		return item + "\n" + fenced("text", "  "+strings.ReplaceAll(message, "\n", "\n  ")+"\n")
	} else if message != "" {
		item += ": " + span(message)
	}
	return item + "\n"
}

func (w *markdownWriter) items(items []string, room int) {
	room = min(room, w.room())
	for i, item := range items {
		if room -= len(item); room < 0 {
			fmt.Fprintf(w, "\nLeft out for length: %s.\n", count(len(items)-i, "more line", "more lines"))
			return
		}
		w.WriteString(item)
	}
}

func (w *markdownWriter) images(rows []imageRow) {
	if len(rows) == 0 {
		return
	}
	var items []string
	for _, row := range rows {
		item := "|"
		for _, cell := range []string{row.Image, row.Before, row.After, check.Some(row.Applications)} {
			// Forges disagree on how to escape a bar within code, and no image has one.
			item += " " + span(strings.ReplaceAll(cell, "|", `\x7c`)) + " |"
		}
		items = append(items, item+"\n")
	}
	w.WriteString("\n| Image | Before | After | In |\n|---|---|---|---|\n")
	w.items(items, w.each)
}
