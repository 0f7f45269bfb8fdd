package engine

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// progress follows the steps of one render, to time them and to name the one that ran long.
type progress struct {
	log     *slog.Logger
	metrics *metrics
	began   time.Time

	mu   sync.Mutex
	open []*step
}

type step struct {
	kind, subject string
	began         time.Time
}

func newProgress(log *slog.Logger, metrics *metrics) *progress {
	return &progress{log: log, metrics: metrics, began: time.Now()}
}

func (p *progress) Step(kind, subject string) func() {
	s := &step{kind, subject, time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = append(p.open, s)
	return sync.OnceFunc(func() {
		took := time.Since(s.began)
		p.metrics.steps.WithLabelValues(kind).Observe(took.Seconds())
		p.log.Debug("step", "step", kind, "subject", subject, "seconds", took.Seconds())
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open = slices.DeleteFunc(p.open, func(other *step) bool { return other == s })
	})
}

func (p *progress) Warn(message string) { p.log.Warn(message) }

func (p *progress) elapsed() time.Duration { return time.Since(p.began) }

// unfinishedSteps names the unfinished steps, longest first, as a clause to end an error with.
func (p *progress) unfinishedSteps() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) == 0 {
		return ""
	}
	var names []string
	for _, s := range p.open[:min(len(p.open), 5)] {
		names = append(names, fmt.Sprintf("%s (%.1fs)",
			strings.TrimSpace(fmt.Sprintf("%s %.200s", s.kind, s.subject)), time.Since(s.began).Seconds()))
	}
	return "; it was at step " + strings.Join(names, ", ")
}

type timeoutError struct {
	after time.Duration
	steps string
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("the render ran out of time after %.1fs%s. The time allowed is the shorter of Argo CD's "+
		"--repo-server-timeout-seconds and limits.timeout", e.after.Seconds(), e.steps)
}

func (e *timeoutError) Unwrap() error { return context.DeadlineExceeded }
