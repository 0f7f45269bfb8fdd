// Package secret reads credentials from files, and compares them. Its errors never hold a file's content.
package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bowline/bowline/internal/support/textfile"
)

// MaxSize bounds a file of credentials.
const MaxSize = 1 << 20

// Read returns a file's text without the line ends that most tools leave after it.
// Spaces stay, since a password may end in one.
func Read(path string) (string, error) {
	data, err := textfile.Read(path, MaxSize)
	return strings.TrimRight(string(data), "\n"), err
}

// ReadToken is Read for a token or a PEM file, which is never empty and has no space around it.
func ReadToken(path string) (string, error) {
	text, err := Read(path)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return text, err
}

// Equal compares in a time that depends on neither the secret's content nor its length.
func Equal(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return hmac.Equal(a[:], b[:])
}
