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

// shortenPair takes a line that goes and the one that takes its place, each with its sign. It keeps every edit.
func shortenPair(old, now string) (_, _ string) {
	end := 0
	for end+1 < min(len(old), len(now)) && old[len(old)-1-end] == now[len(now)-1-end] {
		end++
	}
	last := elide(old[len(old)-end:])
	var out [2]strings.Builder
	out[0].WriteByte(old[0])
	out[1].WriteByte(now[0])
	for old, now = old[1:len(old)-end], now[1:len(now)-end]; old != "" || now != ""; {
		same := 0
		for same < min(len(old), len(now)) && old[same] == now[same] {
			same++
		}
		kept := elide(old[:same])
		i, j := endOfEdit(old[same:], now[same:])
		out[0].WriteString(kept + old[same:same+i])
		out[1].WriteString(kept + now[same:same+j])
		old, now = old[same+i:], now[same+j:]
	}
	return out[0].String() + last, out[1].String() + last
}

// longest is the length from which a text that does not change is shortened.
const longest = 300

// endOfEdit finds the nearest offsets from which two texts are alike for long enough to be shortened, or else their
// ends. A diff of their characters would take minutes for two large texts that have nothing in common.
func endOfEdit(old, now string) (_, _ int) {
	texts, seen := [2]string{old, now}, [2]map[string]int{{}, {}}
	for at := 0; at+longest <= max(len(old), len(now)) && min(len(old), len(now)) >= longest; at++ {
		for side, text := range texts {
			if at+longest > len(text) {
				continue
			}
			run, ends := text[at:at+longest], [2]int{at, at}
			if other, found := seen[1-side][run]; found {
				ends[1-side] = other
				return ends[0], ends[1]
			} else if _, repeats := seen[side][run]; !repeats {
				seen[side][run] = at
			}
		}
	}
	return len(old), len(now)
}

// elide keeps both ends of a long text.
func elide(text string) string {
	const kept = 60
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
