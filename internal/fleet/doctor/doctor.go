// Package doctor looks for what would make Bowline fail or surprise, and says how to fix each thing.
package doctor

import (
	"fmt"
	"io"
	"strings"
)

// Level is how much a finding matters.
type Level string

// The values of Level. Only a Failure makes doctor fail.
const (
	OK      Level = "ok"
	Skipped Level = "skip"
	Warning Level = "warn"
	Failure Level = "FAIL"
)

// Finding is the result of one check. The message of a warning or a failure ends with the fix.
type Finding struct {
	Level            Level
	Subject, Message string
}

func found(level Level, subject, format string, args ...any) Finding {
	return Finding{level, subject, fmt.Sprintf(format, args...)}
}

// Failed makes a finding of one of Bowline's own errors, which name their fix.
func Failed(subject string, err error) Finding { return Finding{Failure, subject, err.Error()} }

// Report prints findings as they come, and counts them.
type Report struct {
	Out                io.Writer
	Warnings, Failures int
}

// Add prints findings.
func (r *Report) Add(findings ...Finding) {
	for _, f := range findings {
		switch f.Level {
		case Warning:
			r.Warnings++
		case Failure:
			r.Failures++
		}
		_, _ = fmt.Fprintf(r.Out, "%-4s  %s: %s\n", f.Level, f.Subject, strings.ReplaceAll(f.Message, "\n", "\n      "))
	}
}

// some lists the first few of many names.
func some(names []string) string {
	const most = 5
	if len(names) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
