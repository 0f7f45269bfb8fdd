// Package kustomize builds kustomizations with Kustomize's own library, over a file system that
// fills placeholders as files are read, so that generated names change with an output.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/hasher"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Present reports whether dir has a kustomization.
func Present(in *inputs.Inputs, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		return in.Has(dir, name)
	})
}

// Render builds the kustomization in dir.
func Render(ctx context.Context, in *inputs.Inputs, dir string) ([]manifest.Object, error) {
	return newFiles(ctx, in).render(dir)
}

func (f *files) render(dir string) ([]manifest.Object, error) {
	in := f.in
	defer in.Host.Step("kustomize", in.Rel(dir))()
	defer f.lock()()
	objects, err := build(f, dir, "the kustomization", func(built *resource.Resource) error {
		f.noteNameHash(built)
		return cmp.Or(placeInReleaseNamespace(built), f.restoreOrigins(built), restoreManagedBy(built))
	})
	if f.failure != nil {
		return nil, f.failure
	}
	if err != nil && strings.Contains(err.Error(), "MalformedYAMLError") {
		if _, invalid := manifest.ParseYAML12(f.last); invalid != nil {
			return nil, fmt.Errorf("%w\n  in %s", invalid, f.lastOrigin)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  in the kustomization in %s", err, in.Rel(dir))
	}
	for _, scope := range append(f.chartScopes, f.scope) {
		if f.mayRound {
			if err := scope.RestoreDigits(objects); err != nil {
				return nil, err
			}
		}
		if err := scope.Mark(objects); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// noteNameHash records the suffix of a generated name, which changes with a secret and is no leak.
func (f *files) noteNameHash(built *resource.Resource) {
	if kind := built.GetKind(); kind != "Secret" && kind != "ConfigMap" || !f.in.Inject.HasSecrets() {
		return
	}
	// What cannot be hashed has no such suffix.
	if hash, err := built.Hash(&hasher.Hasher{}); err == nil {
		f.in.Digests = append(f.in.Digests, hash)
	}
}

// RenderWith builds the kustomization in dir as the one resource of another.
func RenderWith(
	ctx context.Context, in *inputs.Inputs, dir string, outer types.Kustomization,
) ([]manifest.Object, error) {
	wrapper, err := os.MkdirTemp(in.Scratch, "")
	if err != nil {
		return nil, err
	}
	inner, err := filepath.Rel(wrapper, dir)
	if err != nil {
		return nil, err
	}
	outer.Resources = []string{inner}
	text, err := json.Marshal(outer)
	if err == nil {
		err = os.WriteFile(filepath.Join(wrapper, konfig.DefaultKustomizationFileName()), text, 0o600)
	}
	if err != nil {
		return nil, err
	}
	return Render(ctx, in, wrapper)
}

// Transform runs a kustomization over objects, in memory. Files are what it names, by relative path. Its transformers
// must have been through ReplaceURLs.
func Transform(
	objects []manifest.Object, k types.Kustomization, files map[string][]byte, origin string,
) ([]manifest.Object, error) {
	k.Resources = []string{"objects.yaml"}
	k.SortOptions = &types.SortOptions{Order: types.FIFOSortOrder}
	text, err := json.Marshal(k)
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{"objects.yaml": manifest.Stream(objects), "kustomization.yaml": text}
	maps.Copy(all, files)
	memory := filesys.MakeFsInMemory()
	for name, data := range all {
		if err := memory.WriteFile("/"+name, data); err != nil {
			return nil, err
		}
	}
	building.Lock()
	defer building.Unlock()
	return build(memory, "/", origin, func(*resource.Resource) error { return nil })
}

// build runs Kustomize, and lets amend change each resource. Its caller holds the lock building.
func build(
	files filesys.FileSystem, dir, origin string, amend func(*resource.Resource) error,
) (_ []manifest.Object, err error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	// The file system decides what may be read: anything in the repository.
	options.LoadRestrictions = types.LoadRestrictionsNone
	served := &servedFiles{FileSystem: files}
	defer func() { err = served.withoutSecrets(err) }()
	resources, err := krusty.MakeKustomizer(options).Run(served, dir)
	if err != nil {
		return nil, err
	}
	var docs []any
	for _, built := range resources.Resources() {
		if err := amend(built); err != nil {
			return nil, err
		}
		doc, err := manifest.FromNode(built.YNode())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", built.CurId(), err)
		}
		docs = append(docs, doc)
	}
	return manifest.FromDocuments(docs, origin)
}
