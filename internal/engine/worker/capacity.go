package worker

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/bowline/bowline/internal/config"
)

// Capacity is how much a pool takes on.
type Capacity struct {
	Workers, Queue int
	// Memory bounds one render, with its commands.
	Memory config.Size
	// Shared bounds all renders together. Zero means no bound.
	Shared config.Size
}

const (
	// reserved is left for the parent and the spare worker.
	reserved config.Size = 256 << 20
	// usualMemory is more than most renders need.
	usualMemory config.Size = 192 << 20
)

var containerMemory = sync.OnceValue(readContainerMemory)

// CapacityFor fills in what the operator left out from the container's CPU and memory limits.
func CapacityFor(limits config.Limits) Capacity {
	return capacity(limits, runtime.GOMAXPROCS(0), containerMemory())
}

func capacity(limits config.Limits, cpus int, memory config.Size) Capacity {
	// Renders also wait for downloads and state, so more of them run than there are CPUs.
	c := Capacity{Workers: 2 * cpus, Memory: 1 << 30}
	if memory > 0 {
		c.Shared = max(memory-reserved, memory/2)
		c.Workers = max(1, min(c.Workers, int(c.Shared/usualMemory)))
		c.Memory = min(c.Memory, c.Shared)
	}
	c.Workers = cmp.Or(limits.Workers, c.Workers)
	c.Queue = cmp.Or(limits.Queue, 64*c.Workers)
	c.Memory = cmp.Or(limits.Memory, c.Memory)
	return c
}
