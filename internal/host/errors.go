package host

import (
	"errors"
	"fmt"
)

// Code says what kind of failure an error is. It is all of an error that crosses between a worker and its host,
// besides the message, so it is what a caller on the other side branches on. Most errors have none.
type Code string

const (
	// NeedsGrant is for what a grant in the operator's file would allow.
	NeedsGrant Code = "needs-grant"
	// NoSuchRevision is for a branch, tag or commit that a repository lacks.
	NoSuchRevision Code = "no-such-revision"
	// Unreachable is for a server to which no connection could be made.
	Unreachable Code = "unreachable"
)

type codedError struct {
	error
	code Code
}

func (e codedError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error with the code.
func (c Code) Errorf(format string, args ...any) error { return c.Mark(fmt.Errorf(format, args...)) }

// Mark gives an error the code. Without either, it returns err.
func (c Code) Mark(err error) error {
	if c == "" || err == nil {
		return err
	}
	return codedError{err, c}
}

// CodeOf returns the code of err, or of the first error that it wraps and that has one.
func CodeOf(err error) Code {
	coded, _ := errors.AsType[codedError](err)
	return coded.code
}
