package helmfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/helmfile/helmfile/pkg/filesystem"

	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/support/textfile"
)

// inlineDir is where an inline helmfile seems to be: argo-cd-helmfile kept it one level down, so its
// paths start with "../". The directory does not exist, and shows the Application's own files.
const inlineDir = ".bowline-inline"

// path is where a name that Helmfile uses really is.
func (r *run) path(name string) string {
	name = inputs.Join(r.vals.dir, name)
	if rest, ok := strings.CutPrefix(name+"/", filepath.Join(r.in.Dir, inlineDir)+"/"); ok {
		return filepath.Join(r.in.Dir, rest)
	}
	return name
}

// fileSystem is Helmfile's, held to the render's tree.
func (r *run) fileSystem() *filesystem.FileSystem {
	files := filesystem.DefaultFileSystem()
	files.ReadFile = func(name string) ([]byte, error) {
		data, err := r.readFile(name)
		if kind := filepath.Ext(name); err == nil && (kind == ".gotmpl" || kind == ".tpl") {
			r.traceTemplate(name, data)
		}
		return data, err
	}
	files.Stat = func(name string) (os.FileInfo, error) { return r.in.Stat(r.path(name)) }
	files.ReadDir = func(name string) ([]fs.DirEntry, error) { return r.in.ReadDir(r.path(name)) }
	files.Glob = func(pattern string) ([]string, error) { return r.in.Glob(r.path(pattern)) }
	files.DeleteFile = r.deleteFile
	return files
}

// deleteFile keeps Helmfile from warning when it tidies up twice after a release with patches.
func (r *run) deleteFile(name string) error {
	if info, err := os.Lstat(name); err != nil || info.IsDir() && strings.HasPrefix(name, r.in.Scratch) {
		return nil
	}
	return os.Remove(name)
}

var parsedFile = regexp.MustCompile(`\.(ya?ml|json|gotmpl|tpl|hcl|lock)$`)

func (r *run) readFile(name string) ([]byte, error) {
	data, err := r.in.ReadBytes(r.path(name))
	if err != nil {
		return nil, err
	}
	// Other files, which only readFile reads, keep their bytes.
	if parsedFile.MatchString(name) {
		data = textfile.Decode(data)
	}
	return data, r.noteSources(data)
}

// usesOutputs finds .Values.tf and .Values.tf.SOURCE, and "tf" or "tf.SOURCE" as the key of get or index.
var usesOutputs = regexp.MustCompile(`(?:[\w)]\.|["` + "`" + `])tf\b(?:\.(\w[\w-]*)|"? +"([\w-]+)[."])?`)

var action = regexp.MustCompile(`(?s){{.*?}}`)

// noteSources stops the pass if a template in text may use a source that has not been read.
func (r *run) noteSources(text []byte) error {
	declared := r.in.Inject.SourceNames()
	if len(declared) == len(r.exposed) || !bytes.Contains(text, []byte("tf")) {
		return nil
	}
	for _, code := range action.FindAll(text, -1) {
		for _, match := range usesOutputs.FindAllSubmatch(code, -1) {
			names := declared
			if name := string(match[1]) + string(match[2]); slices.Contains(declared, name) {
				names = []string{name}
			} else if !bytes.Contains(code, []byte("Values")) {
				continue
			}
			for _, name := range names {
				if _, known := r.exposed[name]; !known && !slices.Contains(r.wanted, name) {
					r.wanted = append(r.wanted, name)
				}
			}
		}
	}
	if len(r.wanted) > 0 {
		return errStartAgain
	}
	return nil
}
