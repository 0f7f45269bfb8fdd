package reads

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestDigestChangesWithWhatWasReadAndNothingElse(t *testing.T) {
	digest := func(change string) string {
		root, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("sh", "-ec", `mkdir listed other twin; echo a >read; echo b >listed/b; echo c >other/c
			echo c >twin/c; ln -s other linked; ln -s nowhere broken; `+change)
		cmd.Dir, cmd.Stderr = root, os.Stderr
		if err := cmd.Run(); err != nil {
			t.Fatal(err)
		}
		var log Log
		for _, name := range []string{"read", "listed", "absent/file", "linked/c", "broken", "../elsewhere"} {
			log.Path(filepath.Join(root, name))
		}
		c := NewCheckout(root)
		return c.Digest(c.Relative(log.Record().Paths))
	}
	unchanged := digest("")
	for change, counts := range map[string]bool{
		"touch -t 200001010000 read":    false,
		"echo x >listed/b":              false,
		"echo x >other/d":               false,
		"mkdir absent":                  false,
		"echo b >read":                  true,
		"rm read; mkdir read":           true,
		"touch listed/new":              true,
		"mkdir absent; : >absent/file":  true,
		"echo x >other/c":               true,
		"rm linked; ln -s twin linked":  true,
		"touch nowhere":                 true,
		"rm read; ln -s /dev/null read": true,
	} {
		if got := digest(change) != unchanged; got != counts {
			t.Errorf("after %q, changed is %v", change, got)
		}
	}
}
