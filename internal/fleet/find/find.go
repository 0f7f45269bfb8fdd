// Package find reads what a fleet starts from: its file, its roots, its clusters and the facts of a live Argo CD.
// It renders nothing.
package find

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// MaxFileSize bounds a file of Applications.
const MaxFileSize = 16 << 20

// IsApplication reports whether an object is an Application or an ApplicationSet.
func IsApplication(o manifest.Object) bool {
	return o.Group() == "argoproj.io" && (o.Kind == "Application" || o.Kind == "ApplicationSet")
}

// IsProject reports whether an object is an AppProject.
func IsProject(o manifest.Object) bool { return o.GroupKind() == "argoproj.io/AppProject" }

// isSetting reports whether an object tells Argo CD how to render or what it may sync.
func isSetting(o manifest.Object) bool {
	return IsProject(o) || o.Kind == "ConfigMap" && (o.Name == SettingsName || o.Name == ParamsName)
}

// Search says how to read the files of one side.
type Search struct {
	Tree *checkout.Tree
	// Trusted lets a link in the tree lead out of it.
	Trusted bool
	// Stdin is for the path "-".
	Stdin []byte
	// MayBeEmpty allows a file with no Application, as on one side of a diff.
	MayBeEmpty bool
	// NotManifests are directories to pass over.
	NotManifests []string
}

// File reads the Applications and ApplicationSets in a file that was named, unless it is a program. Its path is
// absolute.
func (s Search) File(file string) Candidate {
	c := Candidate{Root: Root{Path: s.name(file)}, Named: true}
	data, err := s.read(file)
	if tool := ProgramTool(file); err == nil && tool != "" && !filepath.IsAbs(c.Path) {
		c.Tool = tool
		return c
	} else if err == nil {
		err = c.parse(data, file)
	}
	if err == nil && len(c.Objects)+len(c.Settings) == 0 && !s.MayBeEmpty {
		err = errors.New("there is no Application in it")
	}
	c.Err = err
	return c
}

// name is a path from the top of the tree, if it is in it.
func (s Search) name(path string) string { return append(s.Tree.Relative([]string{path}), path)[0] }

func (s Search) read(file string) ([]byte, error) {
	data, err := s.Stdin, s.checkInside(file)
	if file != "-" && err == nil {
		data, err = textfile.Read(file, MaxFileSize)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the file given with -f: %w", err)
	}
	return data, nil
}

// Clusters reads a file of Argo CD's cluster Secrets.
func (s Search) Clusters(file string) ([]appset.Cluster, error) {
	if err := s.checkInside(file); err != nil {
		return nil, err
	}
	data, err := textfile.Read(file, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return appset.ParseClusters(data)
}

// checkInside keeps a link in a checkout that is not trusted from leading out of it.
func (s Search) checkInside(path string) error {
	if inside := s.Tree.Relative([]string{path}); len(inside) > 0 && !s.Trusted {
		_, err := s.Tree.Resolve(inside[0])
		return err
	}
	return nil
}

// parse takes the Applications and the settings of Argo CD from a file's text.
func (c *Candidate) parse(data []byte, origin string) error {
	docs, err := manifest.Parse(data)
	if err != nil {
		return err
	}
	var objects []manifest.Object
	for _, doc := range manifest.Unwrap(docs) {
		fields, _ := doc.(manifest.Map)
		object := manifest.Object{Kind: manifest.String(fields, "kind")}
		object.Name = manifest.String(fields, "metadata", "name")
		object.APIVersion = cmp.Or(manifest.String(fields, "apiVersion"), "argoproj.io/v1alpha1")
		if !IsApplication(object) && !isSetting(object) {
			continue
		}
		fields["apiVersion"] = object.APIVersion
		if object, err = manifest.New(fields, origin); err != nil {
			return err
		}
		objects = append(objects, object)
	}
	c.Objects = slices.DeleteFunc(slices.Clone(objects), isSetting)
	c.Settings = slices.DeleteFunc(objects, IsApplication)
	return nil
}
