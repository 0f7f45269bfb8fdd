package charts

import (
	"bytes"
	"regexp"
	"strings"
)

// An index is mostly versions that nobody asked for, and parsing YAML is slow. Every tool writes
// indexes in block style, where indentation alone shows where a chart and each of its versions
// begin, so the text is cut up by lines and only the chosen piece is parsed. Whatever is not plainly
// in that style is reported as such, and parsed whole.

var (
	chartLine   = regexp.MustCompile(`^(?:([\w][\w.+-]*)|"([\w.+-]+)"|'([\w.+-]+)'):( \[\])? *$`)
	versionText = regexp.MustCompile(`^(?:(v?\d+\.\d+\.[\w.+-]+)|"([\w.+-]+)"|'([\w.+-]+)') *$`)
	topLine     = regexp.MustCompile(`^(?:apiVersion|generated|entries|serverInfo|publicKeys|annotations):(?: |$)`)
)

// line is one line that holds more than a comment.
type line struct {
	start, indent int
	text          []byte
}

func (l line) startsItem() bool {
	return l.text[0] == '-' && (len(l.text) == 1 || l.text[1] == ' ')
}

func linesOf(data []byte) func(func(line) bool) {
	return func(yield func(line) bool) {
		start := 0
		for raw := range bytes.Lines(data) {
			text := bytes.TrimLeft(raw, " ")
			l := line{start: start, indent: len(raw) - len(text), text: bytes.TrimSuffix(text, []byte("\n"))}
			start += len(raw)
			if len(l.text) > 0 && l.text[0] != '#' && !yield(l) {
				return
			}
		}
	}
}

// outline returns the text of each chart's list of versions.
func outline(index []byte) (lists map[string][]byte, ok bool) {
	lists = map[string][]byte{}
	var (
		hasAPIVersion, hasEntries, inEntries bool
		chart                                string
		chartIndent, listStart               int
	)
	endChart := func(at int) {
		if chart != "" {
			lists[chart], chart = index[listStart:at], ""
		}
	}
	for l := range linesOf(index) {
		switch {
		case l.indent == 0:
			endChart(l.start)
			text := strings.TrimRight(string(l.text[:min(len(l.text), 100)]), " ")
			inEntries = text == "entries:"
			known := topLine.MatchString(text) || text == "---" && !hasAPIVersion && !hasEntries
			if !known || inEntries && hasEntries {
				return nil, false
			}
			hasEntries = hasEntries || inEntries
			hasAPIVersion = hasAPIVersion || strings.HasPrefix(text, "apiVersion: ")
		case !inEntries || chart != "" && (l.indent > chartIndent || l.indent == chartIndent && l.startsItem()):
		default:
			endChart(l.start)
			match := chartLine.FindSubmatch(l.text)
			if match == nil || chartIndent != 0 && l.indent != chartIndent {
				return nil, false
			}
			chart, chartIndent, listStart = string(bytes.Join(match[1:4], nil)), l.indent, l.start+l.indent+len(l.text)
			if _, repeated := lists[chart]; repeated {
				return nil, false
			}
		}
	}
	endChart(len(index))
	return lists, hasAPIVersion && hasEntries
}

// item is the text of one version of a chart, as a list of one. Its version is empty where that
// cannot be read without parsing.
type item struct {
	version string
	text    []byte
}

func itemsOf(list []byte) (items []item, ok bool) {
	var dashIndent, keyIndent, start int
	for l := range linesOf(list) {
		if l.startsItem() && (items == nil || l.indent == dashIndent) {
			if items != nil {
				items[len(items)-1].text = list[start:l.start]
			}
			items, dashIndent, start = append(items, item{text: list[l.start:]}), l.indent, l.start
			first := bytes.TrimLeft(l.text[1:], " ")
			l.indent, l.text = l.indent+len(l.text)-len(first), first
			keyIndent = l.indent
		}
		if items == nil || l.indent <= dashIndent {
			return nil, false
		}
		if value, found := bytes.CutPrefix(l.text, []byte("version: ")); found && l.indent == keyIndent {
			if match := versionText.FindSubmatch(value); match != nil {
				items[len(items)-1].version = string(bytes.Join(match[1:], nil))
			}
		}
	}
	return items, true
}
