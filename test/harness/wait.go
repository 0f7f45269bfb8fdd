package harness

import (
	"testing"
	"time"
)

// Patience is how long Eventually waits. It is generous because CI machines stall.
const Patience = 3 * time.Minute

const pollInterval = 100 * time.Millisecond

// Eventually waits until condition returns nil, and otherwise fails the test with its last error.
func Eventually(t testing.TB, what string, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(pollInterval)
	}
}

// Throughout fails the test if condition returns an error at any time in the period.
func Throughout(t testing.TB, period time.Duration, what string, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(period); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if err := condition(); err != nil {
			t.Fatalf("expected %s, but: %v", what, err)
		}
	}
}
