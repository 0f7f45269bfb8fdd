package harness

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const watchdogVariable = "HARNESS_WATCHDOG_DIR"

// watchdog is a second copy of the test binary that cleans up when its input closes. A panic, a
// timeout or a SIGKILL runs no cleanup in the tests' own process, but each closes that pipe.
type watchdog struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

func startWatchdog(dir string) (*watchdog, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), watchdogVariable+"="+dir)
	// In a group of its own, it survives the Ctrl-C that ends the tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &watchdog{cmd: cmd, input: input}, cmd.Start()
}

// track says whether a process group is running. One that has ended must be reported, since its
// number may be given to a stranger.
func (w *watchdog) track(group int, running bool) {
	_, _ = fmt.Fprintln(w.input, group, running)
}

func (w *watchdog) finish() {
	_ = w.input.Close()
	_ = w.cmd.Wait()
}

// cleanUpAfter is the watchdog's whole life. It leaves only the logs.
func cleanUpAfter(input io.Reader, dir string) {
	groups := map[int]bool{}
	for {
		var group int
		var running bool
		if _, err := fmt.Fscanln(input, &group, &running); err != nil {
			break
		}
		groups[group] = running
	}
	for group, running := range groups {
		if running {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// A process that is being killed may still write a file or two.
		for try := 0; entry.Name() != "logs" && try < 10 && removeAll(filepath.Join(dir, entry.Name())) != nil; try++ {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// removeAll also removes the repo-server's clones, which it makes unreadable.
func removeAll(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
