package secrecy

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// Spellings are the texts in which a value can be recognised after a chart or a library has had it.
type Spellings []string

// Distinctive is the length below which a spelling is recognised only as a whole word, or it would be
// found everywhere.
const Distinctive = 6

// SpellingsOf lists the spellings of every scalar in data.
func SpellingsOf(data any) Spellings {
	var all Spellings
	manifest.EachText(data, false, func(text string) {
		quoted := strconv.Quote(text)
		all = append(all, text, strings.TrimSpace(text), quoted[1:len(quoted)-1], url.QueryEscape(text),
			strings.ReplaceAll(text, "'", "''"), base64.StdEncoding.EncodeToString([]byte(text)))
		// A chart's toJson escapes &, < and >, and its toRawJson does not.
		escaped, _ := json.Marshal(text)
		raw, _ := manifest.EncodeJSON(text)
		inJSON := string(escaped[1 : len(escaped)-1])
		all = append(all, inJSON, string(raw[1:len(raw)-1]), html.EscapeString(text), url.PathEscape(text))
		all = append(append(all, embeddedBase64(text)...), embeddedBase64(inJSON)...)
		// Indenting breaks up text of several lines. The armour of a PEM block is common to all of them.
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= 16 && !strings.HasPrefix(line, "-----") {
				all = append(all, line)
			}
		}
	})
	return all.sorted()
}

// embeddedBase64 is what text leaves in the encoding of a longer string, at each of three alignments.
func embeddedBase64(text string) Spellings {
	var all Spellings
	for skip := 0; skip < 3 && len(text)-skip >= Distinctive; skip++ {
		groups := text[skip:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3])))
	}
	return all
}

// sorted puts the longest first, so that replacing one spelling never leaves the rest of another.
func (s Spellings) sorted() Spellings {
	slices.SortFunc(s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(s), func(text string) bool { return strings.TrimSpace(text) == "" })
}

// WithoutBools drops what is no secret by itself, and is in every manifest.
func (s Spellings) WithoutBools() Spellings {
	common := SpellingsOf([]any{true, false})
	return slices.DeleteFunc(slices.Clone(s), func(text string) bool { return slices.Contains(common, text) })
}

// foundIn searches text without regard to case, or to how its lines were folded.
func (s Spellings) foundIn(text string) bool {
	fold := func(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }
	text = fold(text)
	return slices.ContainsFunc(s, func(spelling string) bool { return indexOf(text, fold(spelling)) >= 0 })
}

// Mask replaces each spelling in text.
func (s Spellings) Mask(text string) string {
	for _, spelling := range slices.Clone(s).sorted() {
		var out strings.Builder
		for at := indexOf(text, spelling); at >= 0; at = indexOf(text, spelling) {
			out.WriteString(text[:at] + Masked)
			text = text[at+len(spelling):]
		}
		text = out.String() + text
	}
	return text
}

func indexOf(text, spelling string) int {
	for from := 0; ; from++ {
		at := strings.Index(text[from:], spelling)
		if at < 0 {
			return -1
		}
		if from += at; standsAlone(text, from, from+len(spelling)) {
			return from
		}
	}
}

// standsAlone reports whether text[start:end] is distinctive, or else does not run on into more letters
// or more digits. So 512 is found in -Xmx512m, and not in 5120.
func standsAlone(text string, start, end int) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	isLetter := func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
	runsOn := func(at int) bool {
		return at > 0 && at < len(text) &&
			(isDigit(text[at-1]) && isDigit(text[at]) || isLetter(text[at-1]) && isLetter(text[at]))
	}
	return end-start >= Distinctive || !runsOn(start) && !runsOn(end)
}

// Index finds many values in one pass over a text.
type Index struct {
	// lengths lists the lengths of the spellings that start with each byte.
	lengths map[byte][]int
	names   map[string][]string
}

// Add makes the spellings of data stand for name.
func (x *Index) Add(name string, data any) {
	if x.names == nil {
		x.lengths, x.names = map[byte][]int{}, map[string][]string{}
	}
	for _, spelling := range SpellingsOf(data) {
		if first := spelling[0]; !slices.Contains(x.lengths[first], len(spelling)) {
			x.lengths[first] = append(x.lengths[first], len(spelling))
		}
		x.names[spelling] = append(x.names[spelling], name)
	}
}

// Find lists the names that have a spelling of at least the given length in text.
func (x *Index) Find(text string, shortest int) (names []string) {
	if len(x.names) == 0 {
		return nil
	}
	for start := range len(text) {
		for _, length := range x.lengths[text[start]] {
			if end := start + length; length >= shortest && end <= len(text) && standsAlone(text, start, end) {
				names = append(names, x.names[text[start:end]]...)
			}
		}
	}
	return names
}

// Decoded is what the base64 in data stands for, or else empty.
func Decoded(data any) string {
	text, _ := data.(string)
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}
