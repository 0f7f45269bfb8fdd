package worker

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/bowline/bowline/internal/config"
)

// readContainerMemory gives the limit of the container's cgroup, version 2 or 1, or 0 if it has none.
func readContainerMemory() config.Size {
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path)
		// No limit is "max" in version 2, and a huge number in version 1.
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit < 1<<60 {
			return config.Size(limit)
		}
	}
	return 0
}

// processMemory returns the memory that a process holds. It leaves out pages of files, such as the program itself,
// which all workers share.
func processMemory(pid int) config.Size {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	fields := strings.Fields(string(text))
	if len(fields) < 3 {
		return 0
	}
	resident, _ := strconv.Atoi(fields[1])
	shared, _ := strconv.Atoi(fields[2])
	return config.Size(resident-shared) * config.Size(os.Getpagesize())
}

// commandsMemory adds up the other processes of a worker's group.
func commandsMemory(leader int) config.Size {
	var sum config.Size
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == leader {
			continue
		}
		if group, err := syscall.Getpgid(pid); err == nil && group == leader {
			sum += processMemory(pid)
		}
	}
	return sum
}

// volunteerForOOM asks a kernel that is out of memory to kill this process before its parent.
func volunteerForOOM() { _ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) }
