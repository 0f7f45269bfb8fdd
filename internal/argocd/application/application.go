// Package application reads Application manifests with Argo CD's own types, and works out what the
// repo-server would do with each of their sources.
package application

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
)

// Destination is the cluster and namespace that an Application deploys to.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Application is an Argo CD Application.
type Application struct {
	Metadata struct {
		Name, Namespace string
		Finalizers      []string
		Annotations     map[string]string
	}
	Spec struct {
		Project        string
		Destination    Destination
		Source         *Spec
		Sources        []Spec
		SourceHydrator struct{ DrySource *Spec }
		SyncPolicy     struct {
			Automated *struct {
				Prune, SelfHeal bool
				// Enabled came with Argo CD 3.1.
				Enabled *bool
			}
		}
	}
	// ControllerNamespace is where Argo CD runs, which a manifest does not say.
	ControllerNamespace string `json:"-"`
}

// Parse reads one Application from JSON. After an error, the result still has what could be read.
func Parse(data []byte) (*Application, error) {
	a := &Application{}
	err := json.Unmarshal(data, a)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s must be of type %s, not %s; put quotes around numbers and bools that are meant as text",
			fieldPath(mismatch.Field), mismatch.Type, mismatch.Value)
	}
	a.Spec.Project = cmp.Or(a.Spec.Project, v1alpha1.DefaultAppProjectName)
	// What Argo CD syncs is what the hydrator rendered from this.
	if dry := a.Spec.SourceHydrator.DrySource; dry != nil {
		a.Spec.Source, a.Spec.Sources = dry, nil
	}
	switch {
	case err != nil:
		return a, err
	case slices.ContainsFunc(a.Spec.Sources, func(s Spec) bool { return !s.hasContent() && s.Ref == "" }):
		return a, errors.New(`each of spec.sources needs a path, a chart or a ref; the top of a repository is "."`)
	case a.Metadata.Name == "" || a.Spec.Source == nil && len(a.Spec.Sources) == 0:
		return a, errors.New("an Application needs metadata.name, and spec.source or spec.sources")
	case len(a.Spec.Sources) == 0:
		a.Spec.Source.normalize()
	}
	return a, nil
}

// fieldPath spells the decoder's path to a field as a manifest does.
func fieldPath(path string) string {
	var names []string
	for name := range strings.SplitSeq(path, ".") {
		if name != "" && !strings.HasPrefix(name, "ApplicationSource") {
			names = append(names, strings.ToLower(name[:1])+name[1:])
		}
	}
	return strings.Join(names, ".")
}

// Name is the Application's name.
func (a *Application) Name() string { return a.Metadata.Name }

// InstanceName is the name that renders see: outside Argo CD's own namespace, it starts with the Application's.
func (a *Application) InstanceName() string {
	if namespace := a.Metadata.Namespace; namespace != "" && namespace != a.ControllerNamespace {
		return namespace + "_" + a.Name()
	}
	return a.Name()
}

func (a *Application) automated() bool {
	policy := a.Spec.SyncPolicy.Automated
	return policy != nil && (policy.Enabled == nil || *policy.Enabled)
}

// SelfHeals reports whether Argo CD applies a change that comes without a commit.
func (a *Application) SelfHeals() bool { return a.automated() && a.Spec.SyncPolicy.Automated.SelfHeal }

// Prunes reports whether Argo CD deletes, unasked, an object that is no longer rendered.
func (a *Application) Prunes() bool { return a.automated() && a.Spec.SyncPolicy.Automated.Prune }

// Cascades reports whether deleting the Application deletes its objects.
func (a *Application) Cascades() bool {
	var app v1alpha1.Application
	app.Finalizers = a.Metadata.Finalizers
	return app.CascadedDeletion()
}

// DeploysTheSame reports whether two Applications take the same sources to the same place.
func (a *Application) DeploysTheSame(b *Application) bool {
	return a.Spec.Project == b.Spec.Project && a.Spec.Destination == b.Spec.Destination && a.HasSameSources(b)
}

// HasSameSources reports whether two Applications render the same files of a commit in the same way.
func (a *Application) HasSameSources(b *Application) bool {
	sources := func(a *Application) (encoded []string) {
		for _, source := range a.Sources() {
			source.TargetRevision = cmp.Or(source.TargetRevision, "HEAD")
			encoded = append(encoded, string(source.JSON()))
		}
		return encoded
	}
	return reflect.DeepEqual(sources(a), sources(b))
}

// Sources lists all of the Application's sources. As in Argo CD, spec.sources hides spec.source.
func (a *Application) Sources() []Source {
	if len(a.Spec.Sources) == 0 && a.Spec.Source != nil {
		return []Source{{*a.Spec.Source, a}}
	}
	var sources []Source
	for _, spec := range a.Spec.Sources {
		sources = append(sources, Source{spec, a})
	}
	return sources
}
