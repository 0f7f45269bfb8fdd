package outputs

import (
	"errors"
	"fmt"
)

// The reasons a source gives no outputs, for errors.Is. Any other error is a fault in the
// configuration or in the data.
var (
	// ErrNoState means that nothing has been applied there yet.
	ErrNoState = errors.New("no state yet")
	// ErrDenied is a refusal, by the operator's policy or by the server that holds the state.
	ErrDenied = errors.New("access denied")
	// ErrEncrypted means that the state is there but no key opens it.
	ErrEncrypted = errors.New("the state is encrypted")
	// ErrUnreachable is a fault that may pass, so trying again makes sense.
	ErrUnreachable = errors.New("the state is unreachable")
)

// Errorf returns an error that is kind and reads "kind: detail".
func Errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// KindOf returns the one of the four reasons that err is, or nil.
func KindOf(err error) error {
	for _, kind := range []error{ErrNoState, ErrDenied, ErrEncrypted, ErrUnreachable} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}
