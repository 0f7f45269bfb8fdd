package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bowline/bowline/internal/engine/confine"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/version"
	"github.com/bowline/bowline/internal/support/waittest"
)

// attempts are what a confined render must not manage. Each is aimed at something that the test made.
var attempts = map[string]func(arg string) error{
	"read":     func(path string) error { _, err := os.ReadFile(path); return err },
	"list":     func(path string) error { _, err := os.ReadDir(path); return err },
	"write":    func(path string) error { return os.WriteFile(path, []byte("x"), 0o600) },
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"link":     func(path string) error { return os.Link(path, filepath.Join(os.TempDir(), "link")) },
	"run":      func(path string) error { return exec.Command(path, "-test.run=^$").Run() },
	"signal":   func(string) error { return syscall.Kill(os.Getppid(), 0) },
	"tcp":      func(address string) error { _, err := net.Dial("tcp", address); return err },
	"udp":      func(address string) error { _, err := net.Dial("udp", address); return err },
	"unix":     func(path string) error { _, err := net.Dial("unix", path); return err },
	"scratch": func(string) error {
		dir := filepath.Join(os.TempDir(), "a", "b")
		return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/f", nil, 0o600), os.Chmod(dir+"/f", 0o400),
			os.Rename(dir+"/f", dir+"/g"), os.RemoveAll(dir))
	},
}

func init() {
	renders["try"] = func(_ context.Context, arg string, _ host.Host) (string, error) {
		name, arg, _ := strings.Cut(arg, " ")
		// Another goroutine, since every thread must be confined.
		result := make(chan error)
		go func() { result <- attempts[name](arg) }()
		err := <-result
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EXDEV) {
			return "denied", nil
		}
		return "allowed", err
	}
	renders["command"] = func(_ context.Context, script string, h host.Host) (string, error) {
		cmd := exec.Command("/bin/sh", "-c", script)
		if err := cmd.Start(); err != nil {
			return "", err
		}
		h.Warn(fmt.Sprint(cmd.Process.Pid))
		return "", cmd.Wait()
	}
}

func TestConfinement(t *testing.T) {
	if err := confine.Check(); err != nil {
		t.Skip(err)
	}
	root, outside := t.TempDir(), t.TempDir()
	token := filepath.Join(outside, "token")
	program, err := os.Executable()
	tcp, tcpErr := net.Listen("tcp", "127.0.0.1:0")
	unix, unixErr := net.Listen("unix", filepath.Join(outside, "s"))
	if err := errors.Join(err, tcpErr, unixErr, os.WriteFile(token, []byte("s3cret"), 0o600),
		os.WriteFile(root+"/own", nil, 0o600), os.Symlink(token, root+"/link")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tcp.Close(), unix.Close() })

	p := newPool(t)
	for attempt, want := range map[string]string{
		"read " + root + "/own": "allowed",
		"list " + root:          "allowed",
		"scratch":               "allowed",

		"read " + token:          "denied",
		"read " + root + "/link": "denied",
		"list " + outside:        "denied",
		"list " + p.Dir:          "denied",
		"link " + token:          "denied",
		"truncate " + token:      "denied",
		"write " + token:         "denied",
		"write " + root + "/new": "denied",
		"run " + program:         "denied",
		"signal":                 "denied",

		"tcp " + tcp.Addr().String():   "denied",
		"udp " + tcp.Addr().String():   "denied",
		"unix " + unix.Addr().String(): "denied",

		fmt.Sprintf("read /proc/%d/environ", os.Getpid()):       "denied",
		fmt.Sprintf("read /proc/%d/root%s", os.Getpid(), token): "denied",
	} {
		job := newJob(t, "try "+attempt)
		job.Root = root
		if got, err := run(t.Context(), p, job, newHost()); err != nil || got != want {
			t.Errorf("%s: %s, %v; want it %s", attempt, got, err, want)
		}
		// That a trusted worker manages it shows that the attempt is a real one.
		job.Trusted = true
		if got, err := run(t.Context(), p, job, newHost()); err != nil || got != "allowed" {
			t.Errorf("%s, trusted: %s, %v", attempt, got, err)
		}
	}
}

func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestCancelKillsTheWorkerAndItsCommands(t *testing.T) {
	for _, task := range []string{"spin", "command while :; do sleep 1; done"} {
		ctx, cancel := context.WithCancel(t.Context())
		h, job := newHost(), newJob(t, task)
		job.Trusted = task != "spin"
		var pid string
		go func() {
			pid = <-h.warnings
			cancel()
		}()
		if _, err := run(ctx, newPool(t), job, h); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s gave %v", task, err)
		}
		waittest.Until(t, "the process is gone", func() bool { return !alive(pid) })
	}
}

func TestKilledWorkerIsAnError(t *testing.T) {
	h := newHost()
	go func() {
		if pid, err := strconv.Atoi(<-h.warnings); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
	if _, err := run(t.Context(), newPool(t), newJob(t, "spin"), h); !errors.Is(err, ErrCrashed) ||
		!strings.Contains(err.Error(), "killed") {
		t.Errorf("got %v", err)
	}
}

func TestWorkerEndsWithItsParent(t *testing.T) {
	worker, err := (&Pool{Dir: t.TempDir()}).startProcess()
	if err != nil {
		t.Fatal(err)
	}
	defer worker.end()
	job := message{Op: opStart, Start: &start{Version: version.Number, Root: t.TempDir(), Memory: 1 << 30}}
	if err := worker.wire.send(job, []byte("spin")); err != nil {
		t.Fatal(err)
	}
	running, err := worker.wire.receive()
	if err := errors.Join(err, worker.wire.conn.Close()); err != nil {
		t.Fatal(err)
	}
	waittest.Until(t, "the worker is gone", func() bool { return !alive(running.Text) })
}

func TestGreedyRenderFailsAlone(t *testing.T) {
	for name, c := range map[string]struct {
		task     string
		capacity Capacity
		want     string
	}{
		"own limit": {"grow", Capacity{Workers: 4, Queue: 9, Memory: 64 << 20}, "64 MiB of limits.memory"},
		"shared limit": {"grow", Capacity{Workers: 2, Queue: 9, Memory: 1 << 30, Shared: 128 << 20},
			"128 MiB of the container's limit"},
		"a command": {`command s=x; while [ ${#s} -lt 100000000 ]; do s=$s$s; done; sleep 60`,
			Capacity{Workers: 4, Queue: 9, Memory: 64 << 20}, "limits.memory"},
	} {
		t.Run(name, func(t *testing.T) {
			p, greedy, modest := newPool(t), newJob(t, c.task), newJob(t, "echo fine")
			greedy.Capacity, modest.Capacity, greedy.Trusted = c.capacity, c.capacity, c.task != "grow"
			var jobs sync.WaitGroup
			jobs.Go(func() {
				if _, err := run(t.Context(), p, greedy, newHost()); !errors.Is(err, ErrMemory) ||
					!strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v; want %q", err, c.want)
				}
			})
			for range 5 {
				if _, err := run(t.Context(), p, modest, newHost()); err != nil {
					t.Error(err)
				}
			}
			jobs.Wait()
		})
	}
}
