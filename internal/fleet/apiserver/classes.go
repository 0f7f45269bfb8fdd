package apiserver

import (
	"context"
	"encoding/json"

	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/persistentvolume/resize"

	"github.com/bowline/bowline/internal/manifest"
)

const (
	storageClassKind  = "storage.k8s.io/StorageClass"
	priorityClassKind = "scheduling.k8s.io/PriorityClass"
)

// IsClass reports whether an admission plugin reads the object to judge others.
func IsClass(o manifest.Object) bool {
	kind := o.GroupKind()
	return kind == storageClassKind || kind == priorityClassKind
}

// checkClasses runs the default admission plugins that read a cluster's classes. A class that is not known may allow
// anything.
func (a attempt) checkClasses(object, old runtime.Object) []Problem {
	if a.assumed {
		return nil
	}
	switch object := object.(type) {
	case *core.PersistentVolumeClaim:
		return a.checkResize(object, old)
	case *scheduling.PriorityClass:
		return a.checkDefaultPriority(object, old)
	}
	return nil
}

func (a attempt) checkResize(claim *core.PersistentVolumeClaim, old runtime.Object) []Problem {
	name := helper.GetPersistentVolumeClaimClass(claim)
	written, isKnown := a.server.index().classes[storageClassKind][name]
	if old == nil || name != "" && !isKnown {
		return nil
	}
	cluster, fix := informers.NewSharedInformerFactory(nil, 0), "keep its size, since it has no StorageClass"
	if isKnown {
		var class storagev1.StorageClass
		if json.Unmarshal(written.Bytes(), &class) != nil {
			return nil // Its own write says what is wrong with it.
		}
		class.Namespace, fix = "", "set allowVolumeExpansion: true in the StorageClass "+name+", or keep the size"
		_ = cluster.Storage().V1().StorageClasses().Informer().GetStore().Add(&class) // It has a name.
	}
	plugins := admission.NewPlugins()
	resize.Register(plugins)
	plugin, err := plugins.InitPlugin(resize.PluginName, nil, readerOf{cluster})
	if err != nil {
		return problemsIn(err)
	}
	return a.ask(plugin.(admission.ValidationInterface), "persistentvolumeclaims", claim, old,
		Problem{Path: "spec.resources.requests.storage", Fix: fix})
}

func (a attempt) checkDefaultPriority(class *scheduling.PriorityClass, old runtime.Object) []Problem {
	if !class.GlobalDefault {
		return nil
	}
	cluster, plugin := informers.NewSharedInformerFactory(nil, 0), priority.NewPlugin()
	for name, written := range a.server.index().classes[priorityClassKind] {
		var other schedulingv1.PriorityClass
		if name != class.Name && json.Unmarshal(written.Bytes(), &other) == nil {
			_ = cluster.Scheduling().V1().PriorityClasses().Informer().GetStore().Add(&other) // It has a name.
		}
	}
	plugin.SetExternalKubeInformerFactory(cluster)
	return a.ask(plugin, "priorityclasses", class, old,
		Problem{Path: "globalDefault", Fix: "take globalDefault off one of them"})
}

// readerOf gives a plugin informers that never start, and hold only what was put into them.
type readerOf struct {
	cluster informers.SharedInformerFactory
}

func (r readerOf) Initialize(plugin admission.Interface) {
	plugin.(initializer.WantsExternalKubeInformerFactory).SetExternalKubeInformerFactory(r.cluster)
}

// ask completes a problem with the plugin's objection, if it has one.
func (a attempt) ask(plugin admission.ValidationInterface, resource string, object, old runtime.Object,
	problem Problem,
) []Problem {
	operation := admission.Update
	if old == nil {
		operation = admission.Create
	}
	request := admission.NewAttributesRecord(object, old, a.kind.GroupVersionKind, "",
		manifest.String(a.doc, "metadata", "name"), a.kind.GroupVersion().WithResource(resource), "", operation, nil,
		false, nil)
	err := plugin.Validate(context.Background(), request, nil)
	if err == nil {
		return nil
	}
	problem.Message, problem.Forbidden = err.Error(), apierrors.IsForbidden(err)
	return []Problem{problem}
}
