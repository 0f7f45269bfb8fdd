package outputs

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrCutShort is a document that ends too early, as one does while it is being written.
var ErrCutShort = errors.New("the JSON ends too early; it was cut short or is still being written")

var errTooLarge = errors.New("too large")

const maxKeySize = 4 << 10

// scanner walks JSON without holding it. encoding/json would buffer each value it is asked to skip,
// and a state's resources can be hundreds of megabytes.
type scanner struct {
	r      *bufio.Reader
	offset int64
}

func (s *scanner) discard(n int) {
	_, _ = s.r.Discard(n) // Only ever bytes that are already buffered.
	s.offset += int64(n)
}

func (s *scanner) buffered() ([]byte, error) {
	if _, err := s.r.Peek(1); errors.Is(err, io.EOF) {
		return nil, ErrCutShort
	} else if err != nil {
		return nil, err
	}
	return s.r.Peek(s.r.Buffered())
}

// peek returns the next byte that is not white space, and leaves it unread.
func (s *scanner) peek() (byte, error) {
	for {
		chunk, err := s.buffered()
		if err != nil {
			return 0, err
		}
		for i, c := range chunk {
			if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				s.discard(i)
				return c, nil
			}
		}
		s.discard(len(chunk))
	}
}

// invalid gives a position and no text, since the text may be a secret.
func (s *scanner) invalid() error {
	return fmt.Errorf("not valid JSON near byte %d", s.offset)
}

func (s *scanner) expect(want byte) error {
	c, err := s.peek()
	if err != nil {
		return err
	}
	if c != want {
		return s.invalid()
	}
	s.discard(1)
	return nil
}

// members calls visit with each key of an object and the first byte of its value, which visit must consume.
func (s *scanner) members(visit func(key string, first byte) error) error {
	if err := s.expect('{'); err != nil {
		return err
	}
	seen := map[string]bool{}
	for {
		c, err := s.peek()
		if err != nil {
			return err
		}
		if c == '}' {
			s.discard(1)
			return nil
		}
		if len(seen) > 0 {
			if err := s.expect(','); err != nil {
				return err
			}
		}
		key, err := s.key()
		if err != nil {
			return err
		}
		if seen[key] {
			return fmt.Errorf("the key %q is given twice; keep one", key)
		}
		if seen[key] = true; len(seen) > maxOutputs {
			return fmt.Errorf("there are more than the limit of %d outputs", maxOutputs)
		}
		if c, err = s.peek(); err != nil {
			return err
		}
		if err := visit(key, c); err != nil {
			return err
		}
	}
}

func (s *scanner) key() (string, error) {
	raw, err := s.value(maxKeySize)
	if err != nil && !errors.Is(err, errTooLarge) {
		return "", err
	}
	var key string
	if err != nil || raw[0] != '"' || json.Unmarshal(raw, &key) != nil {
		return "", s.invalid()
	}
	return key, s.expect(':')
}

// value returns the next value, which is valid JSON of at most limit bytes.
func (s *scanner) value(limit int) (json.RawMessage, error) {
	var raw []byte
	err := s.walk(func(chunk []byte) error {
		if len(raw)+len(chunk) > limit {
			return errTooLarge
		}
		raw = append(raw, chunk...)
		return nil
	})
	if err == nil && !json.Valid(raw) {
		err = s.invalid()
	}
	return raw, err
}

// skip passes over the next value. It checks only that its strings and brackets close.
func (s *scanner) skip() error {
	return s.walk(func([]byte) error { return nil })
}

func (s *scanner) walk(emit func([]byte) error) error {
	if _, err := s.peek(); err != nil {
		return err
	}
	var at position
	for {
		chunk, err := s.buffered()
		if err != nil {
			return err
		}
		n, done := at.advance(chunk)
		if err := emit(chunk[:n]); err != nil {
			return err
		}
		if s.discard(n); done {
			return nil
		}
	}
}

// position is how far into one value a walk is.
type position struct {
	depth           int
	quoted, escaped bool
}

// advance returns how much of chunk belongs to the value, and whether the value ends there.
func (p *position) advance(chunk []byte) (int, bool) {
	for i, c := range chunk {
		switch {
		case p.escaped:
			p.escaped = false
		case p.quoted:
			p.escaped, p.quoted = c == '\\', c != '"'
			if !p.quoted && p.depth == 0 {
				return i + 1, true
			}
		case c == '"':
			p.quoted = true
		case c == '{' || c == '[':
			p.depth++
		case p.depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i, true
		case c == '}' || c == ']':
			if p.depth--; p.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(chunk), false
}
