package trials

import (
	"regexp"
	"strings"
)

// opening finds the keyword that an action starts with, and in a second group the rest of it.
var opening = regexp.MustCompile(`(?s)^\{\{-?\s*(if|else\s+if|else|end|with|range|define|block)\b(.*?)(?:\s-)?\}\}$`)

// Conditions returns edits that decide each if around the actions which a pattern matches, so that the template comes
// to them. Whether a value then reaches anything is for a render to say.
func (f *File) Conditions(pattern *regexp.Regexp) (edits []Edit) {
	if !pattern.MatchString(f.Text()) {
		return nil
	}
	// Each open block has the conditions of its branches so far. A branch of any other kind has an empty one.
	var blocks [][]span
	for _, at := range f.actions() {
		action, keyword, condition := f.Text()[at.start:at.end], "", span{}
		if m := opening.FindStringSubmatchIndex(action); m != nil {
			if keyword = action[m[2]:m[3]]; strings.HasSuffix(keyword, "if") {
				condition = span{at.start + m[4], at.start + m[5]}
			}
		}
		last := len(blocks) - 1
		isElse := strings.HasPrefix(keyword, "else") && last >= 0
		if isElse {
			// An action is not under its own condition.
			blocks[last] = append(blocks[last], span{})
		}
		if pattern.MatchString(action) {
			edits = append(edits, f.decide(blocks)...)
		}
		switch {
		case isElse:
			blocks[last][len(blocks[last])-1] = condition
		case keyword == "end":
			blocks = blocks[:max(0, last)]
		case keyword != "":
			blocks = append(blocks, []span{condition})
		}
	}
	return edits
}

// decide makes each block take its last branch.
func (f *File) decide(blocks [][]span) (edits []Edit) {
	for _, conditions := range blocks {
		for i, at := range conditions {
			outcome := " false"
			if i == len(conditions)-1 {
				outcome = " true"
			}
			if at != (span{}) {
				edits = append(edits, Edit{f, at.start, at.end, outcome})
			}
		}
	}
	return edits
}
