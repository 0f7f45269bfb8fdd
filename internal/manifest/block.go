package manifest

import "strings"

// ParseBlocks reads the YAML that charts mostly write: mappings and sequences in block style. The library takes it
// a character at a time, which for indented CRDs costs more than all of a chart's templates. This goes by lines.
//
// It gives exactly the Maps that the library would, or false. It knows only indentation and ordinary text, and asks
// the library about any other value. It declines a stream with an anchor, a tag, a repeated key or a mistake.
func ParseBlocks(data string) (docs []any, ok bool) {
	// The list of lines may take a few times the memory of their text, and no more.
	count := strings.Count(data, "\n")
	if count > 1000+len(data)/8 || !strings.HasSuffix(data, "\n") || !printable(data) {
		return nil, false
	}
	r := blockReader{lines: make([]line, 0, count), scalars: Map{}, questionsLeft: 32 + count/8}
	for text := range strings.SplitSeq(data[:len(data)-1], "\n") {
		r.lines = append(r.lines, newLine(text))
	}
	for r.skipComments() {
		if r.lines[0].indent == betweenDocuments {
			r.lines = r.lines[1:]
			continue
		}
		doc, ok := r.mapping()
		if !ok || r.skipComments() && r.lines[0].indent != betweenDocuments {
			return nil, false
		}
		docs = append(docs, doc)
	}
	return docs, true
}

type blockReader struct {
	lines []line
	// scalars holds what the library made of each number, bool and null.
	scalars Map
	// questionsLeft bounds the values that go to the library, since each takes as long as eight lines would there.
	questionsLeft int
}

// skipComments moves to the next line that has content, and reports whether there is one.
func (r *blockReader) skipComments() bool {
	for len(r.lines) > 0 && r.lines[0].isEmpty() {
		r.lines = r.lines[1:]
	}
	return len(r.lines) > 0
}

func (r *blockReader) mapping() (Map, bool) {
	fields, indent := Map{}, r.lines[0].indent
	for r.skipComments() && r.lines[0].indent >= indent {
		key, width, ok := r.lines[0].key()
		if !ok || r.lines[0].indent > indent {
			return nil, false
		}
		r.lines[0].skip(width)
		var value any
		switch {
		case !r.lines[0].isEmpty():
			value, ok = r.leaf(indent)
		case r.skipComments() && r.lines[0].indent == indent && r.lines[0].isItem():
			value, ok = r.sequence()
		default:
			value, ok = r.child(indent)
		}
		before := len(fields)
		if fields[key] = value; !ok || len(fields) == before {
			return nil, false
		}
	}
	return fields, true
}

func (r *blockReader) sequence() ([]any, bool) {
	var items []any
	for indent := r.lines[0].indent; r.skipComments() && r.lines[0].indent == indent && r.lines[0].isItem(); {
		r.lines[0].skip(len("-"))
		item, ok := r.child(indent)
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

// maxIndent leaves it to the library to limit how deep a document may be.
const maxIndent = 1000

// child reads what is indented further than parent, which is null if nothing is.
func (r *blockReader) child(parent int) (any, bool) {
	if !r.skipComments() || r.lines[0].indent <= parent {
		return nil, true
	} else if r.lines[0].indent > maxIndent {
		return nil, false
	} else if r.lines[0].isItem() {
		return r.sequence()
	} else if _, _, isKey := r.lines[0].key(); isKey {
		return r.mapping()
	}
	return r.leaf(parent)
}

// leaf reads a scalar or a flow collection, up to the next line that is indented no further than parent.
func (r *blockReader) leaf(parent int) (any, bool) {
	end := 1
	for end < len(r.lines) && (r.lines[end].indent > parent || r.lines[end].text == "") {
		end++
	}
	lines := r.lines[:end]
	r.lines = r.lines[end:]
	first := lines[0].text
	if first[0] == '|' || first[0] == '>' {
		if text, ok := literalText(lines); ok {
			return text, true
		}
		return r.askLibrary(lines, parent)
	}
	for lines[len(lines)-1].isEmpty() {
		lines = lines[:len(lines)-1]
	}
	if text, ok := plainText(lines); ok {
		return text, true
	}
	switch {
	case len(lines) == 1 && first == "{}":
		return Map{}, true
	case len(lines) == 1 && first == "[]":
		return []any{}, true
	case len(lines) > 1 || first[0] == '[' || first[0] == '{':
		return r.askLibrary(lines, parent)
	}
	value, ok := r.scalars[first]
	if !ok {
		value, ok = r.askLibrary(lines, parent)
		r.scalars[first] = value
	}
	return value, ok
}
