package trials

import (
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest/inplace"
	"github.com/bowline/bowline/internal/render/mask"
)

// maxParsed bounds a file that is searched for values. A larger one still has words.
const maxParsed = 4 << 20

// maxInText bounds YAML in a text in YAML.
const maxInText = 4

// Value is a scalar or an empty collection of a YAML file, or a word of any file.
type Value struct {
	File *File
	// Path is that of the value, or of the one that a word is part of or is the key of, if any.
	Path Path
	Text string
	// IsWord is set for a piece of text that YAML does not know as a value, and IsKey for a word before a colon.
	IsWord, IsKey bool
	// IsPiece is set for a word that need not stand by itself.
	IsPiece bool
	// Kind is that of the Kubernetes object that its document is, if it is one.
	Kind string
	// Anchors are those that lend it to other places.
	Anchors []string

	// span has the quotes too.
	span
	form  form
	entry *entry
}

type span struct{ start, end int }

type form int

const (
	plain form = iota
	quoted
	block
	null
	empty
	// computed is made by a template's action, so only its words can change.
	computed
)

// entry is a key with its value, or an item of a list.
type entry struct {
	span
	// value is where its value starts.
	value                int
	isItem, inFlow, only bool
	parent               *entry
}

// Offset is where its text starts in the file, after any quote.
func (v *Value) Offset() int {
	if v.form == quoted {
		return v.start + 1
	}
	return v.start
}

// IsComputed reports whether a template's action makes it, or a part of it.
func (v *Value) IsComputed() bool { return v.form == computed }

// IsBlank reports whether it is null, an empty text, or an empty list or map.
func (v *Value) IsBlank() bool { return v.form == null || v.form == empty || v.Text == "" }

// HasSecretData reports whether it is a Secret's value as its file writes it, a part of one, or a text that holds one.
func (v *Value) HasSecretData() bool {
	return slices.ContainsFunc(v.File.secretData(), func(s mask.Span) bool { return s[0] < v.end && v.start < s[1] })
}

// Spot is the same for two that are the same bytes of one file.
type Spot struct {
	file *File
	span
}

// Spot says where it is.
func (v *Value) Spot() Spot { return Spot{v.File, v.span} }

func (f *File) scan() []*Value {
	switch path.Ext(f.Name) {
	case "", ".yaml", ".yml", ".json", ".gotmpl", ".tpl", ".enc", ".dec":
	default:
		return nil
	}
	if f.IsTemplate || f.IsProse() || len(f.Text()) > maxParsed {
		return nil
	}
	s := &scanner{file: f}
	s.stream(span{0, len(f.Text())}, scope{}, path.Ext(f.Name) == ".gotmpl")
	return s.found
}

type scanner struct {
	file  *File
	found []*Value
}

// scope is what a value has from those around it.
type scope struct {
	path         Path
	entry        *entry
	kind         string
	shift, depth int
	anchors      []string
	first        bool
	// actions were blanked before the text was parsed.
	actions []span
}

// stream scans a part of the file as YAML. A template is parsed with its actions blanked.
func (s *scanner) stream(at span, outer scope, isTemplate bool) {
	text := s.file.Text()[at.start:at.end]
	var stream *inplace.Stream
	if outer.shift, outer.actions = at.start, nil; !isTemplate {
		stream, _ = inplace.Parse(text)
	}
	if stream == nil && strings.Contains(text, "{{") {
		outer.actions = actionsOf(text)
		stream, _ = inplace.Parse(blanked(text, outer.actions))
	}
	if stream == nil {
		return
	}
	for _, root := range stream.Documents {
		inner := outer
		if kind := textAt(root, "kind"); outer.depth == 0 && textAt(root, "apiVersion") != "" {
			inner.kind = kind
		}
		if inner.first = outer.depth > 0; len(root.Items) > 0 {
			s.value(root, inner)
		}
	}
}

func textAt(v *inplace.Value, key string) string {
	for _, item := range v.Items {
		if v.IsMap() && item.Key == key {
			return item.Text()
		}
	}
	return ""
}

func (s *scanner) value(v *inplace.Value, in scope) {
	start, end := v.Bounds()
	at := span{start + in.shift, end + in.shift}
	raw := s.file.Text()[at.start:at.end]
	if v.Anchor() != "" {
		in.anchors = append(slices.Clip(in.anchors), v.Anchor())
	}
	found := &Value{
		File: s.file, Path: in.path, Text: v.Text(), Kind: in.kind, Anchors: in.anchors, span: at, entry: in.entry,
	}
	isCollection := v.IsMap() || v.IsList()
	switch {
	case v.IsAlias():
		anchor := strings.TrimPrefix(raw, "*")
		s.file.aliases[anchor] = append(s.file.aliases[anchor], in.entry)
		return
	case isCollection && len(v.Items) > 0 && !strings.HasPrefix(raw, "{{"):
		s.items(v, in)
		return
	case isCollection && len(v.Items) == 0:
		found.form, found.Text = empty, raw[:1]+raw[len(raw)-1:]
	case isCollection || slices.ContainsFunc(in.actions, func(a span) bool { return a.start < end && start < a.end }):
		found.form, found.Text = computed, raw
	case !v.IsText() && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, raw):
		found.form, found.Text = null, "null"
	case raw == "":
		return
	case raw[0] == '"' || raw[0] == '\'':
		found.form = quoted
	case raw[0] == '|' || raw[0] == '>':
		found.form = block
	}
	s.found = append(s.found, found)
	if header := strings.IndexByte(raw, '\n'); v.IsLiteral() && header >= 0 && in.depth < maxInText {
		in.depth++
		s.stream(span{at.start + header + 1, at.end}, in, in.actions != nil)
	}
}

func (s *scanner) items(v *inplace.Value, in scope) {
	for i, item := range v.Items {
		segment := Segment{Key: item.Key, InText: in.first}
		if v.IsList() {
			segment = Segment{IsItem: true, Index: i, Name: textAt(item, "name"), InText: in.first}
		}
		start, end := item.Bounds()
		inner := in
		inner.entry = &entry{
			span: span{item.Entry() + in.shift, end + in.shift}, value: start + in.shift,
			isItem: v.IsList(), inFlow: item.InFlow(), only: len(v.Items) == 1, parent: in.entry,
		}
		inner.path, inner.first = append(slices.Clip(in.path), segment), false
		s.value(item, inner)
	}
}

// actionsOf finds each {{...}}.
func actionsOf(text string) (actions []span) {
	for at := 0; ; {
		start := strings.Index(text[at:], "{{")
		if start < 0 {
			return actions
		}
		length := strings.Index(text[at+start:], "}}")
		if length < 0 {
			return actions
		}
		actions = append(actions, span{at + start, at + start + length + len("}}")})
		at = actions[len(actions)-1].end
	}
}

// blanked keeps every offset. Actions that have a line to themselves become spaces, and others a word.
func blanked(text string, actions []span) string {
	out := []byte(text)
	for _, action := range actions {
		for at := action.start; at < action.end; at++ {
			if out[at] != '\n' {
				out[at] = ' '
			}
		}
	}
	spaces := string(out)
	for _, action := range actions {
		if strings.TrimSpace(lineAt(spaces, action.start)) == "" {
			continue
		}
		for at := action.start; at < action.end && out[at] != '\n'; at++ {
			out[at] = 'x'
		}
	}
	return string(out)
}

// maxLine keeps the work for each word small, even in a file that is one line.
const maxLine = 1000

// lineBefore is the part of an offset's line that comes before it.
func lineBefore(text string, at int) string {
	before := text[max(0, at-maxLine):at]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

func lineAt(text string, at int) string {
	after, _, _ := strings.Cut(text[at:min(len(text), at+maxLine)], "\n")
	return lineBefore(text, at) + after
}
