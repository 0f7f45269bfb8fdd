package worker

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// queue admits jobs in the order they came. Its bounds come with each job, so they follow the
// operator's file without a restart.
type queue struct {
	mu      sync.Mutex
	workers int
	running int
	waiting []chan struct{}
}

// enter returns nil once the caller has a place, which it must then leave.
func (q *queue) enter(ctx context.Context, c Capacity) error {
	turn := make(chan struct{})
	q.mu.Lock()
	q.workers = c.Workers
	q.admit()
	if len(q.waiting) >= c.Queue && q.running >= q.workers {
		defer q.mu.Unlock()
		return fmt.Errorf("%w: %d are running and %d waiting; "+
			"add repo-server replicas, or raise limits.workers or limits.queue", ErrBusy, q.running, len(q.waiting))
	}
	q.waiting = append(q.waiting, turn)
	q.admit()
	q.mu.Unlock()

	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.Index(q.waiting, turn); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else {
		q.running--
		q.admit()
	}
	return ctx.Err()
}

func (q *queue) leave() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.admit()
}

func (q *queue) admit() {
	for q.running < q.workers && len(q.waiting) > 0 {
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
		q.running++
	}
}

func (q *queue) load() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.running, len(q.waiting)
}
