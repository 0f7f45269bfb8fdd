package diskcache

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

const (
	lockPrefix = "lock-"
	maxPoll    = 50 * time.Millisecond
)

// Lock waits until nobody else, in any process, is filling key. It only saves work: nothing is
// wrong without it, so where the disk allows no lock it returns at once. Its error is ctx's.
func (c *Cache) Lock(ctx context.Context, key Key) (unlock func(), err error) {
	for poll := time.Millisecond; ; poll = min(poll*2, maxPoll) {
		file, err := c.open(lockPrefix + string(key))
		if err != nil {
			return func() {}, nil
		}
		err = flock(file, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && stillLinked(file) {
			return func() {
				_ = os.Remove(file.Name())
				_ = file.Close()
			}, nil
		}
		_ = file.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return func() {}, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(poll):
		}
	}
}

// stillLinked is false for a lock file that its last holder removed after it was opened here.
func stillLinked(file *os.File) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
