package hugepages

// With no more imports than these, this package is initialised before the libraries allocate, and before package heap
// postpones the first collection.
import (
	"runtime"
	"syscall"
)

// size covers the whole heap of most renders.
const size = 64 << 20

// Go has no way to advise the kernel about its heap. So this advises it about a block that is never touched, and frees
// the block for the allocations that follow. A kernel whose huge pages are turned off ignores or refuses the advice.
func init() {
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE)
	runtime.GC()
}
