package engine

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

const (
	// Quick downloads pass in silence.
	announceAfter = time.Second
	remindEvery   = 10 * time.Second
)

// announce tells a person what a render is downloading, until stop is called. It writes whole
// lines, so that it garbles neither a warning nor a question that ssh is asking.
func (p *progress) announce(terminal io.Writer) (stop func()) {
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		var said string
		var saidAt time.Time
		for ticks := time.Tick(announceAfter / 2); ; {
			select {
			case <-quit:
				return
			case <-ticks:
			}
			subjects, longest := p.slowDownloads()
			if subjects != "" && (subjects != said || time.Since(saidAt) >= remindEvery) {
				_, _ = fmt.Fprintf(terminal, "downloading %s (%.0fs)\n", subjects, longest.Seconds())
				said, saidAt = subjects, time.Now()
			}
		}
	}()
	return func() {
		close(quit)
		<-ended
	}
}

func (p *progress) slowDownloads() (subjects string, longest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var names []string
	for _, s := range p.open {
		if took := time.Since(s.began); (s.kind == "download" || s.kind == "index") && took >= announceAfter &&
			!slices.Contains(names, s.subject) {
			names, longest = append(names, s.subject), max(longest, took)
		}
	}
	if len(names) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3), longest
	}
	return strings.Join(names, ", "), longest
}
