// Package redact makes a library's or a server's text fit to show to others. It does no I/O.
package redact

import (
	"regexp"
	"strings"
)

var (
	urlUser  = regexp.MustCompile(`(://)[^/\s"]*@`)
	urlQuery = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
)

// URLs drops the login and the query from every URL in text, since either may hold a credential.
func URLs(text string) string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "$1"), "$1")
}

// Clip shortens text to at most limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
