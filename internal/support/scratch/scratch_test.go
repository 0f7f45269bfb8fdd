package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDirIsAbsoluteAndFreeOfLinks(t *testing.T) {
	real, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.Symlink(real, "link"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", "link")
	if dir, err := Dir("task-"); err != nil || filepath.Dir(dir) != real {
		t.Errorf("got %q, %v; want a directory in %s", dir, err, real)
	}
}

func TestDirNamesTheFix(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	const want = "absent: no such file or directory; point TMPDIR at a writable one"
	if _, err := Dir("task-"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}
