package manifest

import (
	"strings"

	yaml11 "go.yaml.in/yaml/v2"
)

// isText reports whether an unquoted scalar is surely a string, by how it starts.
func isText(text string) bool {
	const syntaxOrNumber = "-?:,[]{}#&*!|>'\"%@`~+.0123456789"
	return strings.IndexByte(syntaxOrNumber, text[0]) < 0 && !isKeyword(text)
}

// isKeyword reports whether YAML 1.1 may take text for a bool or for null.
func isKeyword[Text string | []byte](text Text) bool {
	if len(text) <= len("false") {
		switch strings.ToLower(string(text)) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
			return true
		}
	}
	return false
}

// isWords reports whether a line of an unquoted scalar has no key, comment or tab in it.
func isWords(text string) bool {
	return keyEnd(text) < 0 && text[0] != '#' && !strings.Contains(text, " #") && !strings.Contains(text, "\t")
}

// unquote removes the quotes from text that has no escapes.
func unquote(text string) (string, bool) {
	quote := text[:1]
	inner, closed := strings.CutSuffix(text[1:], quote)
	return inner, (quote == `"` || quote == "'") && closed &&
		!strings.Contains(inner, quote) && !strings.Contains(inner, `\`)
}

// plainText reads a string with no escapes. A line break in it counts as a space, and an empty line as a break.
func plainText(lines []line) (string, bool) {
	first := strings.TrimRight(lines[0].text, " ")
	if len(lines) == 1 {
		if inner, quoted := unquote(first); quoted {
			return inner, true
		}
		return first, isText(first) && isWords(first)
	}
	var text strings.Builder
	for i, l := range lines {
		words := strings.TrimRight(l.text, " ")
		switch {
		case words == "":
			text.WriteByte('\n')
		case !isWords(words):
			return "", false
		case i > 0 && lines[i-1].text != "":
			text.WriteByte(' ')
		}
		text.WriteString(words)
	}
	return text.String(), isText(first)
}

// literalText reads the lines under | or |-, if the first of them sets the indent.
func literalText(lines []line) (string, bool) {
	header, body := lines[0].text, lines[1:]
	if header != "|" && header != "|-" || len(body) == 0 || body[0].text == "" || body[0].text[0] == '\t' {
		return "", false
	}
	var all strings.Builder
	for _, l := range body {
		if l.indent < body[0].indent && l.text != "" {
			return "", false
		}
		l.writeTo(&all, body[0].indent)
	}
	end := len(strings.TrimRight(all.String(), "\n"))
	if header == "|" {
		end++
	}
	return all.String()[:end], true
}

// askLibrary has the library read one value, in a mapping that is indented as far as the value's parent.
func (r *blockReader) askLibrary(lines []line, parent int) (any, bool) {
	if r.questionsLeft--; r.questionsLeft < 0 {
		return nil, false
	}
	var source strings.Builder
	line{parent, "value: " + lines[0].text}.writeTo(&source, 0)
	for _, l := range lines[1:] {
		l.writeTo(&source, 0)
	}
	// The library limits what aliases may add by the size of the whole document, so it must see all of that.
	first := lines[0].text[0]
	isFlow := first == '[' || first == '{'
	if strings.IndexByte("&*!\t", first) >= 0 || isFlow && strings.Contains(source.String(), "&") {
		return nil, false
	}
	var read map[string]any
	if yaml11.UnmarshalStrict([]byte(source.String()), &read) != nil {
		return nil, false
	}
	value, err := Normalize(read["value"])
	return value, err == nil
}
