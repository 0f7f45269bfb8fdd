package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// shorten leaves out of a diff's long lines what does not change, as in a dashboard that is one line of JSON.
func shorten(hunks string) string {
	lines := strings.Split(hunks, "\n")
	var removed []int
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "-"):
			removed = append(removed, i)
		case !strings.HasPrefix(line, "+"):
			removed = nil
			if strings.HasPrefix(line, " ") {
				lines[i] = elide(line)
			}
		case len(removed) > 0:
			lines[removed[0]], lines[i] = shortenPair(lines[removed[0]], line)
			removed = removed[1:]
		}
	}
	return strings.Join(lines, "\n")
}

// shortenPair takes a line that goes and the one that takes its place, each with its sign.
func shortenPair(old, now string) (_, _ string) {
	start, end, shorter := 1, 0, min(len(old), len(now))
	for start < shorter && old[start] == now[start] {
		start++
	}
	for start+end < shorter && old[len(old)-1-end] == now[len(now)-1-end] {
		end++
	}
	around := func(line string) string {
		return elide(line[:start]) + line[start:len(line)-end] + elide(line[len(line)-end:])
	}
	return around(old), around(now)
}

// elide keeps both ends of a long text.
func elide(text string) string {
	const longest, kept = 300, 60
	if len(text) <= longest {
		return text
	}
	from, to := kept, len(text)-kept
	for !utf8.RuneStart(text[from]) {
		from--
	}
	for !utf8.RuneStart(text[to]) {
		to--
	}
	return fmt.Sprintf("%s[... %d bytes unchanged ...]%s", text[:from], to-from, text[to:])
}
