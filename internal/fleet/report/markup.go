package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bowline/bowline/internal/support/redact"
)

var plainWords = regexp.MustCompile(`^(?:[a-zA-Z0-9 ,;()'-]|[.:](?: |$)|\.\d)*$`)

// marked puts a text in code, unless it is plain words, which no forge takes for a link, a mention or markup.
func marked(text string, code func(string) string) string {
	if plainWords.MatchString(text) {
		return text
	}
	return code(text)
}

// cut keeps the lines that fit in room, with the fences that they will need. It first shortens the long ones, so that
// none hides those after it.
func cut(text string, room int) string {
	const shortestLine = 500
	for whole, width := text, max(room, shortestLine+1); len(text) > room && width > shortestLine; {
		width = max(shortestLine, width*3/4)
		text = clipLines(whole, width)
	}
	room = max(0, room-2*longestRun(text))
	if len(text) <= room {
		return text
	}
	end := strings.LastIndexByte(text[:room], '\n') + 1
	return text[:end] + fmt.Sprintf("... and %d more lines\n", strings.Count(text[end:], "\n"))
}

// clipLines says of each line that it cuts whether the rest may differ, since its start may be all that is read.
func clipLines(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > width {
			kept, doubt := strings.ToValidUTF8(line[:width], ""), ", which may hold more changes"
			if line[0] == ' ' {
				doubt = ""
			}
			lines[i] = fmt.Sprintf("%s[... %d bytes left out for length%s]", kept, len(line)-len(kept), doubt)
		}
	}
	return strings.Join(lines, "\n")
}

// batches puts subjects in groups of at most ten, and of size bytes. A longer subject is cut between two of its names.
func batches(subjects []string, size int) (all [][]string) {
	const most = 10
	room := 0
	add := func(subject string) {
		if len(all) == 0 || len(subject) > room || len(all[len(all)-1]) == most {
			all, room = append(all, nil), size
		}
		all[len(all)-1], room = append(all[len(all)-1], subject), room-len(subject)
	}
	for _, rest := range subjects {
		for len(rest) > size {
			// A full stop ends the row of an Application, so the names after it lose nothing.
			end := strings.LastIndex(rest[:size], ". ")
			if end < 0 {
				end = strings.LastIndex(rest[:size], ", ")
			}
			if end < 0 {
				break
			}
			add(rest[:end])
			rest = rest[end+2:]
		}
		add(redact.Clip(rest, size))
	}
	return all
}

// longestRun counts backquotes.
func longestRun(text string) int {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}

func fenced(language, text string) string {
	fence := strings.Repeat("`", max(3, longestRun(text)+1))
	return fence + language + "\n" + text + fence + "\n"
}

// span is code within a line.
func span(text string) string {
	quotes := strings.Repeat("`", longestRun(text)+1)
	if len(quotes) > 1 || text == "" {
		text = " " + text + " "
	}
	return quotes + text + quotes
}
