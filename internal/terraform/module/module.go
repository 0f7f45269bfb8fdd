// Package module reads from a Terraform root module where its state is kept. It runs nothing.
package module

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/terraform/backend"
)

// A repository's files are parsed in the process that serves every render, so the work is bounded.
const (
	maxFileSize   = 1 << 20
	maxModuleSize = 8 << 20
)

// loader reads the files of one module.
type loader struct {
	files fs.FS
	size  int
}

// ErrNoModule is a directory that is missing, or has no configuration.
var ErrNoModule = errors.New("no root module")

// declaration is one backend or cloud block.
type declaration struct {
	file, kind string
	body       hcl.Body
}

// Load returns the backend or cloud block of the root module in dir; with neither, the backend is
// local. Each of backendConfig is a file or a NAME=VALUE, as for `terraform init -backend-config`.
func Load(files fs.FS, dir string, backendConfig []string) (backend.Block, error) {
	l := &loader{files: files}
	declared, err := l.find(dir)
	if err != nil {
		return backend.Block{}, err
	}
	kind, _ := backend.Lookup(declared.kind)
	args := newArguments()
	if declared.body != nil {
		args.addBody(declared.body)
	}
	for _, item := range backendConfig {
		if name, text, isPair := strings.Cut(item, "="); isPair {
			args.addAssignment(kind, strings.TrimSpace(name), text)
			continue
		}
		data, err := l.read(item)
		if err != nil {
			return backend.Block{}, err
		}
		body, err := parse(item, data, strings.HasSuffix(item, ".json"))
		if err != nil {
			return backend.Block{}, err
		}
		args.addBody(body)
	}
	return backend.Block{Type: declared.kind, Settings: args.settings, Unresolved: args.unresolved}, nil
}

// IsConfiguration reports whether Terraform or OpenTofu would load a file of this name.
func IsConfiguration(name string) bool {
	ext := path.Ext(strings.TrimSuffix(name, ".json"))
	return (ext == ".tf" || ext == ".tofu") && !strings.HasPrefix(name, ".")
}

func (l *loader) find(dir string) (declaration, error) {
	entries, err := fs.ReadDir(l.files, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return declaration{}, fmt.Errorf("%w: the directory does not exist", ErrNoModule)
	} else if err != nil {
		return declaration{}, err
	}
	var names []string
	for _, entry := range entries {
		if IsConfiguration(entry.Name()) && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 {
		return declaration{}, fmt.Errorf("%w: there are no .tf or .tofu files; "+
			"name the directory in which you run terraform", ErrNoModule)
	}
	var primary, overrides []declaration
	for _, name := range names {
		stem, isTerraform := strings.CutSuffix(strings.TrimSuffix(name, ".json"), ".tf")
		// OpenTofu reads x.tofu in place of x.tf.
		if isTerraform && slices.Contains(names, stem+".tofu"+strings.TrimPrefix(name, stem+".tf")) {
			continue
		}
		found, err := l.declarations(path.Join(dir, name))
		if err != nil {
			return declaration{}, err
		}
		if stem = strings.TrimSuffix(stem, ".tofu"); stem == "override" || strings.HasSuffix(stem, "_override") {
			overrides = append(overrides, found...)
		} else {
			primary = append(primary, found...)
		}
	}
	if len(primary) > 1 {
		return declaration{}, fmt.Errorf("there are two backend or cloud blocks, in %s and %s; keep one",
			primary[0].file, primary[1].file)
	}
	all := slices.Concat([]declaration{{kind: "local"}}, primary, overrides)
	return all[len(all)-1], nil
}

func (l *loader) declarations(name string) ([]declaration, error) {
	data, err := l.read(name)
	// Most files have no such block, and may use syntax that is newer than this parser.
	if err != nil || !bytes.Contains(data, []byte("backend")) && !bytes.Contains(data, []byte("cloud")) {
		return nil, err
	}
	body, err := parse(name, data, strings.HasSuffix(name, ".json"))
	if err != nil {
		return nil, err
	}
	top, _, problems := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}})
	var found []declaration
	for _, terraform := range top.Blocks {
		content, _, more := terraform.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
			{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"},
		}})
		problems = append(problems, more...)
		for _, block := range content.Blocks {
			kind := block.Type
			if kind == "backend" {
				kind = block.Labels[0]
			}
			found = append(found, declaration{file: name, kind: kind, body: block.Body})
		}
	}
	return found, firstError(name, problems)
}

func (l *loader) read(name string) ([]byte, error) {
	file, err := l.files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist", name)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := bounded.ReadAll(file, name, bounded.UnknownSize, maxFileSize)
	if err != nil {
		return nil, err
	}
	if l.size += len(data); l.size > maxModuleSize {
		return nil, fmt.Errorf("the module's files are larger than the limit of %d MiB", maxModuleSize>>20)
	}
	return textfile.Clean(data), nil
}
