package plugin

import (
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"

	"github.com/bowline/bowline/internal/argocd/cmptest"
)

func TestKernelWithoutLandlock(t *testing.T) {
	// Landlock is hidden as an old container runtime hides it. That cannot be undone, so it takes a process.
	if os.Getenv("HIDE_LANDLOCK") == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "HIDE_LANDLOCK=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	runtime.LockOSThread()
	must(t, seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls: []seccomp.SyscallGroup{
			{Action: seccomp.ActionErrno, Names: []string{"landlock_create_ruleset"}},
		},
	}}))
	const required = "limits: {}"
	options := newOptions(t, "")
	options.Log = slog.New(slog.DiscardHandler)
	must(t, os.WriteFile(options.Config, []byte(required), 0o600))
	wantError(t, Serve(t.Context(), options), "no Landlock", "confinement: best-effort")

	// A broken file may be one that allows this kernel, so the sidecar starts.
	sidecar, r := start(t, "soruces: {}"), request(helmfileWith("fine").write(t), "shop")
	must(t, os.WriteFile(sidecar.Config, []byte("confinement: best-effort"), 0o600))
	wantValue(t, r, "fine")
	if !strings.Contains(sidecar.logged(), "not fully confined") || !sidecar.hasMetric("bowline_confined 0") {
		t.Error("want a warning, and the metric at 0")
	}
	must(t, os.WriteFile(sidecar.Config, []byte(required), 0o600))
	_, err := cmptest.Generate(t.Context(), r)
	wantError(t, err, "confinement: best-effort")
}
