package worker

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
)

// crashLog is a worker's standard error. Libraries and hooks may print secrets there, so it keeps
// only a line in which the Go runtime itself says why the process died.
type crashLog struct {
	line   []byte
	reason string
}

func (c *crashLog) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if c.reason != "" {
			break
		}
		c.line = append(c.line, piece[:min(len(piece), 200-len(c.line))]...)
		if piece[len(piece)-1] != '\n' {
			continue
		}
		switch line := strings.TrimSpace(string(c.line)); {
		case strings.HasPrefix(line, "fatal error: "), strings.HasPrefix(line, "panic: runtime error: "):
			c.reason = line
		case strings.HasPrefix(line, "panic: "):
			c.reason = "panic"
		}
		c.line = c.line[:0]
	}
	return len(p), nil
}

// faultError describes a recovered panic by its place, since its value could be a secret. It must
// be called from the deferred function.
func faultError(fault any) error {
	cause := "panic"
	if err, ok := fault.(runtime.Error); ok {
		cause = err.Error()
	}
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	return fmt.Errorf("%s in %s, line %d; this is a fault in Bowline, please report it",
		cause, frame.Function, frame.Line)
}
