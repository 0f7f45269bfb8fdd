// Package textfile reads text as editors and shells really save it. It opens only the file that it is given.
package textfile

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bowline/bowline/internal/support/bounded"
)

// Clean returns data as UTF-8 with Unix line ends and no byte order mark.
func Clean(data []byte) []byte {
	data = Decode(data)
	if bytes.Contains(data, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data
}

// Decode returns data as UTF-8 without a byte order mark, and leaves its line ends alone. Without a mark, data is
// taken for UTF-8 and not checked, so that a parser finds its bad bytes. Decode is for text only: a binary file may
// start as UTF-16 does.
func Decode(data []byte) []byte {
	// The decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns the cleaned text of a file, and refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := bounded.ReadAll(f, path, bounded.UnknownSize, limit)
	if err != nil {
		return nil, err
	}
	return Clean(data), nil
}
