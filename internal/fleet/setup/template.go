package setup

import (
	"regexp"
	"strconv"
	"strings"
)

// Any text of an ApplicationSet may be a template, which has to run after its values are taken out. So its actions are
// set aside, each behind one character of a private plane, and only their literals and comments ever change.

const (
	firstToken = 0xF0000
	tokens     = `\x{F0000}-\x{FFFFD}`
	// literalText also matches a comment, in which a quote opens nothing.
	literalText = `/\*.*?\*/|"(?:\\.|[^"\\\n])*"|` + "`[^`]*`" + `|'(?:\\.|[^'\\])'`
)

var (
	// action also takes a character that could be mistaken for a token.
	action  = regexp.MustCompile(`(?s)\{\{(?:` + literalText + `|.)*?}}|[` + tokens + `]`)
	literal = regexp.MustCompile(`(?s)` + literalText)
	token   = regexp.MustCompile(`[` + tokens + `]`)
	// stretch is the text between two actions, without the space around it.
	stretch = regexp.MustCompile(`[^\s` + tokens + `](?:[^` + tokens + `]*[^\s` + tokens + `])?`)
)

// aroundActions changes a text, in which it has put a token for each action, and the actions one by one.
func aroundActions(text string, changeText, changeAction func(string) string) string {
	var actions []string
	text = changeText(action.ReplaceAllStringFunc(text, func(one string) string {
		actions = append(actions, changeAction(one))
		return string(rune(firstToken + len(actions) - 1))
	}))
	return token.ReplaceAllStringFunc(text, func(one string) string { return actions[[]rune(one)[0]-firstToken] })
}

// mapLiterals changes the strings and the comment of an action. Change is also told what stands before and after one.
func mapLiterals(action string, change func(before, value, after string) string) string {
	var out strings.Builder
	end := 0
	for _, at := range literal.FindAllStringIndex(action, -1) {
		before, written, after := action[:at[0]], action[at[0]:at[1]], action[at[1]:]
		value, err := strconv.Unquote(written)
		if err != nil {
			value = strings.Trim(written, `"/*`)
		}
		if changed := change(before, value, after); changed != value && written[0] == '/' {
			written = "/* */"
		} else if changed != value {
			written = strconv.Quote(changed)
		}
		out.WriteString(action[end:at[0]] + written)
		end = at[1]
	}
	return out.String() + action[end:]
}

// blank replaces all of a text but its tokens, and the punctuation between them.
func blank(text string) string {
	return stretch.ReplaceAllStringFunc(text, func(part string) string {
		if part != text && strings.Trim(part, "/:._-") == "" {
			return part
		}
		return redacted
	})
}

// enclosed splits off a value what may open or close it, or the list or the map that it is in.
var enclosed = regexp.MustCompile(`(?s)^(["']?)(.*?)(["']?[\]}]*,?)$`)

// inside changes a value, and keeps what encloses it.
func inside(value string, change func(string) string) string {
	parts := enclosed.FindStringSubmatch(value)
	return parts[1] + change(parts[2]) + parts[3]
}
