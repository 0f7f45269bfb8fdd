package marks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/manifest/inplace"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/textfile"
)

// File is a YAML file, and the marks in it.
type File struct {
	Name  string
	Marks []*Mark
	// Problems are what keeps it from being updated.
	Problems []Problem
	// InText has the place of each text in which something looks like a mark.
	InText []Place

	// raw is the file as it is saved, and text the same as UTF-8 without a byte order mark.
	raw       []byte
	text      string
	documents []*inplace.Value
}

// Parse finds the marks in a file. It does not parse one that has none.
func Parse(name string, raw []byte) *File {
	f := &File{Name: name, raw: raw, text: string(textfile.Decode(raw))}
	if mayHaveMark(f.text) {
		f.parse()
	}
	return f
}

func (f *File) parse() {
	f.documents = f.search(f.text, 1, func() (*inplace.Stream, error) {
		// A template's braces pass for YAML with all but the parser of Helm and Kubernetes.
		if _, err := manifest.Parse([]byte(f.text)); err != nil {
			return nil, err
		}
		return inplace.Parse(f.text)
	})
	slices.SortStableFunc(f.Marks, func(a, b *Mark) int { return a.Line - b.Line })
}

func (f *File) fail(line int, err error) {
	f.Problems = append(f.Problems, Problem{Place{f.Name, line}, err})
}

// yamlKeys are those under which Argo CD and Kustomize take a text, and read it as YAML.
var yamlKeys = []string{"values", "patch", "patchesStrategicMerge", "elementsYaml"}

// search adds the marks of a text that starts at a line, and returns its documents.
func (f *File) search(text string, line int, parse func() (*inplace.Stream, error)) []*inplace.Value {
	stream, err := parse()
	if err != nil {
		if first := firstMarkIn(text); first >= 0 {
			f.fail(line+first, fmt.Errorf("a mark needs YAML that parses, and this does not (%w); "+
				"mend it or, in a template, mark the value that the template reads", err))
		}
		return nil
	}
	marked := f.addMarks(stream.Comments)
	for _, document := range stream.Documents {
		document.Walk(func(v *inplace.Value) bool {
			if marked[v] || !v.IsText() || !mayHaveMark(v.Text()) {
				return !marked[v]
			}
			if v.IsLiteral() && v.Parent != nil && slices.Contains(yamlKeys, cmp.Or(v.Key, v.Parent.Key)) {
				f.search(v.Text(), v.Line()+1, v.Inner)
			} else if firstMarkIn(v.Text()) >= 0 {
				f.InText = append(f.InText, Place{f.Name, v.Line()})
			}
			return false
		})
	}
	return stream.Documents
}

// firstMarkIn counts the lines before the first that seems to have a mark, for text that has no comments to go by. It
// is -1 if none does.
func firstMarkIn(text string) int {
	return slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool {
		line = strings.TrimLeft(line, " \t")
		template, isMark := templateIn(line, strings.HasPrefix(line, "#"))
		return isMark && strings.Contains(template, "<tf:")
	})
}

// addMarks returns the values that they stand on.
func (f *File) addMarks(comments []inplace.Comment) map[*inplace.Value]bool {
	marked := map[*inplace.Value]bool{}
	isInMarked := func(v *inplace.Value) bool {
		for v != nil && !marked[v] {
			v = v.Parent
		}
		return v != nil
	}
	var found []*Mark
	for _, comment := range comments {
		text, isMark := templateIn(comment.Text, comment.Alone)
		if !isMark && isMisspelt(comment) {
			f.fail(comment.Line, errors.New("the mark is misspelt; start it with "+strings.TrimSpace(prefix)))
		}
		if !isMark {
			continue
		}
		m := &Mark{Place: Place{f.Name, comment.Line}, value: comment.On}
		switch err := m.read(text); {
		case err != nil:
			f.fail(m.Line, err)
		case m.value == nil:
			f.fail(m.Line, errors.New("the mark stands on no value; put it after the value, or after its key"))
		case m.value.IsAlias():
			f.fail(m.Line, errors.New("the mark stands on an alias; put it on the value that has the anchor"))
		case m.value.IsReplaced():
			f.fail(m.Line, errors.New("the value has no effect, since its key comes again further down; remove one"))
		case marked[m.value]:
			f.fail(m.Line, errors.New("the value has two marks; remove one"))
		default:
			marked[m.value], found = true, append(found, m)
		}
	}
	for _, m := range found {
		if isInMarked(m.value.Parent) {
			f.fail(m.Line, errors.New("the mark is inside a list or a map that has a mark too; remove one"))
		} else {
			f.Marks = append(f.Marks, m)
		}
	}
	return marked
}

// encode returns a text as the file would be saved with it.
func (f *File) encode(text string) ([]byte, error) {
	order := unicode.BigEndian
	switch {
	case bytes.HasPrefix(f.raw, []byte("\ufeff")):
		return []byte("\ufeff" + text), nil
	case bytes.HasPrefix(f.raw, []byte{0xff, 0xfe}):
		order = unicode.LittleEndian
	case !bytes.HasPrefix(f.raw, []byte{0xfe, 0xff}):
		return []byte(text), nil
	}
	return unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
}

var yamlName = regexp.MustCompile(`(?i)\.ya?ml(\.gotmpl|\.tpl)?$|(^|/)Kustomization$`)

// IsYAML reports whether a file may have marks, by its name.
func IsYAML(name string) bool { return yamlName.MatchString(name) }

// Names lists the YAML files of a tree that are at or below some paths, or all of them. It leaves out submodules, whose
// marks are for an update of their own.
func Names(tree *checkout.Tree, paths []string) ([]string, error) {
	all, err := tree.Files()
	submodules := tree.Submodules()
	var names []string
	for _, name := range all {
		holds := func(path string) bool { return checkout.IsWithin(name, path) }
		if IsYAML(name) && (paths == nil || slices.ContainsFunc(paths, holds)) &&
			!slices.ContainsFunc(submodules, holds) {
			names = append(names, name)
		}
	}
	return names, err
}

// Find reads files, and returns in their order those that have a mark, or what looks like one.
func Find(ctx context.Context, root string, names []string) ([]*File, error) {
	return each(ctx, root, names, func(f *File) *File {
		if len(f.Marks)+len(f.Problems)+len(f.InText) == 0 {
			return nil
		}
		return f
	})
}

// each reads files on all cores, and keeps what visit makes of them, unless that is nil.
func each[T any](ctx context.Context, root string, names []string, visit func(*File) *T) ([]*T, error) {
	results := make([]*T, len(names))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			raw, err := read(root, name)
			if raw != nil {
				results[i] = visit(Parse(name, raw))
			}
			return cmp.Or(err, running.Err())
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(results, func(result *T) bool { return result == nil }), err
}

// read gives nothing for a link. What it leads to is read under its own name, if it is the checkout's.
func read(root, name string) ([]byte, error) {
	path := filepath.Join(root, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bounded.ReadAll(file, name, info.Size(), inputs.MaxFileSize)
}

// Places has, for each output of a source that the file's marks name, where they are.
func (f *File) Places(source string) map[string][]string {
	places := map[string][]string{}
	for _, m := range f.Marks {
		for _, p := range m.Placeholders() {
			if p.Path[0] == source {
				places[p.Path[1]] = append(places[p.Path[1]], m.String())
			}
		}
	}
	return places
}
