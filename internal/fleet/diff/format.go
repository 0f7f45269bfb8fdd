package diff

import (
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode"
)

const (
	// GitHub takes 65,536 characters in a comment.
	maxMarkdown = 60_000
	// One object may not crowd out the rest.
	maxMarkdownObject = 10_000
)

// Summary counts the changes in one line.
func Summary(changes []Change) string {
	if len(changes) == 0 {
		return "No changes."
	}
	counts := map[Action]int{}
	for _, change := range changes {
		counts[change.Action]++
	}
	return fmt.Sprintf("%d added, %d changed, %d removed.", counts[Added], counts[Changed], counts[Removed])
}

func (c Change) title() string {
	if strings.ContainsFunc(c.Object, unicode.IsControl) {
		return strconv.Quote(c.Object)
	}
	return c.Object
}

// Text is for a terminal or a log. Like diff, it is empty when nothing changes.
func Text(changes []Change, colour bool) string {
	var out strings.Builder
	write := func(style, line string) {
		if colour && style != "" {
			line = "\x1b[" + style + "m" + line + "\x1b[0m"
		}
		out.WriteString(line + "\n")
	}
	for _, change := range changes {
		write("1", fmt.Sprintf("%s (%s)", change.title(), change.Action))
		for line := range strings.Lines(change.Hunks) {
			write(map[byte]string{'+': "32", '-': "31", '@': "36"}[line[0]], strings.TrimSuffix(line, "\n"))
		}
		write("", "")
	}
	if len(changes) > 0 {
		write("1", Summary(changes))
	}
	return out.String()
}

// Markdown fits a pull request comment, and says what it had to leave out. Removals come first,
// since they are what a reviewer must not miss.
func Markdown(changes []Change) string {
	var out strings.Builder
	out.WriteString("**" + Summary(changes) + "**\n")
	omitted := 0
	for _, action := range []Action{Removed, Changed, Added} {
		for _, change := range changes {
			if change.Action != action {
				continue
			}
			if section := change.markdown(); out.Len()+len(section) <= maxMarkdown {
				out.WriteString(section)
			} else {
				omitted++
			}
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&out, "\nLeft out for length: %d of the objects. `bowline diff` prints them all.\n", omitted)
	}
	return out.String()
}

func (c Change) markdown() string {
	hunks := c.Hunks
	if len(hunks) > maxMarkdownObject {
		end := strings.LastIndexByte(hunks[:maxMarkdownObject], '\n') + 1
		hunks = hunks[:end] + fmt.Sprintf("... and %d more lines\n", strings.Count(hunks[end:], "\n"))
	}
	fence := "```"
	for strings.Contains(hunks, fence) {
		fence += fence
	}
	return fmt.Sprintf("\n<details><summary><code>%s</code> %s</summary>\n\n%sdiff\n%s%s\n\n</details>\n", html.EscapeString(c.title()), c.Action, fence, hunks, fence)
}
