package hugepages

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"
)

// The advice is of no use unless Go's allocator goes on to use the block that was freed.
func TestLaterAllocationsAreAdvised(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		t.Skip("this kernel has no transparent huge pages")
	}
	address := uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size/4))))
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	var holds bool
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			holds = start <= address && address < end
		}
		if holds && strings.HasPrefix(line, "VmFlags:") && strings.Contains(line, " hg") {
			return
		}
	}
	t.Errorf("the mapping that holds %#x is not advised to use huge pages", address)
}
