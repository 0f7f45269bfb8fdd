package backend

import (
	"bufio"
	"compress/gzip"
	"io"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Chunks reads a state that comes in pieces, holding one at a time. Next returns io.EOF after the last.
type Chunks struct {
	Next func() ([]byte, error)

	rest []byte
	err  error
}

func (c *Chunks) Read(p []byte) (int, error) {
	for len(c.rest) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		c.rest, c.err = c.Next()
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

// Gunzip decompresses r if it is gzip. It stops at the end of the stream, so that a chunk left over
// from a larger state does no harm.
func Gunzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(1); len(start) == 0 || start[0] != 0x1f {
		return buffered, nil
	}
	plain, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, outputs.Errorf(outputs.ErrUnreachable, "the state is damaged or still being written: %w", err)
	}
	plain.Multistream(false)
	return plain, nil
}
