package explain

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

var verbs = map[Effect]string{Sets: "set by", Decides: "depends on", MaySet: "may be set by", Writes: "written by"}

// Text is the explanation for a terminal.
func (e *Explanation) Text() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(verb, where, what string) { _, _ = fmt.Fprintf(table, "  %s\t%s\t%s\n", verb, where, what) }
	_, _ = fmt.Fprintln(table, printable(e.Object))
	for _, f := range e.Fields {
		_, _ = fmt.Fprintf(table, "\n%s: %s\n", printable(f.Path), brief(f.Value))
		for _, c := range f.Causes {
			row(verbs[c.Effect], c.String(), c.setting())
			for _, output := range c.Terraform {
				row("from", "Terraform", output.String())
			}
			for _, p := range c.Through {
				row("through", p.String(), p.setting())
			}
			for _, p := range c.Beats {
				row("beats", p.String(), p.setting())
			}
		}
		if len(f.Causes) == 0 && len(e.Fields) == 1 {
			_, _ = fmt.Fprintln(table, "  no value that was tried changes it: the tool or a template works it out")
		} else if len(f.Causes) == 0 {
			_, _ = fmt.Fprintln(table, "  no value is copied here: name this field to look further")
		}
	}
	_ = table.Flush() // It writes to memory.
	var trimmed strings.Builder
	for line := range strings.Lines(out.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// String is FILE:LINE, and whose file that is.
func (p Place) String() string {
	where := p.File
	if p.Line > 0 {
		where += ":" + strconv.Itoa(p.Line)
	}
	if where != "" && p.From != "" {
		where += " in "
	}
	return printable(where + p.From)
}

func (p Place) setting() string {
	switch {
	case p.Value == "":
		return printable(p.Key)
	case p.Key == "":
		return brief(p.Value)
	}
	return printable(p.Key) + ": " + brief(p.Value)
}

func (o Output) String() string {
	text := fmt.Sprintf("the output %s of %s", o.Name, o.Source)
	if o.Serial > 0 {
		text += fmt.Sprint(", serial ", o.Serial)
	}
	if o.Locked {
		text += ", as locked"
	} else if o.Marked {
		text += ", by its mark"
	}
	return printable(text)
}

// brief keeps a value to one line. JSON has all of it.
func brief(value string) string {
	const most = 100
	if runes := []rune(value); len(runes) > most {
		value = string(runes[:most]) + "..."
	} else if value == "" {
		return `""`
	}
	return printable(value)
}

// printable keeps a repository's text from moving the cursor or starting a line.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
