package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/support/strictyaml"
	"github.com/bowline/bowline/internal/support/textfile"
)

// DefaultPath is read when no other file is named. It need not exist.
const DefaultPath = "/etc/bowline/config.yaml"

const maxFileSize = 4 << 20

// Load reads the file at path, or DefaultPath if path is empty, and then config.d beside it in name
// order. Lists are joined; a named entry or a setting given twice is an error.
func Load(path string) (*Operator, error) {
	files, err := readFiles(path)
	if err != nil {
		return nil, err
	}
	return parse(files)
}

type file struct {
	path string
	data []byte
}

func readFiles(named string) ([]file, error) {
	main := cmp.Or(named, DefaultPath)
	paths := []string{main}
	dir := filepath.Join(filepath.Dir(main), "config.d")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the operator's files: %w", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if ext := filepath.Ext(name); (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	var files []file
	for _, path := range paths {
		data, err := textfile.Read(path, maxFileSize)
		if errors.Is(err, fs.ErrNotExist) && path == main && (main == DefaultPath || len(paths) > 1) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the operator's file: %w; check --config or BOWLINE_CONFIG", err)
		}
		files = append(files, file{path, data})
	}
	return files, nil
}

func parse(files []file) (*Operator, error) {
	operator := &Operator{}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range files {
		operator.Files = append(operator.Files, f.path)
		node, err := strictyaml.Parse(f.data)
		if err == nil && node != nil {
			// Each file is checked alone, so that an error names the right one.
			if err = strictyaml.Decode(node, &Operator{}); err == nil {
				err = merge(merged, node, "")
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	if err := errors.Join(strictyaml.Decode(merged, operator), operator.validate()); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(operator.Files, ", "), err)
	}
	if len(files) == 0 {
		return operator, nil
	}
	dir, err := filepath.Abs(filepath.Dir(files[0].path))
	operator.anchor(strings.TrimSuffix(dir, "/config.d"))
	return operator, err
}

// merge joins sections but never the entries inside them: two files that each hold half of a
// source would let one widen the other's allow rule.
func merge(into, from *yaml.Node, section string) error {
	for i := 0; i+1 < len(from.Content); i += 2 {
		key, value := from.Content[i], from.Content[i+1]
		existing := entry(into, key.Value)
		switch {
		case value.ShortTag() == "!!null" && section == "":
		case existing == nil:
			into.Content = append(into.Content, key, value)
		case existing.Kind == yaml.SequenceNode && value.Kind == yaml.SequenceNode:
			existing.Content = append(existing.Content, value.Content...)
		case existing.Kind == yaml.MappingNode && value.Kind == yaml.MappingNode && section == "":
			if err := merge(existing, value, key.Value+"."); err != nil {
				return err
			}
		default:
			return fmt.Errorf("line %d: %s%s is already set in another file; keep one of them",
				key.Line, section, key.Value)
		}
	}
	return nil
}

func entry(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}
