package record

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bowline/bowline/internal/support/store"
)

func add(counts map[string]int) error {
	counts["n"]++
	return nil
}

func TestNoUpdateIsLost(t *testing.T) {
	files := store.Files(filepath.Join(t.TempDir(), "new"))
	for name, s := range map[string]store.Store{"files": files, "scratch": &Scratch{}} {
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() {
				if err := Update(t.Context(), s, "count", add); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if counts, err := Load[map[string]int](t.Context(), s, "count"); err != nil || counts["n"] != 20 {
			t.Errorf("%s: %v, %v", name, counts, err)
		}
	}
}

func TestUnreadableRecordIsAnErrorAndIsLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 2, "data": []}`: "newer Bowline", `{"format": 1, "da`: "damaged", ``: "damaged",
	} {
		dir := t.TempDir()
		files, path := store.Files(dir), filepath.Join(dir, "count.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := Update(t.Context(), files, "count", add)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) ||
			string(after) != content {
			t.Errorf("%q: got %v, and the file holds %q", content, err, after)
		}
	}
}

func TestScratchReadsThroughAndNeverWrites(t *testing.T) {
	files := store.Files(t.TempDir())
	scratch := &Scratch{Base: files}
	for _, s := range []store.Store{files, scratch} {
		if err := Update(t.Context(), s, "count", add); err != nil {
			t.Fatal(err)
		}
	}
	onDisk, _ := Load[map[string]int](t.Context(), files, "count")
	if inMemory, _ := Load[map[string]int](t.Context(), scratch, "count"); onDisk["n"] != 1 || inMemory["n"] != 2 {
		t.Errorf("on disk %v, in memory %v", onDisk, inMemory)
	}
}
