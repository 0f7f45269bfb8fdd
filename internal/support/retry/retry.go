// Package retry repeats a call that failed for a reason that may pass. It does no I/O of its own.
package retry

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Backoff is a schedule. Steps is the number of attempts, and Duration the first pause, which grows by Factor.
type Backoff = wait.Backoff

// Do calls try until it succeeds, fails with an error that mayPass rejects, has used all attempts, or ctx ends.
// It returns the error of the last attempt, which says more than that the time is up.
func Do(ctx context.Context, backoff Backoff, mayPass func(error) bool, try func() error) error {
	var last error
	err := wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) {
		last = try()
		return last == nil || !mayPass(last), nil
	})
	return cmp.Or(last, err)
}

// Always is the mayPass of a call that is worth repeating after any error.
func Always(error) bool { return true }
