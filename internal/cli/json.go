package cli

import (
	"encoding/json"
	"io"
)

// jsonLines returns an encoder that writes each value on one line. A terminal is no web page, so <, > and & stay.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// indentedJSON is like jsonLines, for a value that people read too.
func indentedJSON(w io.Writer) *json.Encoder {
	encoder := jsonLines(w)
	encoder.SetIndent("", "  ")
	return encoder
}
