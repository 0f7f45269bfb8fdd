package worker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// tempPrefix starts the name of a worker's own directory, the only one that it may remove.
const tempPrefix = "bowline-worker-"

// process is a worker as its parent sees it. It leads a process group, which holds its commands too.
type process struct {
	cmd   *exec.Cmd
	wire  *wire
	temp  string
	crash crashLog
	ended sync.Once
}

// startProcess starts a worker, with a private directory.
func (p *Pool) startProcess() (*process, error) {
	path, err := program(p.Whole)
	if err != nil {
		return nil, err
	}
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	temp, err := os.MkdirTemp(p.Dir, tempPrefix)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	worker := &process{wire: newWire(conn), temp: temp}
	worker.cmd = &exec.Cmd{
		Path:        path,
		Args:        []string{"bowline", workerFlag},
		Env:         []string{"TMPDIR=" + temp, "HOME=" + temp},
		Dir:         temp,
		Stderr:      &worker.crash,
		ExtraFiles:  []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		WaitDelay:   time.Second,
	}
	if err := worker.cmd.Start(); err != nil {
		return nil, errors.Join(err, conn.Close(), os.Remove(temp))
	}
	return worker, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// Without the lock, a worker started at this moment would inherit another's socket.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a socket pair: %w", err)
	}
	for _, fd := range pair {
		// Fewer round trips for megabytes of manifests. The kernel grants what it will.
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, 4<<20)
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "worker"), os.NewFile(uintptr(pair[1]), "pool")
	defer func() { _ = file.Close() }()
	if ours, err = net.FileConn(file); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// end kills the worker and its commands, waits for them and removes their files. The worker is
// reaped only here, so its id cannot have passed to another process by the time it is signalled.
func (p *process) end() {
	p.ended.Do(func() {
		group := -p.pid()
		_ = syscall.Kill(group, syscall.SIGKILL)
		_ = p.wire.conn.Close()
		_ = p.cmd.Wait()
		// As a container's first process, this one inherits the worker's orphans.
		for os.Getpid() == 1 {
			if _, err := syscall.Wait4(group, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
				break
			}
		}
		_ = os.RemoveAll(p.temp)
	})
}

// exitCause says why a worker ended without a result.
func (p *process) exitCause() error {
	p.end()
	if p.crash.reason != "" {
		return fmt.Errorf("%w (%s)", ErrCrashed, p.crash.reason)
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGKILL {
		return fmt.Errorf("%w (it was killed, as happens when the container runs out of memory)", ErrCrashed)
	}
	return fmt.Errorf("%w (%s)", ErrCrashed, p.cmd.ProcessState)
}
