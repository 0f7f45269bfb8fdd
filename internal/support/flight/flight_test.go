package flight

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallerJoinsOnlyWorkThatBeganAfterItArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var group Group[int32]
		var calls atomic.Int32
		var callers sync.WaitGroup
		want := func(call int32, arrived time.Time) {
			callers.Go(func() {
				got, err := group.Do(t.Context(), "key", arrived, func() (int32, error) {
					defer time.Sleep(time.Hour)
					return calls.Add(1), nil
				})
				if got != call || err != nil {
					t.Errorf("got call %d and %v, want call %d", got, err, call)
				}
			})
			time.Sleep(time.Minute)
		}
		early := time.Now()
		time.Sleep(time.Minute)
		want(1, time.Now())
		want(1, early)
		want(2, time.Now())
		want(2, time.Now())
		callers.Wait()
		if len(group.latest) != 0 {
			t.Errorf("%d finished calls are kept", len(group.latest))
		}
	})
}

func TestAPanicIsAnErrorAndEndsOnlyItsOwnCall(t *testing.T) {
	var group Group[int]
	_, err := group.Do(t.Context(), "key", time.Now(), func() (int, error) { panic("out of range") })
	if err == nil || err.Error() != "internal error: out of range" {
		t.Errorf("got %v", err)
	}
	if got, err := group.Do(t.Context(), "key", time.Time{}, func() (int, error) { return 1, nil }); got != 1 {
		t.Errorf("the next call got %d and %v", got, err)
	}
}
