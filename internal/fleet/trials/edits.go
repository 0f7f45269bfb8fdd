package trials

import (
	"fmt"
	"strconv"
	"strings"
)

// Variant is a small change to a value, which keeps its type and, as far as can be, its format.
type Variant struct {
	Edit
	// Marker is what a text gains, by which it can be told wherever it lands. A number or a bool has none, and
	// becomes Now.
	Marker, Now string
}

// Vary takes the value's number among those that change together, so that each gets a marker of its own.
func (v *Value) Vary(n int) Variant {
	inner := v.span
	if v.form == quoted {
		inner = span{v.start + 1, v.end - 1}
	}
	replace := func(at span, text string) Edit { return Edit{v.File, at.start, at.end, text} }
	for _, pair := range opposites {
		for i, spelling := range pair {
			if v.Text == spelling && v.form != block {
				return Variant{Edit: replace(inner, pair[1-i]), Now: pair[1-i]}
			}
		}
	}
	// A template may loop over a count, so a number grows only a little.
	const steps = 8
	if number, err := strconv.ParseInt(v.Text, 10, 62); err == nil && v.form != block {
		now := strconv.FormatInt(number+1+int64(n%steps), 10)
		return Variant{Edit: replace(inner, now), Now: now}
	}
	marker, raw := letters(n), v.File.Text()[inner.start:inner.end]
	switch last := strings.LastIndexAny(raw, "0123456789"); {
	case v.form == null:
		return Variant{Edit: v.Become(strconv.Quote(marker)), Marker: marker}
	case v.form == empty && v.Text == "[]":
		return Variant{Edit: v.Become(fmt.Sprintf("[%q]", marker)), Marker: marker}
	case v.form == empty:
		return Variant{Edit: v.Become(fmt.Sprintf("{%q: %[1]q}", marker)), Marker: marker}
	case v.form == computed:
		return Variant{Edit: replace(span{v.start, v.start}, marker), Marker: marker}
	case v.form == block:
		// It may be YAML or a script, to which this is a comment.
		marker = " #" + marker
	case last >= 0 && !strings.ContainsAny(raw, `\{<`):
		// A version, a quantity and a duration stay one with more digits.
		at := inner.start + len(strings.TrimRight(raw[:last], "0123456789"))
		marker = fmt.Sprintf("79%05d", n)
		return Variant{Edit: replace(span{at, at}, marker), Marker: marker}
	}
	return Variant{Edit: replace(span{inner.end, inner.end}, marker), Marker: marker}
}

// Mark is Vary with a marker for any value, though it makes a text of a number or a bool.
func (v *Value) Mark(n int) Variant {
	if variant := v.Vary(n); variant.Marker != "" && !v.IsComputed() {
		return variant
	}
	return v.Replace(n)
}

// Replace is Vary for a value that only says where another is to be had, and that no small change would leave valid.
func (v *Value) Replace(n int) Variant {
	if v.IsWord {
		return Variant{Edit: v.Become(letters(n)), Marker: letters(n)}
	}
	return Variant{Edit: v.Become(strconv.Quote(letters(n))), Marker: letters(n)}
}

func letters(n int) string {
	marker := []byte("zqaaaa")
	for at := len(marker) - 1; at > 1; at, n = at-1, n/26 {
		marker[at] += byte(n % 26)
	}
	return string(marker)
}

// Become gives the value another spelling, on one line.
func (v *Value) Become(yaml string) Edit {
	if v.start == v.end {
		yaml = " " + yaml
	}
	return Edit{v.File, v.start, v.end, yaml}
}

// BecomeAbove is Become for what holds the value and has only so many segments of its path.
func (v *Value) BecomeAbove(segments int, yaml string) Edit {
	holder := v.entry
	for range len(v.Path) - segments {
		holder = holder.parent
	}
	return Edit{v.File, holder.value, holder.end, yaml}
}

// Spoil makes a file invalid as YAML.
func (f *File) Spoil() Edit { return Edit{f, 0, 0, "{[\n"} }

// Removals are the ways to do without the value, the smallest first: its key, the item of a list that holds it, that
// list, the item that holds the list, and the aliases of it. None moves another value.
func (v *Value) Removals() (edits []Edit) {
	if v.entry == nil || v.File.Data {
		return nil
	}
	entries, item := []*entry{v.entry}, v.entry.item()
	if item != nil && item == v.entry.parent && v.Path.LastKey() == "value" {
		// Without its value, a parameter or a variable is still set.
		entries = nil
	}
	if item != nil {
		entries = append(entries, item, item.parent, item.parent.item())
	}
	for _, anchor := range v.Anchors {
		const most = 8
		aliases := v.File.aliases[anchor]
		entries = append(entries, aliases[:min(most, len(aliases))]...)
	}
	for _, e := range entries {
		// A key with nothing under it is null, and null removes a chart's default.
		for e != nil && e.only && e.parent != nil {
			e = e.parent
		}
		if e != nil && (len(edits) == 0 || edits[len(edits)-1].start != e.start) {
			edits = append(edits, v.File.blank(e))
		}
	}
	return edits
}

// item is the nearest item of a list that is the entry or holds it. Either may be nil.
func (e *entry) item() *entry {
	for e != nil && !e.isItem {
		e = e.parent
	}
	return e
}

func (f *File) blank(e *entry) Edit {
	text, end := f.Text(), e.end
	if rest := strings.TrimLeft(text[end:], " \t\r\n"); e.inFlow && strings.HasPrefix(rest, ",") {
		end = len(text) - len(rest) + 1
	}
	spaces := []byte(text[e.start:end])
	for at, c := range spaces {
		if c != '\n' {
			spaces[at] = ' '
		}
	}
	if !e.inFlow {
		// A literal block may not start with a line of spaces.
		spaces[0] = '#'
	}
	return Edit{f, e.start, end, string(spaces)}
}

// Covers reports whether the edit replaces a value.
func (e Edit) Covers(v *Value) bool { return e.file == v.File && e.start <= v.start && v.end <= e.end }
