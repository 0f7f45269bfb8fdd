// Package plain renders a directory of YAML and JSON manifests.
package plain

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Render reads the manifests at the top of the Application's directory, in name order. As in Argo
// CD, subdirectories are not read. The files in notManifests are known to be something else.
func Render(in *inputs.Inputs, notManifests []string) ([]manifest.Object, error) {
	entries, err := in.ReadDir(in.Dir)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	var problems []error
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(in.Dir, entry.Name())
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case strings.HasPrefix(name, "."), slices.Contains(notManifests, path), in.IsDir(path):
		case misnamed.MatchString(name) && !holdsManifests(in, path):
			problems = append(problems, fmt.Errorf("%s is not read under that name; the names are helmfile.yaml, "+
				"helmfile.yaml.gotmpl, kustomization.yaml and Chart.yaml, or set helmfile.file", name))
		case extension == ".jsonnet":
			problems = append(problems, fmt.Errorf("%s is Jsonnet, which Bowline does not render; "+
				"move it to an Application of its own", name))
		case extension == ".yaml", extension == ".yml", extension == ".json":
			found, err := renderFile(in, path)
			objects, problems = append(objects, found...), append(problems, err)
		}
	}
	return objects, errors.Join(problems...)
}

// misnamed matches what was meant to choose another renderer. Rendering the rest as it stands would be wrong.
var misnamed = regexp.MustCompile(`(?i)^(helmfile|kustomi[sz]ation|chart)\.ya?ml(\.gotmpl)?$`)

// holdsManifests tells such a file from one that holds, say, a Flux Kustomization.
func holdsManifests(in *inputs.Inputs, path string) bool {
	data, _ := in.ReadText(path)
	docs, _ := manifest.Parse(data)
	objects, _ := manifest.FromDocuments(docs, "")
	return len(objects) > 0 && objects[0].Group() != "kustomize.config.k8s.io"
}

func renderFile(in *inputs.Inputs, path string) ([]manifest.Object, error) {
	data, err := in.ReadText(path)
	if err != nil || bytes.Contains(data, []byte("+argocd:skip-file-rendering")) {
		return nil, err
	}
	docs, err := manifest.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%w\n  in %s", err, in.Rel(path))
	}
	if len(docs) > 0 && !slices.ContainsFunc(docs, meantAsObject) {
		in.Warn("%s is left out, as it holds no Kubernetes object", in.Rel(path))
		return nil, nil
	}
	return Objects(in, docs, in.Rel(path))
}

// meantAsObject tells a broken manifest, which is an error, from a values or outputs file.
func meantAsObject(doc any) bool {
	if list, ok := doc.([]any); ok {
		return slices.ContainsFunc(list, meantAsObject)
	}
	fields, _ := doc.(manifest.Map)
	return manifest.String(fields, "apiVersion")+manifest.String(fields, "kind")+
		manifest.String(fields, "metadata", "name") != ""
}

// Objects fills the placeholders of parsed manifests.
func Objects(in *inputs.Inputs, docs []any, origin string) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, doc := range manifest.Unwrap(docs) {
		scope := in.Inject.Scope()
		if fields, ok := doc.(manifest.Map); ok {
			doc = scope.Object(origin, fields)
		}
		found, err := manifest.FromDocuments([]any{doc}, origin)
		if err == nil {
			err = scope.Mark(found)
		}
		if err != nil {
			return nil, fmt.Errorf("%w\n  in %s", err, origin)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
