package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest/inplace"
)

// The quotes and the line ends of a text in a text may be escaped.
var (
	kindOfSecret = regexp.MustCompile(`(?i)kind[\\"']*\s*:(?:[\s\\"']|&\S+|!!str)*secret\b`)
	keyOfData    = regexp.MustCompile(`(?i)(?:\b|\\n)(?:string)?data[\\"']*[ \t]*:`)
)

// mayHoldSecret spares most texts the pattern, which is slow.
func mayHoldSecret(text string) bool {
	return (strings.Contains(text, "ecret") || strings.Contains(text, "ECRET")) && kindOfSecret.MatchString(text)
}

// DataIn finds the data of the Secrets in a text: YAML, JSON, a template of those, or a script that writes them.
func DataIn(text string) (spans []Span) {
	for _, d := range new(finder).inText(text) {
		spans = append(spans, d.span)
	}
	return spans
}

// inText returns the data in the order of the text.
func (f *finder) inText(text string) (data []*datum) {
	first := len(f.secrets)
	f.search(text, 0)
	for _, s := range f.secrets[first:] {
		data = append(data, s.data...)
	}
	slices.SortStableFunc(data, func(a, b *datum) int { return cmp.Or(a.span[0]-b.span[0], b.span[1]-a.span[1]) })
	return data
}

// search takes a text that starts at an offset of the outermost one.
func (f *finder) search(text string, offset int) {
	if !mayHoldSecret(text) {
		return
	}
	stream, err := inplace.Parse(text)
	if err != nil || slices.ContainsFunc(stream.Documents, func(v *inplace.Value) bool { return v.Text() != "" }) {
		f.searchLines(text, offset)
		return
	}
	y := &yamlText{f, text, offset, map[string]*inplace.Value{}}
	for _, document := range stream.Documents {
		y.visit(document, place{})
	}
}

type yamlText struct {
	*finder
	text    string
	offset  int
	anchors map[string]*inplace.Value
}

func (y *yamlText) visit(v *inplace.Value, at place) {
	if v.Anchor() != "" {
		y.anchors[v.Anchor()] = v
	}
	start, end := v.Bounds()
	switch target := y.resolve(v); {
	case at.isDatum(target.IsMap()):
		y.hide(target, at)
	case v.IsAlias() && len(at.keys) == 1 && !isPublicField(at.keys[0]):
		for _, item := range target.Items {
			y.hide(item, at.below(item.Key))
		}
	case v.IsLiteral():
		header, body, _ := strings.Cut(y.text[start:end], "\n")
		y.search(body, y.offset+start+len(header)+1)
	case len(v.Items) > 0:
		metadata := y.field(v, "metadata")
		at = y.enter(at, y.textOf(v, "apiVersion"), y.textOf(v, "kind"), secret{
			namespace: y.textOf(metadata, "namespace"), name: y.textOf(metadata, "name"), isManifest: metadata != nil,
		})
		for i, item := range v.Items {
			y.visit(item, at.below(cmp.Or(item.Key, strconv.Itoa(i))))
		}
	case len(DataIn(v.Text())) > 0:
		// In quotes or folded, its bytes are not those of its text.
		y.hide(v, y.open(secret{}))
	}
}

func (y *yamlText) hide(v *inplace.Value, at place) {
	if start, end := y.resolve(v).Bounds(); start < end {
		at.add(y.text[start:end], Span{y.offset + start, y.offset + end})
	}
}

func (y *yamlText) resolve(v *inplace.Value) *inplace.Value {
	if start, end := v.Bounds(); v.IsAlias() {
		return cmp.Or(y.anchors[strings.TrimPrefix(y.text[start:end], "*")], v)
	}
	return v
}

// field takes and returns nil for what is not there. It also looks in the map that a merge key names.
func (y *yamlText) field(v *inplace.Value, key string) (found *inplace.Value) {
	if v == nil {
		return nil
	}
	for _, item := range v.Items {
		if item.Key == key {
			return y.resolve(item)
		}
		for _, merged := range y.resolve(item).Items {
			if merged.Key == key && strings.HasPrefix(y.text[item.Entry():], "<<") {
				found = merged
			}
		}
	}
	return found
}

func (y *yamlText) textOf(v *inplace.Value, key string) string {
	if found := y.field(v, key); found != nil {
		return found.Text()
	}
	return ""
}

var documentMarker = regexp.MustCompile(`(?m)^[ \t]*---[ \t\r]*$|\z`)

// searchLines is for a text that does not parse. In each document that names the kind, it hides all that is under
// data or stringData, unless that is indented less than the kind, which is then only a reference.
func (f *finder) searchLines(text string, offset int) {
	start := 0
	for _, marker := range documentMarker.FindAllStringIndex(text, -1) {
		doc := text[start:marker[0]]
		outermost := len(doc)
		for _, kind := range kindOfSecret.FindAllStringIndex(doc, -1) {
			outermost = min(outermost, indentationAt(doc, kind[0]))
		}
		done, at := 0, f.open(secret{})
		for i, key := range keyOfData.FindAllStringIndex(doc, -1) {
			if key[0] < done {
				continue
			} else if indentation := indentationAt(doc, key[0]); indentation >= outermost {
				done = endOfBlock(doc, key[1], indentation)
				if value := strings.TrimLeft(doc[key[1]:done], " \t\r\n"); value != "" {
					end := offset + start + done
					place{at.secret, []string{strconv.Itoa(i)}}.add(value, Span{end - len(value), end})
				}
			}
		}
		start = marker[1]
	}
}

// indentationAt counts the dash of an item as indentation.
func indentationAt(text string, at int) int {
	line := text[strings.LastIndexByte(text[:at], '\n')+1:]
	return len(line) - len(strings.TrimLeft(line, " \t-"))
}

// endOfBlock finds the end of what is under the key that ends at an offset. A comment or a template's action may stand
// further left without ending it.
func endOfBlock(text string, at, indentation int) int {
	start, end := at, at
	for line := range strings.Lines(text[at:]) {
		content := strings.TrimSpace(line)
		if content != "" && (at == start || len(line)-len(strings.TrimLeft(line, " \t")) > indentation) {
			end = at + len(strings.TrimRight(line, " \t\r\n"))
		} else if content != "" && content[0] != '#' && !strings.HasPrefix(content, "{{") {
			break
		}
		at += len(line)
	}
	return end
}
