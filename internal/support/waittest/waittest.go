// Package waittest lets a test wait for a condition. Only tests import it.
package waittest

import (
	"testing"
	"time"
)

// Until returns once the condition holds, and fails the test if it still does not after two minutes.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
