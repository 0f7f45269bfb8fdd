package kustomize

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// version is the release of the kustomize program that has the library in go.mod.
const version = "v5.8.1"

// restoreManagedBy mends the label that buildMetadata asks for. The library takes the version of the program that links
// it, which would change every object at each upgrade, and need not be valid in a label.
func restoreManagedBy(built *resource.Resource) error {
	if built.GetLabels()[konfig.ManagedbyLabelKey] != libraryLabel() {
		return nil
	}
	return built.PipeE(yaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+version))
}

var libraryLabel = sync.OnceValue(func() string { return "kustomize-" + provenance.GetProvenance().Semver() })

// original is what a file or clone in the scratch directory stands for.
type original struct {
	// name is a URL, or for a chart the name of the kustomization's file.
	name                 string
	chart, inline        bool
	repository, revision string
}

// restoreOrigins takes the scratch directory out of the annotations that buildMetadata asks for.
// Its name changes at each render, so the objects would never be in sync.
func (f *files) restoreOrigins(built *resource.Resource) error {
	if len(f.copies) == 0 {
		return nil
	}
	origin, err := built.GetOrigin()
	if err == nil && origin != nil {
		err = built.SetOrigin(f.restore(origin))
	}
	if err != nil {
		return err
	}
	transformations, err := built.GetTransformations()
	if err != nil || len(transformations) == 0 {
		return err
	}
	err = built.ClearTransformations()
	for _, transformation := range transformations {
		err = cmp.Or(err, built.AddTransformation(f.restore(transformation)))
	}
	return err
}

func (f *files) restore(origin *resource.Origin) *resource.Origin {
	// A file is given by its absolute path, which Kustomize appends to the kustomization's directory.
	for file, was := range f.copies {
		dir, found := strings.CutSuffix(cmp.Or(origin.Path, origin.ConfiguredIn), file[1:])
		switch dir = strings.TrimPrefix(dir, "/"); {
		case !found:
		case was.chart:
			origin.Path, origin.ConfiguredIn = "", path.Join(dir, was.name)
			origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, chartGenerator
		case was.inline:
			origin.ConfiguredIn = path.Join(dir, konfig.DefaultKustomizationFileName())
		case origin.Path != "":
			fetched := (&resource.Origin{Path: dir}).Append(was.name)
			origin.Path, origin.Repo, origin.Ref = fetched.Path, fetched.Repo, fetched.Ref
		default:
			origin.ConfiguredIn = path.Join(dir, was.name)
		}
	}
	for clone, was := range f.copies {
		for _, field := range []*string{&origin.Path, &origin.ConfiguredIn} {
			if _, inside, found := strings.Cut(*field, path.Base(clone)+"/"); found && was.repository != "" {
				*field, origin.Repo, origin.Ref = inside, was.repository, was.revision
			}
		}
	}
	return origin
}
