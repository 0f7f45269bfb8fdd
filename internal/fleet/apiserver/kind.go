package apiserver

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/argocd/kubeapi"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/once"
)

// libraryMinor is the version of k8s.io/kubernetes in go.mod.
const libraryMinor = 35

// kind is how the server handles one version of a kind.
type kind struct {
	schema.GroupVersionKind
	codec
	strategy rest.RESTCreateUpdateStrategy
	// noSchema is set if any content passes.
	noSchema bool
	// notServed is the answer to every write, if it is certain.
	notServed *Problem
}

// encoded is an object as a client gets it. A built-in one also has the form that etcd keeps, which is quicker to read.
type encoded struct{ json, protobuf []byte }

// codec is what differs between built-in and custom kinds.
type codec interface {
	// decode gives what a strategy takes, with its defaults, and the paths of the fields that it dropped.
	decode(data []byte) (object runtime.Object, dropped []string, err error)
	// convert is decode for what a server-side apply has merged, which it leaves as it is.
	convert(doc manifest.Map) (object runtime.Object, dropped []string, err error)
	// encode may change the object.
	encode(object runtime.Object) (encoded, error)
	// read gives a stored object in this version. It is empty if that cannot be told.
	read(stored *Stored) encoded
	// load gives the old object of an update.
	load(stored encoded) runtime.Object
	// patch applies kubectl's three-way patch to current, and gives nil if the patch is empty.
	patch(original, modified, current []byte) (decoder, error)
	// typed is the form in which server-side apply merges.
	typed(doc manifest.Map, options ...typed.ValidationOptions) (*typed.TypedValue, error)
	// untyped reports whether typed accepts any field at a path, although the real server's does not.
	untyped(path string) bool
	// fields lists the names that the object at a path may have.
	fields(path []string) []string
}

// kind finds the handling of an object.
func (s *Server) kind(o manifest.Object) *kind {
	gvk := kindOf(o)
	k, _ := s.kinds.Do(gvk, func() (*kind, error) {
		defer gatesOf(s.minor).use()()
		var k kind
		if kubeapi.Extension(o.APIVersion) == "" || strategies()[gvk.GroupKind()] != nil {
			k = builtInKind(gvk, s.minor)
			k.notServed = s.builtInNotServed(o, k)
		} else {
			k = s.customKind(gvk)
		}
		k.GroupVersionKind = gvk
		return &k, nil
	})
	return k
}

var defaultAPIs once.Map[uint, []string]

// servedByDefault lists the APIs of a minor version in order.
func servedByDefault(minor uint) []string {
	apis, _ := defaultAPIs.Do(minor, func() ([]string, error) {
		return kubeapi.BuiltIn(version.MajorMinor(1, minor)), nil
	})
	return apis
}

// builtInNotServed lets a removal win over the cluster's own list, which was read before any upgrade.
func (s *Server) builtInNotServed(o manifest.Object, k kind) *Problem {
	api, served := o.APIVersion+"/"+o.Kind, servedByDefault(s.minor)
	if slices.Contains(served, api) {
		return nil
	}
	removed := false
	for minor := range min(s.minor, 100) {
		removed = removed || slices.Contains(servedByDefault(minor), api)
	}
	if !removed && slices.Contains(s.cluster.APIs, api) {
		return nil
	}
	var others []string
	for _, other := range served {
		if groupVersion, ok := strings.CutSuffix(other, "/"+o.Kind); ok {
			others = append(others, groupVersion)
		}
	}
	problem := noMatches(kindOf(o), others)
	problem.Message += fmt.Sprintf(" on Kubernetes 1.%d", s.minor)
	known, isKnown := k.codec.(builtIn)
	isPrerelease := strings.Contains(o.APIVersion, "alpha") || strings.Contains(o.APIVersion, "beta")
	switch {
	case removed:
	case isPrerelease && (isKnown && known.existsAt(s.minor) || !isKnown && others == nil):
		problem.Unless = "the cluster switches that API on"
	case others == nil && s.minor > version.MustParse(kubeapi.DefaultVersion).Minor():
		problem.Unless = s.newer("has that kind")
	}
	return problem
}

// noMatches is the error of a client that does not find a kind. served lists the kind's other apiVersions.
func noMatches(gvk schema.GroupVersionKind, served []string) *Problem {
	problem := &Problem{Path: "apiVersion", NotServed: true,
		Message: fmt.Sprintf("no matches for kind %q in version %q", gvk.Kind, gvk.GroupVersion())}
	if len(served) > 0 {
		problem.Fix = "use apiVersion " + strings.Join(served, " or ")
	}
	return problem
}

// newer is the clause for what a cluster that is newer than the library may do differently.
func (s *Server) newer(does string) string {
	return fmt.Sprintf("Kubernetes 1.%d %s; Bowline has the rules of 1.%d", s.minor, does, libraryMinor)
}
