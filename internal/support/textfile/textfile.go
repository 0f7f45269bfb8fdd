// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
)

// Clean returns data as UTF-8 with Unix line ends and no byte order mark.
// Text that is already clean is returned as it is, without a copy.
func Clean(data []byte) []byte {
	data = Decode(data)
	if bytes.Contains(data, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data
}

// Decode returns data as UTF-8 without a byte order mark, and leaves its line ends alone.
func Decode(data []byte) []byte {
	switch {
	case bytes.HasPrefix(data, []byte{0xEF, 0xBB, 0xBF}):
		return data[3:]
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return decodeUTF16(data, unicode.LittleEndian)
	// Without a mark, UTF-16 shows as a zero beside each ASCII character.
	case len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0:
		return decodeUTF16(data, unicode.LittleEndian)
	case len(data) >= 4 && data[0] == 0 && data[1] != 0 && data[2] == 0 && data[3] != 0:
		return decodeUTF16(data, unicode.BigEndian)
	}
	return data
}

func decodeUTF16(data []byte, unmarked unicode.Endianness) []byte {
	decoded, err := unicode.UTF16(unmarked, unicode.UseBOM).NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	return decoded
}

// Read returns the cleaned text of a file, and refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return Clean(data), nil
}
