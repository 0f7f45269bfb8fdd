package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Files maps slash-separated paths to their text.
type Files map[string]string

// WriteFiles writes files under dir. Each appears whole, so a server that is reading never sees half of one.
func WriteFiles(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path+".new", []byte(text), 0o644))
		check(t, os.Rename(path+".new", path))
	}
}

// WriteFile writes one file in a new directory and returns its path.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	dir := TempDir(t)
	WriteFiles(t, dir, Files{name: text})
	return filepath.Join(dir, name)
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// ReadFiles returns every file under dir.
func ReadFiles(t testing.TB, dir string) Files {
	t.Helper()
	files := Files{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = ReadFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}
