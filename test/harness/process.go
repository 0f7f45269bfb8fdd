package harness

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"
)

// stopGrace is how long a process has between SIGTERM and SIGKILL.
const stopGrace = 20 * time.Second

// Process is a running server.
type Process struct {
	command Command
	home    string
	log     string
	pid     int
	done    chan struct{}
}

// Start starts a server, which is killed when the test ends. If the test fails, the end of its log is shown.
func Start(t testing.TB, c Command) *Process {
	t.Helper()
	p := startShared(t, c)
	t.Cleanup(p.Kill)
	return p
}

// startShared starts a server that runs until the suite ends.
func startShared(t testing.TB, c Command) *Process {
	t.Helper()
	p := &Process{command: c, home: TempDir(t), log: newLog(t, c.name())}
	p.showLogOnFailure(t)
	p.start(t)
	return p
}

func (p *Process) start(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	defer func() { _ = log.Close() }()
	cmd := p.command.prepare(p.home)
	cmd.Stdout, cmd.Stderr = log, log
	wait := launch(t, cmd)
	done := make(chan struct{})
	p.pid, p.done = cmd.Process.Pid, done
	go func() {
		_ = wait()
		close(done)
	}()
}

// PID is the process's id. It changes on Restart.
func (p *Process) PID() int { return p.pid }

// Running reports whether the process has not yet ended.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Terminate sends SIGTERM, as Kubernetes does.
func (p *Process) Terminate() {
	if p.Running() {
		_ = syscall.Kill(p.pid, syscall.SIGTERM)
	}
}

// Stop calls Terminate, and waits for the process to end.
func (p *Process) Stop() {
	p.Terminate()
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		p.Kill()
	}
}

// Kill ends the process and its children at once.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
	<-p.done
}

// Restart stops the process if it runs, and starts it again with the same command, HOME and log.
func (p *Process) Restart(t testing.TB) {
	t.Helper()
	p.Stop()
	p.start(t)
}

// WaitUntil is Eventually, but fails at once if the process ends.
func (p *Process) WaitUntil(t testing.TB, what string, condition func() error) {
	t.Helper()
	Eventually(t, what, func() error {
		t.Helper()
		if !p.Running() {
			t.Fatalf("%s ended while waiting for %s", p.command.name(), what)
		}
		return condition()
	})
}

// WaitListening waits until the process accepts connections at a host:port, or at a socket's path.
func (p *Process) WaitListening(t testing.TB, address string) {
	t.Helper()
	network := "tcp"
	if address[0] == '/' {
		network = "unix"
	}
	p.WaitUntil(t, address+" to accept connections", func() error {
		conn, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// WaitHealthy waits until a GET of url answers 200.
func (p *Process) WaitHealthy(t testing.TB, url string) {
	t.Helper()
	client := http.Client{Timeout: 10 * time.Second}
	p.WaitUntil(t, url, func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("it answers %s", response.Status)
		}
		return nil
	})
}
