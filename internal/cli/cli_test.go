package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/engine"
)

func TestMain(m *testing.M) {
	// A worker is this program again, started with no PATH for testscript to recognise it by.
	engine.ServeWorker(controller.Normalize)
	testscript.Main(m, map[string]func(){"bowline": Main})
}

// TestScripts runs the scenarios in testdata with the whole program. $CHECKOUT is this repository.
func TestScripts(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": serve, "cluster": serveCluster,
		},
		Setup: func(env *testscript.Env) error {
			env.Values[serverKey{}] = new(*http.Server)
			env.Setenv("CHECKOUT", checkout)
			env.Setenv("BOWLINE_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
			for _, who := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+who+"_NAME", "Test")
				env.Setenv("GIT_"+who+"_EMAIL", "test@example.com")
			}
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return os.Mkdir(env.Getenv("HOME"), 0o700)
		},
	})
}
