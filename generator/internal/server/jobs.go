package server

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// jobs runs the server's background work, at most one job under each name.
type jobs struct {
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup
	log    *slog.Logger

	mu sync.Mutex
	// next has a key for each running job, and under it the work to do after that one, if any.
	next map[string]func(context.Context)
}

func newJobs(log *slog.Logger) *jobs {
	j := &jobs{log: log, next: map[string]func(context.Context){}}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	return j
}

func (j *jobs) spawn(work func(context.Context)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ctx.Err() == nil {
		j.group.Go(func() { j.run(work) })
	}
}

// run keeps a panic in one job from ending the process, and with it every ApplicationSet's answers.
func (j *jobs) run(work func(context.Context)) {
	defer func() {
		if cause := recover(); cause != nil {
			j.log.Error("internal error in background work", "error", cause)
		}
	}()
	work(j.ctx)
}

// start runs work now, or after the job of that name that is running. Of those that wait, only the last is kept.
func (j *jobs) start(name string, work func(context.Context)) {
	j.mu.Lock()
	_, running := j.next[name]
	j.next[name] = work
	j.mu.Unlock()
	if running {
		return
	}
	j.spawn(func(ctx context.Context) {
		for work := j.take(name); work != nil && ctx.Err() == nil; work = j.take(name) {
			j.run(work)
		}
	})
}

// awaited reports whether newer work waits for the job of that name to end.
func (j *jobs) awaited(name string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.next[name] != nil
}

func (j *jobs) take(name string) func(context.Context) {
	j.mu.Lock()
	defer j.mu.Unlock()
	work := j.next[name]
	if j.next[name] = nil; work == nil {
		delete(j.next, name)
	}
	return work
}

func (j *jobs) stop() {
	j.mu.Lock()
	j.cancel()
	j.mu.Unlock()
	j.group.Wait()
}

// sleep reports whether the time passed without ctx ending.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
