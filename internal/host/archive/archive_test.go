package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
)

// tarOf takes "dir/", "link -> target", "hard => target", "script*" and "file", which holds its name.
func tarOf(t testing.TB, entries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Mode: 0o644, Typeflag: tar.TypeReg}
		if name, target, ok := strings.Cut(entry, " -> "); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		} else if name, target, ok := strings.Cut(entry, " => "); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		} else if strings.HasSuffix(entry, "/") {
			header.Typeflag = tar.TypeDir
		} else {
			if name, ok := strings.CutSuffix(entry, "*"); ok {
				header.Name, header.Mode = name, 0o4755
			}
			header.Size = int64(len(header.Name))
		}
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(header.Name)[:header.Size]); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func gzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// unpack fails the test if anything was written beside the root, or a link that it accepted leads there.
func unpack(t *testing.T, archive []byte, options Options) (string, error) {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	root := filepath.Join(parent, "root")
	if err != nil || os.Mkdir(root, 0o700) != nil {
		t.Fatal(err)
	}
	failure := Unpack(t.Context(), bytes.NewReader(archive), root, options)
	if beside, _ := os.ReadDir(parent); len(beside) != 1 {
		t.Fatalf("wrote beside the root: %v", beside)
	}
	_ = filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error {
		if target, err := filepath.EvalSymlinks(name); failure == nil && err == nil &&
			!strings.HasPrefix(target+"/", root+"/") {
			t.Fatalf("%s leads to %s", name, target)
		}
		return nil
	})
	return root, failure
}

func TestUnpackKeepsModesAndLinks(t *testing.T) {
	archive := gzipped(t, tarOf(t, "./", ".git/HEAD", ".gitignore", "a/link -> ../b/values.yaml", "b/", "b/values.yaml",
		"run.sh*", "top -> .", "gone -> nowhere", "loop -> loop"))
	root, err := unpack(t, archive, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(root + "/top/a/link"); string(text) != "b/values.yaml" {
		t.Errorf("read %q, %v through the links", text, err)
	}
	if info, err := os.Stat(root + "/run.sh"); err != nil || info.Mode()&0o100 == 0 || info.Mode()&fs.ModeSetuid != 0 {
		t.Errorf("run.sh is %v, %v; want it executable and not setuid", info, err)
	}
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(root, name)); return err == nil }
	if exists(".git") || !exists(".gitignore") {
		t.Error("want .git left out, and .gitignore kept")
	}
	if root, err = unpack(t, archive, Options{KeepGit: true}); err != nil || !exists(".git/HEAD") {
		t.Errorf("KeepGit left .git out: %v", err)
	}
}

func TestHardLinksAreKept(t *testing.T) {
	// The tar program stores a file that it is given twice as a hard link to itself.
	archive := gzipped(t, tarOf(t, "a/file", "b/hard => ./a/file", "a/file => a/file", "l -> a/file", "m => l"))
	root, err := unpack(t, archive, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a/file", "b/hard", "m"} {
		if text, err := os.ReadFile(filepath.Join(root, name)); string(text) != "a/file" {
			t.Errorf("%s holds %q, %v", name, text, err)
		}
	}
}

func TestUnpackRefuses(t *testing.T) {
	for _, c := range []struct {
		entries []string
		want    string
	}{
		{[]string{"../x"}, "leaves the repository"},
		{[]string{"a/../../x"}, "leaves the repository"},
		{[]string{"/x"}, "leaves the repository"},
		{[]string{"l -> /etc"}, "leads out"},
		{[]string{"l -> .."}, "leads out"},
		{[]string{"a/l -> missing/../../../x"}, "leads out"},
		{[]string{"a -> .", "b -> a/.."}, "leads out"},
		{[]string{"b -> z/z/z/z/z/z/z/z/z/z/z/..", "z -> ."}, "leads out"},
		{[]string{"l -> ..", "l/x"}, "leads out"},
		{[]string{"d/", "l -> d", "l/x"}, "file exists"},
		{[]string{"a/", "a"}, "file exists"},
		{[]string{"b => a", "a"}, "not an earlier file"},
		{[]string{"b => ../root"}, "not an earlier file"},
		{[]string{"d/", "b => d"}, "not an earlier file"},
		{[]string{"d/l -> ../a", "b => d/l"}, "leads out"},
		{[]string{strings.Repeat("a", 30), "b => " + strings.Repeat("a", 30)}, "limits.unpacked"},
		{[]string{"a", "b", "c", "d"}, "limits.files"},
		{[]string{strings.Repeat("a", 30), strings.Repeat("b", 30)}, "limits.unpacked"},
	} {
		root, err := unpack(t, gzipped(t, tarOf(t, c.entries...)), Options{
			Limits: config.Limits{Files: 3, Unpacked: 50},
		})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), root) {
			t.Errorf("%q gave %v; want %q", c.entries, err, c.want)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	archive := gzipped(t, tarOf(t, "a", "b"))
	for size := len(archive) - 1; size >= 0; size -= 1 + (len(archive)-size)/16 {
		if _, err := unpack(t, archive[:size], Options{}); err == nil {
			t.Errorf("accepted %d of %d bytes", size, len(archive))
		}
	}
}

func TestNoTangleOfLinksLeadsOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pathOf := func(parts ...string) string {
		picked := make([]string, 1+random.IntN(3))
		for i := range picked {
			picked[i] = parts[random.IntN(len(parts))]
		}
		return strings.Join(picked, "/")
	}
	accepted := 0
	for range 500 {
		var entries []string
		for range 3 {
			entries = append(entries, pathOf("a", "b", "c")+" -> "+pathOf("a", "b", "c", ".", ".."))
		}
		if _, err := unpack(t, gzipped(t, tarOf(t, entries...)), Options{}); err == nil {
			accepted++
		}
	}
	if accepted < 50 {
		t.Errorf("only %d tangles were accepted, so few were checked", accepted)
	}
}

func TestList(t *testing.T) {
	archive := gzipped(t, tarOf(t, "./", ".git/", "apps/", "apps/web/", "apps/web/a", "apps/web/mark", "apps/webs/mark",
		"prod -> apps/web", "up -> .."))
	const web = "a mark: apps/web/mark"
	for dir, want := range map[string]string{
		"apps/web": web, "./apps/web/": web, "prod": web,
		".": "apps prod up: ", "": "apps prod up: ", "missing": ": ", "up": ": ",
	} {
		listing, err := List(t.Context(), bytes.NewReader(archive), dir, "mark")
		if got := strings.Join(listing.Names, " ") + ": " + string(listing.File); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", dir, got, err, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, "a/", "a/b", "l -> a/b", "x*"))
	f.Add(tarOf(f, "a -> .", "b -> a/..", "b/x"))
	f.Add(tarOf(f, strings.Repeat("long/", 40)+"name", "../x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// The fuzzer would not get past gzip's checksum, so that is added here.
		archive := gzipped(t, data)
		_, failure := unpack(t, archive, Options{Limits: config.Limits{Files: 20, Unpacked: 1 << 20}})
		if _, err := List(t.Context(), bytes.NewReader(archive), "a", "b"); err != nil && failure == nil {
			t.Errorf("discovery fails on an archive that unpacks: %v", err)
		}
	})
}
