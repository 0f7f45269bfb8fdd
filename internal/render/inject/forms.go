package inject

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// forms are the spellings in which a value can be recognised after a chart or a library has had it.
type forms []string

// A form shorter than this is recognised only as a whole word, or it would be found everywhere.
const distinctive = 6

func formsOf(data any) forms {
	var all forms
	eachText(data, false, func(text string) {
		quoted := strconv.Quote(text)
		all = append(all, text, strings.TrimSpace(text), quoted[1:len(quoted)-1], url.QueryEscape(text),
			strings.ReplaceAll(text, "'", "''"), base64.StdEncoding.EncodeToString([]byte(text)))
		// A chart's toJson escapes &, < and >, and its toRawJson does not.
		escaped, _ := json.Marshal(text)
		raw, _ := manifest.EncodeJSON(text)
		all = append(all, string(escaped[1:len(escaped)-1]), string(raw[1:len(raw)-1]), html.EscapeString(text), url.PathEscape(text))
		for _, form := range []string{text, string(escaped[1 : len(escaped)-1])} {
			all = append(all, embeddedBase64(form)...)
		}
		// Indenting breaks up text of several lines. The armour of a PEM block is common to all of them.
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= 16 && !strings.HasPrefix(line, "-----") {
				all = append(all, line)
			}
		}
	})
	return all.tidy()
}

// embeddedBase64 is what text leaves in the encoding of a longer string, at each of three alignments.
func embeddedBase64(text string) forms {
	var all forms
	for skip := 0; skip < 3 && len(text)-skip >= distinctive; skip++ {
		groups := text[skip:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3])))
	}
	return all
}

// tidy puts the longest first, so that replacing one form never leaves the rest of another.
func (f forms) tidy() forms {
	slices.SortFunc(f, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	return slices.DeleteFunc(slices.Compact(f), func(form string) bool { return strings.TrimSpace(form) == "" })
}

// withoutBools drops what is no secret by itself, and is in every manifest.
func (f forms) withoutBools() forms {
	common := formsOf([]any{true, false})
	return slices.DeleteFunc(slices.Clone(f), func(form string) bool { return slices.Contains(common, form) })
}

func (f forms) in(text string) bool {
	return slices.ContainsFunc(f, func(form string) bool { return index(text, form) >= 0 })
}

func (f forms) replace(text, with string) string {
	for _, form := range f {
		var out strings.Builder
		for at := index(text, form); at >= 0; at = index(text, form) {
			out.WriteString(text[:at] + with)
			text = text[at+len(form):]
		}
		text = out.String() + text
	}
	return text
}

func index(text, form string) int {
	for from := 0; ; from++ {
		at := strings.Index(text[from:], form)
		if at < 0 {
			return -1
		}
		from += at
		if len(form) >= distinctive || !continues(text, from-1, form[0]) && !continues(text, from+len(form), form[len(form)-1]) {
			return from
		}
	}
}

// continues reports whether the byte at a place runs on from edge: both are digits, or both letters.
// So 512 is found in -Xmx512m, and not in 5120.
func continues(text string, at int, edge byte) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	isLetter := func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
	return at >= 0 && at < len(text) && (isDigit(edge) && isDigit(text[at]) || isLetter(edge) && isLetter(text[at]))
}
