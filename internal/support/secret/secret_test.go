package secret

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFilesAsToolsSaveThem(t *testing.T) {
	for saved, want := range map[string]struct{ password, token string }{
		"abc":           {"abc", "abc"},
		"abc\n":         {"abc", "abc"},
		"\ufeffabc\r\n": {"abc", "abc"},
		" abc \n\n":     {" abc ", "abc"},
		"\n":            {"", ""},
	} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); got != want.password || err != nil {
			t.Errorf("Read of %q gives %q and %v", saved, got, err)
		}
		if got, err := ReadToken(path); got != want.token || (err != nil) != (want.token == "") {
			t.Errorf("ReadToken of %q gives %q and %v", saved, got, err)
		}
	}
}
