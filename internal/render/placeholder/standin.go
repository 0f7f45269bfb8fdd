package placeholder

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// A stand-in is what a Helmfile template prints for a value that YAML could misread. That of a number is
// a number too, so that quotes around it make it text, as they would the value. Its 15 digits fit a float.
const (
	standInOpening = "<tf:@"
	// NumberPrefix is the first digits of a number's stand-in.
	NumberPrefix = "746193805"
	firstNumber  = 746193805_000000
	// MaxStandIns is how many the digits after the prefix can tell apart.
	MaxStandIns = 1_000_000
)

// TextStandIn is the stand-in for any value but a number.
func TextStandIn(index int) string { return standInOpening + strconv.Itoa(index) + ">" }

// NumberStandIn is the stand-in for a number.
func NumberStandIn(index int) int { return firstNumber + index }

// StandIns matches both kinds.
var StandIns = regexp.MustCompile(standInOpening + `\d+>|` + numberStandIn.String())

var numberStandIn = regexp.MustCompile(NumberPrefix + `\d{6}`)

// FindStandIn returns the first stand-in in data, or nil. It is given megabytes that seldom hold one, so it looks for
// rare bytes before it runs the expression.
func FindStandIn(data []byte) []byte {
	likely := bytes.Contains(data, []byte(NumberPrefix))
	for part := range bytes.SplitAfterSeq(data, []byte("@")) {
		likely = likely || bytes.HasSuffix(part, []byte(standInOpening))
	}
	if !likely {
		return nil
	}
	return StandIns.Find(data)
}

// appendText adds text that has no brackets to parse. A number's stand-in within it stands for the number's text.
func appendText(parts []Part, text string) []Part {
	for strings.Contains(text, NumberPrefix) {
		match := numberStandIn.FindStringIndex(text)
		if match == nil {
			break
		}
		digits := text[match[0]:match[1]]
		index, _ := strconv.Atoi(digits[len(NumberPrefix):])
		p := &Placeholder{Kind: StandIn, Index: index, Filters: []Filter{{Name: "string"}}}
		parts, text = append(appendText(parts, text[:match[0]]), Part{Source: digits, Placeholder: p}), text[match[1]:]
	}
	if text == "" {
		return parts
	}
	return append(parts, Part{Source: text, Text: text})
}
