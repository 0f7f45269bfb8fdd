package controller

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	"github.com/argoproj/gitops-engine/pkg/sync/resource"
	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bowline/bowline/internal/manifest"
)

// Resource is an object, with what its metadata asks of Argo CD.
type Resource struct {
	manifest.Object
	// metadata has only the annotations.
	metadata *unstructured.Unstructured
	// owned is set if it has ownerReferences.
	owned bool
}

var (
	telling     = [][]byte{[]byte(`"argocd.argoproj.io/`), []byte(`"helm.sh/hook`), []byte(`"helm.sh/resource-policy"`)}
	ownerField  = []byte(`"ownerReferences":[`)
	noMetadata  = &unstructured.Unstructured{}
	syncPhases  = []common.HookType{common.HookTypePreSync, common.HookTypeSync, common.HookTypePostSync}
	helmTests   = []string{"test", "test-success", "test-failure"}
	deleteHooks = []string{"PreDelete", "PostDelete", "pre-delete", "post-delete"}
)

const helmHook = "helm.sh/hook"

// Read parses only an object that may ask for something, since most do not, and some are large.
func Read(o manifest.Object) *Resource {
	r := &Resource{Object: o, metadata: noMetadata}
	has := func(text []byte) bool { return bytes.Contains(o.JSON, text) }
	if !slices.ContainsFunc(telling, has) && !has(ownerField) {
		return r
	}
	var doc struct {
		Metadata struct {
			Annotations     map[string]string
			OwnerReferences []struct{}
		}
	}
	_ = json.Unmarshal(o.JSON, &doc) // Track refuses an annotation that is not text.
	r.metadata, r.owned = &unstructured.Unstructured{}, len(doc.Metadata.OwnerReferences) > 0
	r.metadata.SetAnnotations(doc.Metadata.Annotations)
	return r
}

// Role is the part that an object has in a sync.
type Role int

// The values of Role.
const (
	// Regular objects are applied, and pruned once they are no longer rendered.
	Regular Role = iota
	// Hook objects are created at each sync, and never pruned.
	Hook
	// Skipped objects are neither applied nor pruned.
	Skipped
	// Occasional hooks run when a sync fails, or when the Application is deleted.
	Occasional
	// HelmTest objects are created only by `helm test`.
	HelmTest
	// OtherHook objects are for another event that Argo CD does not have, such as a rollback.
	OtherHook
)

// Role returns the object's.
func (r *Resource) Role() Role {
	switch {
	case r.metadata == noMetadata:
		return Regular
	case hook.Skip(r.metadata):
		return Skipped
	case !hook.IsHook(r.metadata):
		return Regular
	case r.phase() >= 0:
		return Hook
	}
	events := slices.Concat(r.values(common.AnnotationKeyHook), r.values(helmHook))
	among := func(all []string) func(string) bool { return func(e string) bool { return slices.Contains(all, e) } }
	switch {
	case len(hook.Types(r.metadata)) > 0 || slices.ContainsFunc(events, among(deleteHooks)):
		return Occasional
	case slices.ContainsFunc(events, among(helmTests)):
		return HelmTest
	}
	return OtherHook
}

// RunsOnFailure reports whether it is a SyncFail hook.
func (r *Resource) RunsOnFailure() bool {
	return slices.Contains(hook.Types(r.metadata), common.HookTypeSyncFail)
}

// phase is the place among syncPhases of a hook's first, or -1.
func (r *Resource) phase() int {
	types := hook.Types(r.metadata)
	return slices.IndexFunc(syncPhases, func(phase common.HookType) bool { return slices.Contains(types, phase) })
}

// Lasts reports whether the object is in the cluster after a sync that succeeds.
func (r *Resource) Lasts() bool {
	role := r.Role()
	return role == Regular ||
		role == Hook && r.Name != "" && !r.hasDeletePolicy(common.HookDeletePolicyHookSucceeded)
}

// DeletedBeforeCreation reports whether a hook's last copy is deleted to make room for the next.
func (r *Resource) DeletedBeforeCreation() bool {
	return r.hasDeletePolicy(common.HookDeletePolicyBeforeHookCreation)
}

func (r *Resource) hasDeletePolicy(policy common.HookDeletePolicy) bool {
	return slices.Contains(hook.DeletePolicies(r.metadata), policy)
}

// Tracked reports whether Argo CD knows the live object for its Application's, once it is no longer rendered.
func (r *Resource) Tracked() bool { return !r.owned && !IsDefinition(r.Object) }

// IgnoredIfExtra reports whether the Application counts as synced though this object is left to prune.
func (r *Resource) IgnoredIfExtra() bool {
	return slices.Contains(r.values("argocd.argoproj.io/compare-options"), "IgnoreExtraneous")
}

// KeptByHelm reports whether the object has helm.sh/resource-policy: keep, which counts only as Delete=false.
func (r *Resource) KeptByHelm() bool {
	return slices.Contains(r.values("helm.sh/resource-policy"), "keep")
}

func (r *Resource) values(annotation string) []string {
	if r == nil || r.metadata == noMetadata {
		return nil
	}
	return resource.GetAnnotationCSVs(r.metadata, annotation)
}

// options are its sync options. A nil Resource has none.
func (r *Resource) options() options { return r.values(common.AnnotationSyncOptions) }

// options are sync options, each as KEY=VALUE.
type options []string

func (o options) has(option string) bool { return slices.Contains(o, option) }

func (o options) value(key string) string {
	for _, option := range o {
		if value, ok := strings.CutPrefix(option, key+"="); ok {
			return value
		}
	}
	return ""
}

// Step is when a sync comes to an object. A sync that fails at one step takes no later one.
type Step struct{ Phase, Wave int }

// Planning is the step at which Argo CD checks all objects, and has yet to touch any.
var Planning = Step{Phase: -1}

// Compare orders steps in time.
func (s Step) Compare(other Step) int {
	return cmp.Or(cmp.Compare(s.Phase, other.Phase), cmp.Compare(s.Wave, other.Wave))
}

const syncPhase = 1

// Step is when the object is applied.
func (r *Resource) Step() Step {
	step := Step{syncPhase, syncwaves.Wave(r.metadata)}
	if r.Role() == Hook {
		step.Phase = r.phase()
	}
	return step
}
