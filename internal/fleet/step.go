package fleet

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Step is one link of the chain from a root to an object: a file, an ApplicationSet or an Application. It can be
// taken again with other inputs, which changes no file, no cache and no Result. It is not for concurrent use.
type Step struct {
	Subject
	// Manifest is empty for a file, and for what is rendered without one.
	Manifest manifest.Object
	Objects  []manifest.Object
	// App is set for an Application.
	App *Application
	Repeater

	parent *Step
	// root names the file that Manifest is in, if no Step yielded it.
	root string
	top  *checkout.Tree
}

// Repeater takes a Step again.
type Repeater interface {
	// Inputs lists what the step read besides its manifest. Only after a Try does it have what the host gave.
	Inputs(ctx context.Context) []Input
	// Try returns the objects that there would be.
	Try(ctx context.Context, change Change) ([]manifest.Object, error)
}

// Change is what a Try does otherwise.
type Change struct {
	// Manifest, if set, replaces the step's. Its sources stay in the repositories and directories where they were.
	Manifest *manifest.Object
	// Edits replace inputs, by their keys.
	Edits map[string][]byte
	// Only, if set, is the one object that matters. Others may be left out.
	Only *manifest.Object
}

// Input is a file that a step read, a chart's archive, a download, or data from outside Git.
type Input struct {
	Key string
	// Name is a path from the top of From, which is empty for the checkout, and otherwise a repository or a chart.
	Name, From string
	// Slot is the same for an input and its counterpart on another side, and Digest also if their content is.
	Slot, Digest string
	// Packaged is set for a chart from a chart repository, for a download, and for their files.
	Packaged bool
	// Tree is set for the tar of a git tree.
	Tree bool
	// Data is set for JSON that is no file: a state's outputs, or a generator's parameters.
	Data bool
	// Ciphertext is that of the sops file whose plain text this is.
	Ciphertext []byte
	// Uses are the states that it is from, and Sensitive the names of their sensitive outputs.
	Uses      []sources.Use
	Sensitive []string
	// Read fails for a path that was only listed or looked for.
	Read func() ([]byte, error)
}

// IsArchive reports whether it holds files.
func (in Input) IsArchive() bool { return in.Tree || filepath.Ext(in.Name) == ".tgz" }

// Parent is the step that yields the manifest. It is nil if there is none, or if that cannot be read again.
func (s *Step) Parent() *Step {
	if path := s.Manifest.Origin; s.parent == nil && s.root != "" && isRegular(path) {
		file := rootFile{fileInput(path, s.root), s.top}
		s.parent = &Step{Subject: Subject{FileKind, s.root}, Repeater: file}
		s.parent.Objects, _ = file.Try(context.Background(), Change{}) // It was read a moment ago.
	}
	return s.parent
}

// isRegular is false for standard input and for a pipe, which can be read only once.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return filepath.IsAbs(path) && err == nil && info.Mode().IsRegular()
}

func readRegular(path string) ([]byte, error) {
	if !isRegular(path) {
		return nil, fs.ErrNotExist
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bounded.ReadAll(file, path, bounded.UnknownSize, find.MaxFileSize)
}

// fileInput describes a file that the caller named, which may lie outside the checkout.
func fileInput(path, name string) Input {
	return Input{Key: path, Name: name, Slot: name, Read: func() ([]byte, error) { return readRegular(path) }}
}

func (w *walk) newStep(subject Subject, m manifest.Object, madeBy *Step, ancestors []Subject) *Step {
	s := &Step{Subject: subject, Manifest: m, parent: madeBy, top: w.top}
	if madeBy == nil && len(ancestors) == 1 && ancestors[0].Kind == FileKind {
		s.root = ancestors[0].Name
	}
	return s
}

// rootFile is a file of Applications, whose step is only to be parsed.
type rootFile struct {
	input Input
	tree  *checkout.Tree
}

func (r rootFile) Inputs(context.Context) []Input { return []Input{r.input} }

func (r rootFile) Try(_ context.Context, change Change) (objects []manifest.Object, err error) {
	data := change.Edits[r.input.Key]
	if data == nil {
		if data, err = r.input.Read(); err != nil {
			return nil, err
		}
	}
	file := find.Search{Tree: r.tree, Stdin: textfile.Clean(data)}.File("-")
	return file.Objects, file.Err
}

// inputOf describes a file of a tree. The top is the side's own, which needs no other name.
func inputOf(tree, top *checkout.Tree, url, name string) Input {
	in := Input{
		Key: filepath.Join(tree.Root, name), Name: name, Slot: name, Digest: tree.Digest([]string{name}),
		Read: func() ([]byte, error) {
			path, err := tree.Resolve(name)
			if err != nil {
				return nil, err
			}
			return readRegular(path)
		},
	}
	if tree != top {
		in.From = fmt.Sprintf("%s at %.12s", url, tree.Revision)
	}
	return in
}
