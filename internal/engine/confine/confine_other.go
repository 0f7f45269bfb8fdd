//go:build !linux

package confine

import "errors"

// Check says why this kernel cannot confine a process.
func Check() error { return errors.New("only Linux has Landlock and seccomp") }

// Self can restrict nothing here.
func Self(Paths) error { return Check() }
