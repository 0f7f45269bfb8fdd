package outputs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
)

// maxShown is how many characters of a value fit a table.
const maxShown = 100

// Masked returns a copy without sensitive values.
func (s *Set) Masked() *Set {
	masked := *s
	masked.Outputs = maps.Clone(s.Outputs)
	for name, output := range s.Outputs {
		if output.Sensitive {
			masked.Outputs[name] = output.Masked()
		}
	}
	return &masked
}

// Masked returns the output without its value, and without a type that spells out the value's keys.
func (o Output) Masked() Output {
	if o.Value = nil; bytes.Contains(o.Type, []byte("{")) {
		o.Type = nil
	}
	return o
}

// WriteTable lists outputs for people. With qualify, each is named as in a placeholder, after its source.
func WriteTable(w io.Writer, sets map[string]*Set, qualify bool) error {
	// The table writes nothing until it is flushed.
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "OUTPUT\tTYPE\tVALUE")
	for _, source := range slices.Sorted(maps.Keys(sets)) {
		for _, name := range slices.Sorted(maps.Keys(sets[source].Outputs)) {
			output := sets[source].Outputs[name]
			if qualify {
				name = source + "." + name
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n",
				printable(name), printable(typeName(output.Type)), printable(output.shown()))
		}
	}
	return table.Flush()
}

func (o Output) shown() string {
	if o.Value == nil {
		return "(sensitive)"
	}
	// Terraform escapes <, > and & in state. The first pair keeps an escaped backslash whole.
	unescape := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	text := []rune(unescape.Replace(string(o.Value)))
	if len(text) > maxShown && !o.Sensitive {
		return string(text[:maxShown]) + "..."
	}
	return string(text)
}

// typeName writes a type as Terraform does, leaving out the members of objects and tuples.
func typeName(raw json.RawMessage) string {
	var name string
	var pair []json.RawMessage
	switch {
	case json.Unmarshal(raw, &name) == nil:
		return strings.Replace(name, "dynamic", "any", 1)
	case json.Unmarshal(raw, &pair) != nil || len(pair) < 2 || json.Unmarshal(pair[0], &name) != nil:
		return "-"
	case name == "object" || name == "tuple":
		return name
	}
	return name + "(" + typeName(pair[1]) + ")"
}

// printable keeps a state's text from moving the terminal's cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
