package worker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bowline/bowline/internal/support/version"
)

// slimProgram holds only what a render needs, so it starts sooner than the whole program.
const slimProgram = "bowline-worker"

// program returns the file to start as a worker: the slim program if it will do and is beside this one, or else this
// one.
func program(whole bool) (string, error) {
	self, err := os.Executable()
	// A build without a version could not tell whether the two belong together.
	if err != nil || whole || version.Number == version.Unknown {
		return self, err
	}
	if real, err := filepath.EvalSymlinks(self); err == nil {
		if slim, err := exec.LookPath(filepath.Join(filepath.Dir(real), slimProgram)); err == nil {
			return slim, nil
		}
	}
	return self, nil
}

// checkVersion refuses a job from another release, whose messages may mean something else.
func checkVersion(parent string) error {
	if parent == version.Number {
		return nil
	}
	return fmt.Errorf("bowline is version %s and its worker is %s; install bowline and %s from one release, "+
		"and restart Bowline", parent, version.Number, slimProgram)
}
