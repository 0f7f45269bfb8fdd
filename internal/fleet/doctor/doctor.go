// Package doctor looks for what would make Bowline fail or surprise, and says how to fix each thing.
package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/support/redact"
)

// Finding is the result of one check. Only a check.Failure makes doctor fail.
type Finding = check.Finding

// Print writes findings and a count of them, and returns how many are failures. A secret may be in the name of an
// object or of a field.
func Print(w io.Writer, findings []Finding, secrets mask.Mask) (failures int, err error) {
	count := map[check.Level]int{}
	cause := func(f Finding) Finding {
		f.Application = ""
		return f
	}
	sharedBy := map[Finding][]string{}
	for _, f := range findings {
		if count[f.Level]++; f.Application != "" && (f.Level == check.Warning || f.Level == check.Failure) {
			sharedBy[cause(f)] = append(sharedBy[cause(f)], f.Application)
		}
	}
	const few = 3
	isTold := map[Finding]bool{}
	for _, f := range findings {
		text := line(f)
		if names := sharedBy[cause(f)]; len(names) > few && f.Application != "" {
			if isTold[cause(f)] {
				continue
			}
			isTold[cause(f)] = true
			text += "\n  the same in the Applications " + strings.Join(names[1:], ", ")
		}
		text = redact.Printable(secrets.Message(text))
		_, _ = fmt.Fprintf(w, "%-4s  %s\n", f.Level, strings.ReplaceAll(text, "\n", "\n      "))
	}
	_, err = fmt.Fprintf(w, "\nFailures: %d. Warnings: %d.\n", count[check.Failure], count[check.Warning])
	return count[check.Failure], err
}

func line(f Finding) string {
	text := f.Message
	if f.When != "" {
		text += " (" + f.When + ")"
	}
	if check.IsRule(f.Rule) && f.Object+f.Field != "" || f.Rule == check.Refused {
		text = f.Rule + ": " + text
	}
	return f.Subject() + ": " + text
}

// checkEach checks up to limit items at once, and gives the findings in the order of the items.
func checkEach[T any](items []T, limit int, run func(T) []Finding) []Finding {
	findings := make([][]Finding, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			findings[i] = run(item)
			return nil
		})
	}
	_ = group.Wait() // Every error is a finding.
	return slices.Concat(findings...)
}
