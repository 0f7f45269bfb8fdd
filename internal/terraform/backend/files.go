package backend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Path expands the ~ that a file's name may start with, as Terraform does.
func Path(name string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(name, "~/"); ok && err == nil {
		return home + "/" + rest
	}
	return name
}

// Paths is Path for each of several names.
func Paths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, Path(name))
	}
	return paths
}

// PathIn returns the name of a file as seen from dir.
func PathIn(dir, name string) string {
	if name == "" || filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
		return name
	}
	return filepath.Join(dir, name)
}

// FileSettings returns a Kind.InDir for settings that each name a file, or a list of files.
func FileSettings(names ...string) func(Settings, string) Settings {
	return func(s Settings, dir string) Settings {
		for _, name := range names {
			if v := s.value(name); v.Text != "" || v.List != nil {
				s = s.WithValue(name, v.rewrite(func(file string) string { return PathIn(dir, file) }))
			}
		}
		return s
	}
}

// File returns the text of the file that a setting names, or "" if it names none.
func (s Settings) File(name string, variables ...string) (string, error) {
	path := s.Text(name, variables...)
	if path == "" {
		return "", nil
	}
	data, err := os.ReadFile(Path(path))
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	return string(data), nil
}
