package reads

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Checkout judges the files under one directory by their content. It looks at each path once, so it
// serves one run of a command. It is safe for concurrent use.
type Checkout struct {
	root    string
	opened  time.Time
	states  sync.Map
	touched atomic.Bool
	outside atomic.Bool
}

// NewCheckout takes a directory that is absolute and free of symbolic links.
func NewCheckout(root string) *Checkout { return &Checkout{root: root, opened: time.Now()} }

// Relative returns the paths that are in the checkout, named from its top, so that they serve for another checkout.
func (c *Checkout) Relative(paths []string) []string {
	var inside []string
	for _, path := range paths {
		if name, ok := c.name(filepath.Clean(path)); ok {
			inside = append(inside, name)
		}
	}
	return inside
}

func (c *Checkout) name(path string) (string, bool) {
	if path == c.root {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(c.root, "/")+"/")
}

// Digest covers, for each relative name, whether it exists, where its links lead, and its bytes or its entries.
func (c *Checkout) Digest(names []string) string {
	hash := sha256.New()
	for _, name := range names {
		_, _ = fmt.Fprintf(hash, "%q %s\n", name, c.state(name).summary)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Touched reports whether a path that was digested had been written since NewCheckout. A render may then have
// seen other content than Digest did.
func (c *Checkout) Touched() bool { return c.touched.Load() }

// LeadsOutside reports whether a path that was digested leads out of the checkout, or to a pipe or a device.
// Digest does not cover what is read there.
func (c *Checkout) LeadsOutside() bool { return c.outside.Load() }

type state struct {
	// real is the path without links. It is empty for what is missing or outside.
	real, summary string
}

func (c *Checkout) state(name string) state {
	if known, ok := c.states.Load(name); ok {
		return known.(func() state)()
	}
	known, _ := c.states.LoadOrStore(name, sync.OnceValue(func() state { return c.look(name) }))
	return known.(func() state)()
}

func (c *Checkout) look(name string) state {
	path := c.root
	if name != "." {
		parent := c.state(filepath.Dir(name))
		if parent.real == "" {
			return parent
		}
		path = filepath.Join(parent.real, filepath.Base(name))
	}
	info, err := os.Lstat(path)
	if err != nil {
		return state{summary: "missing"}
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			info, err = os.Stat(path)
		}
		if err != nil {
			return state{summary: "broken link"}
		}
	}
	real, inside := c.name(path)
	if !inside || !info.IsDir() && !info.Mode().IsRegular() {
		c.outside.Store(true)
	}
	if !inside {
		return state{summary: fmt.Sprintf("outside %q", path)}
	}
	if info.ModTime().After(c.opened) {
		c.touched.Store(true)
	}
	hash := sha256.New()
	if err := writeContent(hash, path, info); err != nil {
		return state{path, "unreadable"}
	}
	return state{path, fmt.Sprintf("%q %s %x", real, info.Mode().Type(), hash.Sum(nil))}
}

func writeContent(w io.Writer, path string, info fs.FileInfo) error {
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			// It is a directory in a clone and a file in a worktree.
			if entry.Name() != ".git" {
				_, _ = fmt.Fprintf(w, "%q %s\n", entry.Name(), entry.Type())
			}
		}
		return err
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The limit makes Copy size its buffer for the file.
	_, err = io.Copy(w, io.LimitReader(file, info.Size()+1))
	return err
}
