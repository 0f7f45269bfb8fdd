package reads

import (
	"path/filepath"
	"slices"
)

// Checkouts are those that one render may read: its own, and then any that lend it files.
type Checkouts []*Checkout

// Names holds, for each of some Checkouts, paths from its top.
type Names [][]string

// Relative sorts paths into the checkouts that hold them, and reports whether each is in one.
func (all Checkouts) Relative(paths []string) (names Names, inside bool) {
	for _, c := range all {
		names = append(names, c.Relative(paths))
	}
	return names, !slices.ContainsFunc(paths, func(path string) bool {
		return !slices.ContainsFunc(all, func(c *Checkout) bool { return c.Relative([]string{path}) != nil })
	})
}

// Absolute reverses Relative.
func (all Checkouts) Absolute(names Names) (paths []string) {
	for i := range min(len(all), len(names)) {
		for _, name := range names[i] {
			paths = append(paths, filepath.Join(all[i].root, name))
		}
	}
	return paths
}

// Digest joins that of each checkout.
func (all Checkouts) Digest(names Names) (digest string) {
	for i := range min(len(all), len(names)) {
		digest += all[i].Digest(names[i])
	}
	return digest
}

// Cover reports whether Digest stands for what a render read at these names.
func (all Checkouts) Cover(names Names) bool {
	for i := range min(len(all), len(names)) {
		if slices.ContainsFunc(names[i], func(name string) bool { return !all[i].covers(name) }) {
			return false
		}
	}
	return true
}
