package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDo(t *testing.T) {
	busy, refused := errors.New("busy"), errors.New("refused")
	for name, c := range map[string]struct {
		results     []error
		limit, took time.Duration
	}{
		"a fault that passes":   {[]error{busy, busy, nil}, time.Hour, 3 * time.Second},
		"a fault that lasts":    {[]error{busy, refused}, time.Hour, time.Second},
		"no attempts left":      {[]error{busy, busy, busy}, time.Hour, 3 * time.Second},
		"a caller who gives up": {[]error{busy, busy}, 2 * time.Second, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.limit)
			defer cancel()
			began, calls := time.Now(), 0
			mayPass := func(err error) bool { return err == busy }
			err := Do(ctx, Backoff{Steps: 3, Duration: time.Second, Factor: 2}, mayPass, func() error {
				calls++
				return c.results[calls-1]
			})
			if calls != len(c.results) || err != c.results[calls-1] || time.Since(began) != c.took {
				t.Errorf("%s: got %v after %d calls and %s", name, err, calls, time.Since(began))
			}
		})
	}
}
