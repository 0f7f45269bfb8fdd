// Package once does a piece of work once for each key, and keeps the result. It does no I/O.
package once

import "sync"

// Map holds the results. The zero value is ready, and it is safe for concurrent use.
type Map[Key comparable, Result any] struct{ calls sync.Map }

// Do returns what work gave when it was first called for the key, even if that was an error.
func (m *Map[Key, Result]) Do(key Key, work func() (Result, error)) (Result, error) {
	call, known := m.calls.Load(key)
	if !known {
		call, _ = m.calls.LoadOrStore(key, sync.OnceValues(work))
	}
	return call.(func() (Result, error))()
}

// Clear forgets every result.
func (m *Map[Key, Result]) Clear() { m.calls.Clear() }
