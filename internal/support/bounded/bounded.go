// Package bounded reads a stream into memory, up to a limit. It touches only the stream that it is given.
package bounded

import (
	"bytes"
	"fmt"
	"io"
)

// UnknownSize is the size of a stream that announces none, as in net/http.
const UnknownSize = -1

// ReadAll returns all of r, or an error about what if it has more than limit bytes. A size that is announced spares
// it the reading of too much, and the growing of its buffer.
func ReadAll(r io.Reader, what string, size, limit int64) (data []byte, err error) {
	r = io.LimitReader(r, limit+1)
	switch {
	case size < 0:
		data, err = io.ReadAll(r)
	case size <= limit:
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(r)
		data = buffer.Bytes()
	}
	if max(size, int64(len(data))) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
	}
	return data, err
}
