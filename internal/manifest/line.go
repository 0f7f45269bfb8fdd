package manifest

import (
	"strings"
	"unicode/utf8"
)

// printable reports whether YAML allows every character, and takes none but \n for the end of a line.
func printable(data string) bool {
	for _, c := range data {
		if c >= ' ' && c < 0x7f || c == '\n' || c == '\t' {
			continue
		}
		if c < 0xa0 || c == 0x2028 || c == 0x2029 || c == 0xfeff || c >= utf8.RuneError && c <= 0xffff {
			return false
		}
	}
	return true
}

// line is what is still unread of a line, and the column at which that starts.
type line struct {
	indent int
	text   string
}

// betweenDocuments is the indent of "---", which ends every block.
const betweenDocuments = -1

func newLine(text string) line {
	if text == "---" {
		return line{betweenDocuments, text}
	}
	l := line{text: text}
	l.skip(0)
	return l
}

// skip passes over n bytes, and the spaces after them.
func (l *line) skip(n int) {
	const eightSpaces = "        "
	for strings.HasPrefix(l.text[n:], eightSpaces) {
		n += len(eightSpaces)
	}
	for n < len(l.text) && l.text[n] == ' ' {
		n++
	}
	l.indent, l.text = l.indent+n, l.text[n:]
}

// writeTo writes the line from a column on.
func (l line) writeTo(out *strings.Builder, column int) {
	out.WriteString(strings.Repeat(" ", max(0, l.indent-column)))
	out.WriteString(l.text)
	out.WriteByte('\n')
}

func (l line) isEmpty() bool { return l.text == "" || l.text[0] == '#' }

func (l line) isItem() bool { return l.text == "-" || strings.HasPrefix(l.text, "- ") }

// key returns the key that the line starts with and its width, if it is text with nothing to interpret.
func (l line) key() (key string, width int, ok bool) {
	colon := keyEnd(l.text)
	if colon < 1 || colon > maxSimpleKey {
		return "", 0, false
	}
	key = l.text[:colon]
	if inner, quoted := unquote(key); quoted {
		return inner, colon + 1, true
	}
	return key, colon + 1, isText(key) && isWords(key) && key != "<<" && !strings.HasSuffix(key, " ")
}

// keyEnd is the place of the first colon that could end a key, or -1.
func keyEnd(text string) int {
	if i := strings.Index(text, ": "); i >= 0 || !strings.HasSuffix(text, ":") {
		return i
	}
	return len(text) - 1
}
