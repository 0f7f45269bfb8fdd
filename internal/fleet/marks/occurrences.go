package marks

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/manifest/inplace"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// Occurrence is a text that a file holds outside its comments.
type Occurrence struct {
	Place
	Text string
	// Marked is set if it is in a marked value, and Encoded if it is in base64.
	Marked, Encoded bool
}

var (
	commentOnLine = regexp.MustCompile(`(^|[ \t])#.*`)
	base64Word    = regexp.MustCompile(`[A-Za-z0-9+/]{6,}=*`)
)

// In finds identifiers in a file of any kind. It goes by lines, so that it also serves for a template.
func In[T any](ids *Identifiers[T], name string, raw []byte) (found []Occurrence) {
	f, marked := &File{text: string(raw)}, map[int]bool{}
	if IsYAML(name) {
		f = Parse(name, raw)
	}
	add := func(text string, line int, encoded bool) {
		for match := range ids.In(text) {
			found = append(found, Occurrence{Place{name, line}, text[match.Start:match.End], marked[line], encoded})
		}
	}
	for _, m := range f.Marks {
		for line, last := m.value.Lines(); line <= last; line++ {
			marked[line] = true
		}
		first, _ := m.value.Lines()
		manifest.EachText(m.value.Data(), true, func(text string) {
			add(text+"\n"+secrecy.Decoded(text), first, false)
		})
	}
	mayHaveSecret := strings.Contains(f.text, "Secret") && strings.Contains(f.text, "data")
	for i, line := range strings.Split(f.text, "\n") {
		if !marked[i+1] && ids.AnyIn(line) {
			add(commentOnLine.ReplaceAllString(line, ""), i+1, false)
		}
		if !marked[i+1] && mayHaveSecret {
			for _, word := range base64Word.FindAllString(line, -1) {
				add(secrecy.Decoded(word), i+1, true)
			}
		}
	}
	return found
}

// Field is a scalar of a file. Kind and Name are those of its object, if its document is one. In a template, Path is
// only the key on its line.
type Field struct{ Kind, Name, Path, Text string }

var keyOnLine = regexp.MustCompile(`^[\s-]*([\w.-]+):\s+["']?(.*?)["']?\s*$`)

// FieldsOn gives the scalars that are on some lines of a file.
func FieldsOn(name string, raw []byte, lines map[int]bool) map[int][]Field {
	f, fields := Parse(name, raw), map[int][]Field{}
	if f.documents == nil && IsYAML(name) {
		f.parse()
	}
	var visit func(v *inplace.Value, field Field)
	visit = func(v *inplace.Value, field Field) {
		for i, item := range v.Items {
			below := field
			if below.Path += "." + item.Key; v.IsList() {
				below.Path = fmt.Sprintf("%s[%d]", field.Path, i)
			}
			visit(item, below)
		}
		field.Path, field.Text = strings.TrimPrefix(field.Path, "."), v.Text()
		for line, last := v.Lines(); line <= last && field.Text != ""; line++ {
			if lines[line] {
				fields[line] = append(fields[line], field)
			}
		}
	}
	for _, document := range f.documents {
		doc, _ := document.Data().(manifest.Map)
		visit(document, Field{
			Kind: manifest.String(doc, "kind"), Name: manifest.String(manifest.Child(doc, "metadata"), "name"),
		})
	}
	for i, line := range strings.Split(f.text, "\n") {
		if !lines[i+1] || fields[i+1] != nil {
			continue
		} else if m := keyOnLine.FindStringSubmatch(commentOnLine.ReplaceAllString(line, "")); m != nil {
			fields[i+1] = []Field{{Path: m[1], Text: m[2]}}
		}
	}
	return fields
}
