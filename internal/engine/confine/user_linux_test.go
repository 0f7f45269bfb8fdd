package confine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// imageUser is the user of the image and the manifests. A test that is not run as root keeps its own.
const imageUser = 999

func TestKernelConfinesAUserWithoutPrivileges(t *testing.T) {
	if err := Check(); err != nil {
		t.Skip(err)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Confinement cannot be undone, so it takes a process.
	dir := os.Getenv("CONFINE_IN")
	if dir == "" {
		dir = t.TempDir()
		must(errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "CONFINE_IN="+dir)
		output, err := cmd.CombinedOutput()
		t.Logf("%s", output)
		must(err)
		return
	}
	if os.Geteuid() == 0 {
		must(errors.Join(syscall.Setgroups(nil), syscall.Setgid(imageUser), syscall.Setuid(imageUser)))
	}
	t.Log("user", os.Geteuid())
	paths := Paths{Read: dir + "/checkout", Write: dir + "/temp"}
	token, manifest := dir+"/token", paths.Read+"/app.yaml"
	read := func(path string) error {
		_, err := os.ReadFile(path)
		return err
	}
	write := func(path string) error { return os.WriteFile(path, []byte("text"), 0o600) }
	// The user owns all of these, so a refusal later is Landlock's.
	must(errors.Join(os.Mkdir(paths.Read, 0o700), os.Mkdir(paths.Write, 0o700), write(token), write(manifest),
		read(token)))

	must(Self(paths))
	must(errors.Join(read(manifest), write(paths.Write+"/scratch")))
	for what, err := range map[string]error{
		"reading the token": read(token), "writing to the checkout": write(manifest),
	} {
		if !errors.Is(err, syscall.EACCES) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}
