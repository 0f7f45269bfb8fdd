package server

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bowline/bowline/generator/internal/preview"
)

const (
	// lateFor outlasts Argo CD's default time between two calls, which is 30 minutes.
	lateFor      = time.Hour
	maxLateBytes = 64 << 20
	maxLate      = 256
)

// lateAnswers holds the answers that took longer than their callers waited, by request.
type lateAnswers struct {
	mu      sync.Mutex
	answers map[string]lateAnswer
}

type lateAnswer struct {
	*preview.Answer
	at time.Time
}

func (l *lateAnswers) get(key string) *preview.Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answers[key].Answer
}

func (l *lateAnswers) remove(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.answers, key)
}

func (l *lateAnswers) put(key string, answer *preview.Answer, now time.Time) {
	l.mu.Lock()
	if l.answers == nil {
		l.answers = map[string]lateAnswer{}
	}
	l.answers[key] = lateAnswer{answer, now}
	l.mu.Unlock()
	l.evict(now)
}

// evict drops the answers that nobody came back for, and then the oldest until the rest fit.
func (l *lateAnswers) evict(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newestFirst := slices.SortedFunc(maps.Keys(l.answers), func(a, b string) int {
		return l.answers[b].at.Compare(l.answers[a].at)
	})
	size := 0
	for i, key := range newestFirst {
		answer := l.answers[key]
		if size += len(answer.Parameters); i >= maxLate || size > maxLateBytes || now.Sub(answer.at) > lateFor {
			delete(l.answers, key)
		}
	}
}
