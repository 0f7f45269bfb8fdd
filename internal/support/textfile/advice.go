package textfile

import (
	"bytes"
	"fmt"
	"regexp"
)

var usualMistakes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`\x00`), "has zero bytes, as UTF-16 without a byte order mark has; save the file as UTF-8"},
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`^(<{7}|>{7}) `), "is a merge conflict's marker; resolve the conflict"},
	{regexp.MustCompile(`^[ -]*\x{a0}|^[^#"']*:\x{a0}`),
		"has a no-break space, as text from a web page may; type a plain one"},
	{regexp.MustCompile(`^ *\t+\s*[^\s#]`), "is indented with a tab; use spaces"},
}

// SyntaxAdvice returns advice to follow a YAML syntax error, whose cause a parser seldom names. It is empty if data
// has none of the usual mistakes.
func SyntaxAdvice(data []byte) string {
	lines := bytes.Split(data, []byte("\n"))
	for _, mistake := range usualMistakes {
		for i, line := range lines {
			if mistake.pattern.Match(line) {
				return fmt.Sprintf(" (line %d %s)", i+1, mistake.advice)
			}
		}
	}
	return ""
}
