package trials

import (
	"regexp"
	"strings"
)

// opening finds an action's keyword, the variables that it declares, and the rest of it.
var opening = regexp.MustCompile(`(?s)^\{\{-?\s*((?:else\s+)?(?:if|with)|else|end|range|define|block)\b` +
	`(\s*\$\w*(?:\s*,\s*\$\w*)?\s*:?=)?(.*?)(?:\s-)?\}\}$`)

// Filler is what a with, a range or the variable of an if is given in the place of a value that is empty.
type Filler string

const (
	// NoFiller leaves each with and range as it is.
	NoFiller Filler = ""
	// MapFiller suits a template that looks into the value, and TextFiller one that gives it to a function.
	MapFiller  Filler = `(dict "zq" (dict))`
	TextFiller Filler = `"zq"`
)

// branch is one of a block. The zero value has no condition.
type branch struct {
	// keyword has no else.
	keyword   string
	declares  bool
	condition span
}

// Conditions returns edits that decide each if, with and range around the actions which a pattern matches, so that the
// template comes to them. Whether a value then reaches anything is for a render to say.
func (f *File) Conditions(pattern *regexp.Regexp, filler Filler) (edits []Edit) {
	if !pattern.MatchString(f.Text()) {
		return nil
	}
	// Each open block has its branches so far.
	var blocks [][]branch
	for _, at := range f.actions() {
		action, keyword, opened := f.Text()[at.start:at.end], "", branch{}
		if m := opening.FindStringSubmatchIndex(action); m != nil {
			keyword = action[m[2]:m[3]]
			opened = branch{
				strings.TrimSpace(strings.TrimPrefix(keyword, "else")), m[4] >= 0,
				span{at.start + m[6], at.start + m[7]},
			}
		}
		last := len(blocks) - 1
		isElse := strings.HasPrefix(keyword, "else") && last >= 0
		if isElse {
			// An action is not under its own condition.
			blocks[last] = append(blocks[last], branch{})
		}
		if pattern.MatchString(action) {
			edits = append(edits, f.decide(blocks, filler)...)
		}
		switch {
		case isElse:
			blocks[last][len(blocks[last])-1] = opened
		case keyword == "end":
			blocks = blocks[:max(0, last)]
		case keyword != "":
			blocks = append(blocks, []branch{opened})
		}
	}
	return edits
}

// decide makes each block take its last branch.
func (f *File) decide(blocks [][]branch, filler Filler) (edits []Edit) {
	for _, branches := range blocks {
		for i, b := range branches {
			own := f.Text()[b.condition.start:b.condition.end]
			if outcome := b.outcome(own, i == len(branches)-1, filler); outcome != "" {
				edits = append(edits, Edit{f, b.condition.start, b.condition.end, " " + outcome})
			}
		}
	}
	return edits
}

// outcome is empty for a condition that stays. One whose value the block can use keeps that value, if it has any.
func (b branch) outcome(own string, isTaken bool, filler Filler) string {
	own = "or (" + strings.TrimSpace(own) + ") "
	switch isIf := b.keyword == "if"; {
	case !isIf && (filler == NoFiller || b.keyword != "with" && b.keyword != "range"):
		return ""
	case b.keyword == "range" && isTaken:
		return own + `(dict "zq" ` + string(filler) + ")"
	case b.keyword == "range":
		return "list"
	case !isTaken:
		return "false"
	case isIf && (!b.declares || filler == NoFiller):
		return "true"
	}
	return own + string(filler)
}

// demand finds where an action calls a function that stops the render, with the message of a required.
var demand = regexp.MustCompile(`[{(|-]\s*(fail|required(?:\s+"(?:[^"\\]|\\.)*")?)[\s)}]`)

// Leniency returns edits with which a template goes on where it would stop for a value that it lacks.
func (f *File) Leniency() (edits []Edit) {
	for _, at := range f.actions() {
		for _, m := range demand.FindAllStringSubmatchIndex(f.Text()[at.start:at.end], -1) {
			edit := Edit{f, at.start + m[2], at.start + m[3], "default " + string(TextFiller)}
			switch f.Text()[edit.start:edit.end] {
			case "fail":
				edit.text = `and ""`
			case "required":
				edit.text = "default"
			}
			edits = append(edits, edit)
		}
	}
	return edits
}
