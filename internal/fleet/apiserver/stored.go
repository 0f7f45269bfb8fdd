package apiserver

import (
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/manifest"
)

// Stored is an object as a cluster has it. It never changes.
type Stored struct {
	kind *kind
	encoded
	// lastApplied is the manifest, if a client-side apply wrote it.
	lastApplied []byte
	// applied is the manifest, if a server-side apply wrote it.
	applied *typed.TypedValue
	// written is the write that stored it, as a create.
	written      attempt
	unknownPaths []string
	// problems has what the server says of that write.
	problems func() map[string]bool
}

// Document returns the object with its defaults and in the server's spelling, so that two are equal if a sync from one
// to the other changes nothing. It has no status, and none of the metadata that the server or kubectl keep for
// themselves. It is nil for nil.
func (s *Stored) Document() manifest.Map {
	if s == nil {
		return nil
	}
	parsed, _ := manifest.ParseJSON(s.json) // A codec wrote it.
	doc, _ := parsed.(manifest.Map)
	delete(doc, "status")
	metadata := manifest.Child(doc, "metadata")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		delete(metadata, key)
	}
	annotations := manifest.Child(metadata, "annotations")
	// A DaemonSet counts its templates in an annotation.
	delete(annotations, "deprecated.daemonset.template.generation")
	if delete(annotations, lastApplied); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return doc
}

// assignedName stands for a name that the cluster chose.
const assignedName = "assigned-by-the-cluster"

// settle does what a cluster's controllers do to a new object, where that decides which updates are valid.
func settle(object runtime.Object) {
	switch object := object.(type) {
	case *core.PersistentVolumeClaim:
		if object.Status.Phase != core.ClaimBound {
			object.Status.Phase, object.Status.Capacity = core.ClaimBound, maps.Clone(object.Spec.Resources.Requests)
		}
		if object.Spec.VolumeName == "" {
			object.Spec.VolumeName = assignedName
			if object.Spec.StorageClassName == nil && object.Annotations[core.BetaStorageClassAnnotation] == "" {
				object.Spec.StorageClassName = new(assignedName)
			}
		}
	case *core.Pod:
		if object.Spec.NodeName == "" && len(object.Spec.SchedulingGates) == 0 {
			object.Spec.NodeName = assignedName
		}
	case *apiextensions.CustomResourceDefinition:
		object.Status.AcceptedNames = object.Spec.Names
		object.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{
			{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}}
	}
}

// Completes reports whether a cluster adds to an object what a replace may not take away again.
func Completes(o manifest.Object) bool {
	return slices.Contains([]string{"/PersistentVolumeClaim", "/Pod", "batch/Job"}, o.GroupKind())
}

// assigned lists the fields of a spec that the cluster fills in. A later manifest may name what it chose.
var assigned = map[string][]string{
	"PersistentVolumeClaim": {"volumeName", "storageClassName"},
	"Pod":                   {"nodeName"},
	"Service":               {"clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"},
}
