package packaging

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestInstalledBinaryRendersAnywhere(t *testing.T) {
	harness.Bowline(t)
	bin, app := harness.TempDir(t), harness.TempDir(t)
	// The other tests are running the built binary, so it is not built again.
	harness.Run(t, harness.Command{
		Program: "make",
		Args:    []string{"--old-file=build", "install", "BINDIR=" + bin},
		Dir:     harness.Checkout(),
		Env:     os.Environ(),
	})
	harness.WriteFiles(t, app, shop)
	checkShop(t, harness.Run(t, harness.Command{
		Program: filepath.Join(bin, "bowline"), Args: []string{"generate"}, Dir: app, Env: []string{"PATH="},
	}))
}
