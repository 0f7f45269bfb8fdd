// Package heap tunes the garbage collector for each kind of process. Importing it already spares the collections
// during start-up, when a thousand packages allocate what they will keep. It touches only the Go runtime's settings.
package heap

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	startupSize = 48 << 20
	// Most renders end before they have allocated this much.
	renderSize = 96 << 20
)

var (
	mu sync.Mutex
	// latest tells the current postponement from those that it replaced.
	latest int
)

func init() { delayCollection(startupSize, 100, math.MaxInt64) }

// ForRender trades memory for speed: it collects late and sparingly, and harder near the limit, if that is not 0.
func ForRender(limit int64) {
	soft := int64(math.MaxInt64)
	if limit > 0 {
		soft = limit / 10 * 8
	}
	delayCollection(min(renderSize, soft), 200, soft)
}

// ForGenerator trades speed for memory. By default garbage may grow as large as the live heap, most of
// which is what those packages keep.
func ForGenerator() { delayCollection(startupSize, 50, math.MaxInt64) }

// delayCollection collects nothing until the process has grown to size, and from then on uses percent and
// limit. It leaves alone a process whose environment has its own settings.
func delayCollection(size int64, percent int, limit int64) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	latest++
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(size)
	// The first collection finds this object unreachable.
	runtime.AddCleanup(new([64]byte), func(this int) {
		mu.Lock()
		defer mu.Unlock()
		if this == latest {
			debug.SetGCPercent(percent)
			debug.SetMemoryLimit(limit)
		}
	}, latest)
}
