package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// progressBar counts Applications on the last line of a terminal. As a writer it is standard error, above the bar.
type progressBar struct {
	mu          sync.Mutex
	shown       bool
	found, done int
}

func newProgressBar(wanted bool) *progressBar {
	// Some runners give a job a terminal, and keep every redrawing in its log.
	wanted = wanted && os.Getenv("CI") == ""
	return &progressBar{shown: wanted && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

const clearLine = "\r\x1b[K"

func (b *progressBar) add(found, done int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.found, b.done = b.found+found, b.done+done
	if b.shown && b.found > 0 {
		const width = 30
		bar := strings.Repeat("=", width*b.done/b.found)
		fmt.Fprintf(os.Stderr, "%s[%-*s] %d of %d", clearLine, width, bar, b.done, b.found)
	}
}

func (b *progressBar) Write(line []byte) (int, error) {
	defer b.add(0, 0)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown {
		fmt.Fprint(os.Stderr, clearLine)
	}
	return os.Stderr.Write(line)
}

// clear takes the bar away for good.
func (b *progressBar) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown {
		fmt.Fprint(os.Stderr, clearLine)
	}
	b.shown = false
}

// distinctLines writes each line once, since a fleet meets one cause many times.
type distinctLines struct {
	out  io.Writer
	seen sync.Map
}

func (d *distinctLines) Write(line []byte) (int, error) {
	if _, repeated := d.seen.LoadOrStore(string(line), true); repeated {
		return len(line), nil
	}
	return d.out.Write(line)
}
