package harness

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Command describes a program to run.
type Command struct {
	// Name labels the log. The default is the program's name.
	Name    string
	Program string
	Args    []string
	// Env is added to PATH, a private HOME and TMPDIR, and the switches that keep programs
	// offline. Nothing else is inherited, so a developer's credentials are never used.
	Env   []string
	Dir   string
	Stdin string
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs a command to its end and returns its standard output. It fails the test if the command fails.
func Run(t testing.TB, c Command) string {
	t.Helper()
	result := Try(t, c)
	if result.ExitCode != 0 {
		t.Fatalf("%s %s: exit status %d\n%s%s",
			c.name(), strings.Join(c.Args, " "), result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Try is Run for a command that may fail.
func Try(t testing.TB, c Command) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := c.prepare(TempDir(t))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	wait := launch(t, cmd)
	if err := wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if filepath.Base(c.Program) == "bowline" {
		check(t, os.WriteFile(newLog(t, "bowline-stderr"), stderr.Bytes(), 0o644))
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

func (c Command) name() string { return cmp.Or(c.Name, filepath.Base(c.Program)) }

func (c Command) prepare(home string) *exec.Cmd {
	cmd := exec.Command(c.Program, c.Args...)
	cmd.Dir = cmp.Or(c.Dir, home)
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"TMPDIR=" + home,
		"AWS_EC2_METADATA_DISABLED=true",
		"CHECKPOINT_DISABLE=1",
		"HELMFILE_UPGRADE_NOTICE_DISABLED=1",
	}, c.Env...)
	return cmd
}

// launch starts cmd in a process group of its own, under the watchdog. Whatever the command leaves
// running in that group ends with it.
func launch(t testing.TB, cmd *exec.Cmd) (wait func() error) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make e2e` installs the programs that these tests need", err)
	}
	group := cmd.Process.Pid
	suite.watchdog.track(group, true)
	return func() error {
		err := cmd.Wait()
		_ = syscall.Kill(-group, syscall.SIGKILL)
		suite.watchdog.track(group, false)
		return err
	}
}
