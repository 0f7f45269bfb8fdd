// Package apiserver is a Kubernetes API server without a cluster. It says what the server would store and what it would
// refuse, by running the server's own code for decoding, defaults, patches and validation. It has no rule of its own,
// and runs no webhook or admission policy. Nothing is built before the first object needs it.
package apiserver

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bowline/bowline/internal/argocd/kubeapi"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/once"
)

// Cluster is what one side of a change knows about a cluster.
type Cluster struct {
	// Version is that of Kubernetes. If it is empty or no version, kubeapi.DefaultVersion stands for it.
	Version string
	// APIs adds to the built-in ones, as GROUP/VERSION/KIND.
	APIs []string
	// Objects has the cluster's CustomResourceDefinitions, Namespaces and classes. Of two with one name the later
	// counts, and other kinds are passed over.
	Objects []manifest.Object
}

// Method is how an object is written.
type Method int

const (
	// Apply is kubectl's three-way patch, which keeps the manifest in an annotation.
	Apply Method = iota
	// ServerSideApply forces conflicts, as Argo CD does.
	ServerSideApply
	// Replace is a plain update, or a plain create.
	Replace
)

// Result is the server's answer to one write.
type Result struct {
	// Stored is what the server stores, or would if it refused nothing. It is nil if the version is not served.
	Stored  *Stored
	Refused []Problem
	// Dropped are the fields that the server does not know.
	Dropped []Problem
	// PodsRefused is for a workload that is stored, and whose pods Pod Security then refuses.
	PodsRefused []Problem
	// NoSchema says that the kind is unknown, so that at most its metadata was checked.
	NoSchema bool
}

// Problem is one thing that the server objects to.
type Problem struct {
	// Path names the field, if there is one.
	Path string
	// Message is in the server's words, and holds no value of a Secret.
	Message string
	// Fix is empty where the message says it all.
	Fix string
	// NotServed says that the cluster lacks the version, which a client finds out before it sends anything.
	NotServed bool
	// Forbidden says that the object is valid, and that an admission plugin objects to it.
	Forbidden bool
	// Update says that the same manifest could be created.
	Update bool
	// Standing says that the manifest of the stored object had the same problem.
	Standing bool
	// Unless is empty if the problem is certain. Otherwise it is a clause that says when there is none.
	Unless string
}

// Server answers for one cluster. It stores nothing, and is safe for concurrent use.
type Server struct {
	cluster     Cluster
	minor       uint
	schemas     *Schemas
	index       func() index
	kinds       once.Map[schema.GroupVersionKind, *kind]
	definitions once.Map[schema.GroupKind, *definition]
}

// index has the objects that change how the server answers.
type index struct {
	// definitions are by API group, and then by name.
	definitions map[string]map[string]manifest.Object
	namespaces  map[string]map[string]string
	// classes are by kind, and then by name.
	classes map[string]map[string]manifest.Object
}

// New returns the server of a cluster. Servers that share schemas compile each definition once.
func New(cluster Cluster, schemas *Schemas) *Server {
	v, err := kubeapi.ParseVersion(cmp.Or(cluster.Version, kubeapi.DefaultVersion))
	if err != nil {
		v = version.MustParse(kubeapi.DefaultVersion)
	}
	return &Server{cluster: cluster, minor: v.Minor(), schemas: schemas,
		index: sync.OnceValue(func() index { return newIndex(cluster.Objects) })}
}

func newIndex(objects []manifest.Object) index {
	found := index{
		definitions: map[string]map[string]manifest.Object{}, namespaces: map[string]map[string]string{},
		classes: map[string]map[string]manifest.Object{storageClassKind: {}, priorityClassKind: {}},
	}
	for _, o := range objects {
		switch {
		case IsClass(o):
			found.classes[o.GroupKind()][o.Name] = o
		case o.Kind == "Namespace" && o.APIVersion == "v1":
			found.namespaces[o.Name] = podSecurityLabels(o)
		case o.Kind == "CustomResourceDefinition" && o.Group() == "apiextensions.k8s.io":
			_, group, _ := strings.Cut(o.Name, ".")
			if found.definitions[group] == nil {
				found.definitions[group] = map[string]manifest.Object{}
			}
			found.definitions[group][o.Name] = o
		}
	}
	return found
}

// Differs reports whether two servers could answer differently for the same object. It compiles nothing.
func (s *Server) Differs(other *Server, o manifest.Object) bool {
	api, kind := o.APIVersion+"/"+o.Kind, kindOf(o).GroupKind()
	return s.minor != other.minor ||
		slices.Contains(s.cluster.APIs, api) != slices.Contains(other.cluster.APIs, api) ||
		!maps.Equal(s.index().namespaces[o.Namespace], other.index().namespaces[o.Namespace]) ||
		!slices.EqualFunc(s.candidates(kind), other.candidates(kind), bytes.Equal)
}

// Namespaced reports whether an object's kind has a namespace, and whether that is known.
func (s *Server) Namespaced(o manifest.Object) (namespaced, known bool) {
	kind := kindOf(o).GroupKind()
	if strategy := strategies()[kind]; strategy != nil {
		return strategy.NamespaceScoped(), true
	}
	if definition := s.definition(kind); definition != nil {
		return definition.namespaced(), true
	}
	return true, false
}

func kindOf(o manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}
