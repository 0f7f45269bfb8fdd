package load

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Tree is a process and its descendants.
type Tree struct {
	PID int
	// ChildrenOnly leaves the process itself out.
	ChildrenOnly bool
}

// The fields of /proc/PID/stat that follow the program's name.
const parentField, userField, systemField, reapedUserField, reapedSystemField = 1, 11, 12, 13, 14

func stat(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(text)[strings.LastIndexByte(string(text), ')')+1:])
}

func number(fields []string, i int) int {
	if i >= len(fields) {
		return 0
	}
	n, _ := strconv.Atoi(fields[i])
	return n
}

// Descendants lists the processes under the tree's first.
func (t Tree) Descendants() []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := number(stat(pid), parentField)
			children[parent] = append(children[parent], pid)
		}
	}
	found := []int{t.PID}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found[1:]
}

func (t Tree) members() []int {
	if t.ChildrenOnly {
		return t.Descendants()
	}
	return append(t.Descendants(), t.PID)
}

// CPU is the time that the tree has used, with that of its processes that have ended.
func (t Tree) CPU() time.Duration {
	ticks := 0
	for _, pid := range append(t.Descendants(), t.PID) {
		fields := stat(pid)
		ticks += number(fields, reapedUserField) + number(fields, reapedSystemField)
		if pid != t.PID || !t.ChildrenOnly {
			ticks += number(fields, userField) + number(fields, systemField)
		}
	}
	return time.Duration(ticks) * 10 * time.Millisecond
}

// PSS is the tree's memory in MiB, in which a page that processes share counts once.
func (t Tree) PSS() int {
	kib := 0
	for _, pid := range t.members() {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(text), "\nPss:")
		kib += number(strings.Fields(rest), 0)
	}
	return kib >> 10
}

// WatchPSS samples the tree until the returned function is called, which gives the highest PSS seen.
func (t Tree) WatchPSS() (stop func() int) {
	done, peak := make(chan struct{}), 0
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			began := time.Now()
			peak = max(peak, t.PSS())
			// Sampling is costly, so it gets a tenth of one core at most.
			select {
			case <-done:
				return
			case <-time.After(min(9*time.Since(began), 2*time.Second)):
			}
		}
	})
	return func() int {
		close(done)
		watcher.Wait()
		return peak
	}
}
