package report

import (
	"path"
	"strings"

	"github.com/bowline/bowline/internal/fleet/check"
)

// warning is one of a report's Warnings. Its text may start with what it is about.
type warning struct {
	text  string
	about member
}

func (r *Report) warn(f check.Finding) {
	cause := f.Message
	// The text lacks the name of the Application's Argo CD.
	if rest, ok := strings.CutPrefix(cause, strings.TrimSpace(path.Base(f.Application)+" "+f.Object)+": "); ok {
		cause = rest
	}
	r.Warnings, r.movesMarks = append(r.Warnings, f.Message), r.movesMarks || f.Rule == check.MarkedValue
	r.causes.add(cause, warning{f.Message, member{f.Application, f.Object}})
}

// FoldedWarnings gives one cause of many warnings once, with all that they are about, unless full is set.
func (r *Report) FoldedWarnings(full bool) (texts []string) {
	const few = 3
	for cause, all := range r.causes.all() {
		var members []member
		for _, w := range all {
			if members = append(members, w.about); full || len(all) <= few {
				texts = append(texts, w.text)
			}
		}
		if !full && len(all) > few {
			texts = append(texts, strings.TrimSuffix(cause+"\n  in "+rowsOf(members, 1)[0], "\n  in "))
		}
	}
	return texts
}

func (r *Report) warnings(full bool) list {
	l := plainList("Warnings", r.FoldedWarnings(full))
	l.count = len(r.Warnings)
	return l
}
