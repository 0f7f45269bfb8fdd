// Package application reads Application manifests with Argo CD's own types, and works out the
// environment that the repo-server would send a plugin for them.
package application

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Application is an Argo CD Application.
type Application struct {
	app v1alpha1.Application
}

// Parse returns the Applications among YAML or JSON documents, and fails if there is none.
func Parse(data []byte) ([]Application, error) {
	docs, err := manifest.Parse(textfile.Clean(data))
	if err != nil {
		return nil, err
	}
	var all []Application
	for _, doc := range manifest.Unwrap(docs) {
		if fields, _ := doc.(manifest.Map); fields["kind"] != "Application" {
			continue
		}
		var a Application
		encoded, err := manifest.EncodeJSON(doc)
		if err == nil {
			err = json.Unmarshal(encoded, &a.app)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s must be of type %s, not %s; put quotes around numbers and bools that are meant as text", mismatch.Field, mismatch.Type, mismatch.Value)
		}
		if err != nil {
			return nil, err
		}
		if len(a.Sources()) == 0 || a.Name() == "" {
			return nil, errors.New("an Application needs metadata.name, and spec.source or spec.sources")
		}
		all = append(all, a)
	}
	if len(all) == 0 {
		return nil, errors.New("there is no Application in it")
	}
	return all, nil
}

// Name is the Application's name.
func (a Application) Name() string { return a.app.Name }

// SelfHeals reports whether Argo CD applies a change that comes without a commit.
func (a Application) SelfHeals() bool {
	policy := a.app.Spec.SyncPolicy
	return policy != nil && policy.Automated != nil && policy.Automated.SelfHeal
}

// Source is one source of an Application.
type Source struct {
	app    *v1alpha1.Application
	source v1alpha1.ApplicationSource
}

// Sources lists the sources that render something, which leaves out those that are only a ref.
func (a Application) Sources() []Source {
	var sources []Source
	for _, source := range a.app.Spec.GetSources() {
		if source.Path != "" || source.Chart != "" || !a.app.Spec.HasMultipleSources() {
			sources = append(sources, Source{&a.app, source})
		}
	}
	return sources
}

// RepoURL is the source's repository.
func (s Source) RepoURL() string { return s.source.RepoURL }

// Path is the source's directory in its repository.
func (s Source) Path() string { return s.source.Path }

// Native names the tool of Argo CD's own that the source asks for, or is empty.
func (s Source) Native() string {
	switch {
	case s.source.Chart != "":
		return "chart"
	case s.source.Plugin != nil:
	case s.source.Helm != nil:
		return "helm"
	case s.source.Kustomize != nil:
		return "kustomize"
	case s.source.Directory != nil:
		return "directory"
	}
	return ""
}

// Plugin is the name of the plugin that the source asks for. Empty leaves the choice to discovery.
func (s Source) Plugin() string {
	return cmp.Or(s.source.Plugin, &v1alpha1.ApplicationSourcePlugin{}).Name
}

// WithOverrides applies the .argocd-source files in the source's directory, as the repo-server does.
func (s Source) WithOverrides(dir string) (Source, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.instanceName() + ".yaml"} {
		data, err := textfile.Read(filepath.Join(dir, name), 1<<20)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = s.override(data)
		}
		if err != nil {
			return s, fmt.Errorf("%w\n  in %s", err, name)
		}
	}
	return s, nil
}

func (s *Source) override(data []byte) error {
	docs, err := manifest.Parse(data)
	if err != nil || len(docs) == 0 {
		return err
	}
	patch, err := manifest.EncodeJSON(docs[0])
	if err != nil {
		return err
	}
	merged, err := json.Marshal(s.source)
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	if err != nil {
		return err
	}
	was := s.source
	s.source = v1alpha1.ApplicationSource{}
	err = json.Unmarshal(merged, &s.source)
	s.source.RepoURL, s.source.Path, s.source.Chart, s.source.TargetRevision = was.RepoURL, was.Path, was.Chart, was.TargetRevision
	return err
}

// instanceName assumes that Argo CD runs in the namespace argocd, as the file does not say.
func (s Source) instanceName() string {
	if s.app.Namespace == "" {
		return s.app.Name
	}
	return s.app.InstanceName("argocd")
}

// Env is the build environment for the source at a commit. Cluster holds the KUBE_* variables.
func (s Source) Env(revision string, cluster argocd.Env) (argocd.Env, error) {
	env := argocd.Env{
		argocd.AppName: s.instanceName(), argocd.AppNamespace: s.app.Spec.Destination.Namespace,
		argocd.AppProject: s.app.Spec.GetProject(), argocd.AppRevision: revision,
		argocd.AppRevision + "_SHORT": revision[:min(7, len(revision))], argocd.AppRevision + "_SHORT_8": revision[:min(8, len(revision))],
		argocd.AppRepoURL: s.source.RepoURL, argocd.AppPath: s.source.Path, argocd.AppTarget: s.source.TargetRevision,
		argocd.KubeVersion: cluster[argocd.KubeVersion], argocd.KubeAPIVersions: cluster[argocd.KubeAPIVersions],
	}
	plugin := s.source.Plugin
	if plugin == nil {
		return env, nil
	}
	var build v1alpha1.Env
	for name, value := range env {
		build = append(build, &v1alpha1.EnvEntry{Name: name, Value: value})
	}
	for _, entry := range plugin.Env {
		if entry != nil {
			env[argocd.EnvPrefix+entry.Name] = build.Envsubst(entry.Value)
		}
	}
	parameters, err := plugin.Parameters.Environ()
	for _, pair := range parameters {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env, err
}

// JSON is the source as the Application spells it.
func (s Source) JSON() []byte {
	encoded, _ := json.Marshal(s.source) // It was decoded from JSON.
	return encoded
}
