package trials

import (
	"slices"
	"sort"
	"strings"
)

// Words are only places that are worth a try. Whether one reaches anything is for a render to say.

func inWord(c byte) bool {
	return c >= 0x80 || c == '_' || c == '-' || c == '.' || c == '/' || isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z'
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Occurrences are the places where a text stands, apart from those where it is a whole value or part of a longer word.
func (f *File) Occurrences(text string) (found []*Value) {
	all, sought, shape := f.Text(), text, plain
	switch {
	case text == "":
		sought, shape = `""`, quoted
	case text == "{}" || text == "[]":
		shape = empty
	case strings.Contains(text, "\n"):
		// A generator, or .Files.Get, copies a whole file.
		whole := strings.TrimRight(all, " \t\r\n")
		if !f.IsManifest && whole != "" && whole == strings.TrimRight(text, " \t\r\n") {
			found = append(found, &Value{File: f, Text: text, IsWord: true, span: span{0, len(whole)}, form: block})
		}
		return found
	}
	for at := 0; ; {
		skipped := strings.Index(all[at:], sought)
		if skipped < 0 {
			return found
		}
		start := at + skipped
		at = start + len(sought)
		if start > 0 && inWord(all[start-1]) && inWord(all[start]) ||
			at < len(all) && inWord(all[at]) && inWord(all[at-1]) {
			continue
		}
		if word := f.word(span{start, at}); word != nil {
			word.Text, word.form = text, shape
			found = append(found, word)
		}
	}
}

// WordsIn are the file's words that a text has in it.
func (f *File) WordsIn(text string) (found []*Value) {
	const shortest = 3
	all := f.Text()
	for at := 0; at < len(all); at++ {
		start := at
		for at < len(all) && inWord(all[at]) {
			at++
		}
		if at-start >= shortest && strings.Contains(text, all[start:at]) {
			if word := f.word(span{start, at}); word != nil {
				found = append(found, word)
			}
		}
	}
	return found
}

// Piece is the first place where a value on one line has a text in it, in any case. It may be nil.
func (v *Value) Piece(text string) *Value {
	raw := v.File.Text()[v.start:v.end]
	for at := 0; v.form != block && text != "" && at+len(text) <= len(raw); at++ {
		if found := raw[at : at+len(text)]; strings.EqualFold(found, text) {
			piece := *v
			piece.Text, piece.IsWord, piece.IsPiece, piece.form = found, true, true, plain
			piece.span = span{v.start + at, v.start + at + len(text)}
			return &piece
		}
	}
	return nil
}

// ActionsUnder are the actions of a template that come straight after a key.
func (f *File) ActionsUnder(key string) (found []*Value) {
	for _, at := range f.actions() {
		w := &Value{File: f, Text: f.Text()[at.start:at.end], IsWord: true, span: at, form: computed}
		if w.StandsUnder(key) && !strings.HasPrefix(w.Text, "{{-") {
			found = append(found, w)
		}
	}
	return found
}

// word is nil for a whole value, for a comment, and for a name in a template's action.
func (f *File) word(at span) *Value {
	all := f.Text()
	w := &Value{File: f, Text: all[at.start:at.end], IsWord: true, span: at}
	if strings.HasPrefix(strings.TrimLeft(lineBefore(all, at.start), " \t"), "#") {
		return nil
	}
	actions := f.actions()
	if i := sort.Search(len(actions), func(i int) bool { return actions[i].end > at.start }); i < len(actions) &&
		actions[i].start < at.start && !w.IsSwitch() && !isDigit(w.Text[0]) && w.Text != `""` {
		before := all[actions[i].start:at.start]
		if (strings.Count(before, `"`)+strings.Count(before, "`"))%2 == 0 {
			return nil
		}
	}
	after := strings.TrimLeft(all[at.end:min(len(all), at.end+3)], `"'`)
	w.IsKey = after == ":" || len(after) > 1 && after[0] == ':' && after[1] <= ' '
	values := f.Values()
	last := sort.Search(len(values), func(i int) bool { return values[i].start > at.start }) - 1
	if w.IsKey && last+1 < len(values) {
		next := values[last+1]
		for e, length := next.entry, len(next.Path); e != nil && e.start+1 >= at.start; e, length = e.parent, length-1 {
			if next.Path[length-1].Key == w.Text && e.start <= at.start {
				w.Path, w.Kind = next.Path[:length], next.Kind
				return w
			}
		}
	}
	if last >= 0 && values[last].end >= at.end {
		holder := values[last]
		if holder.form != block && (holder.Text == w.Text || holder.span == at) {
			return nil
		}
		w.Path, w.Kind, w.entry = holder.Path, holder.Kind, holder.entry
	}
	return w
}

// StandsUnder reports whether a key is the last before it on its line.
func (v *Value) StandsUnder(key string) bool {
	before := strings.TrimRight(lineBefore(v.File.Text(), v.start), ` "'`)
	before, isPair := strings.CutSuffix(before, ":")
	return isPair && strings.HasSuffix(strings.TrimRight(before, `"'`), key)
}

// opposites are the ways in which YAML spells a bool.
var opposites = [][2]string{
	{"true", "false"}, {"True", "False"}, {"TRUE", "FALSE"}, {"yes", "no"}, {"Yes", "No"}, {"on", "off"},
}

// IsSwitch reports whether it is a bool, or the text of one.
func (v *Value) IsSwitch() bool {
	return slices.ContainsFunc(opposites, func(pair [2]string) bool { return slices.Contains(pair[:], v.Text) })
}

// IsOff reports whether it is a switch that says no.
func (v *Value) IsOff() bool {
	return slices.ContainsFunc(opposites, func(pair [2]string) bool { return pair[1] == v.Text })
}
