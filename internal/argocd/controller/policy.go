package controller

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/glob"
	"github.com/argoproj/gitops-engine/pkg/sync/common"

	"github.com/bowline/bowline/internal/manifest"
)

// Policy is how one Application syncs.
type Policy struct {
	// Automated is set if it syncs unasked. Prune and AllowEmpty then say what it may delete.
	Automated, Prune, AllowEmpty bool
	// Paused is set if the controller is told to leave it alone.
	Paused bool
	// Namespace is its managedNamespaceMetadata, or nil.
	Namespace *v1alpha1.ManagedNamespaceMetadata

	settings   *Settings
	options    options
	finalizers []string
	ignored    []v1alpha1.ResourceIgnoreDifferences
}

// Policy reads an Application's manifest. Without one, the policy is to sync and prune everything unasked.
func (s *Settings) Policy(application manifest.Object) *Policy {
	if application.JSON == nil {
		return &Policy{Automated: true, Prune: true, AllowEmpty: true, settings: s}
	}
	var doc struct {
		Metadata struct {
			Finalizers  []string
			Annotations map[string]string
		}
		Spec struct {
			IgnoreDifferences []v1alpha1.ResourceIgnoreDifferences
			SyncPolicy        struct {
				Automated *struct {
					Prune, AllowEmpty bool
					Enabled           *bool
				}
				SyncOptions              []string
				ManagedNamespaceMetadata *v1alpha1.ManagedNamespaceMetadata
			}
		}
	}
	_ = json.Unmarshal(application.JSON, &doc) // A field of the wrong type stays empty.
	written := doc.Spec.SyncPolicy
	p := &Policy{
		Namespace: written.ManagedNamespaceMetadata, settings: s, options: written.SyncOptions,
		finalizers: doc.Metadata.Finalizers, ignored: doc.Spec.IgnoreDifferences,
	}
	p.Paused, _ = strconv.ParseBool(doc.Metadata.Annotations["argocd.argoproj.io/skip-reconcile"])
	if automated := written.Automated; automated != nil && (automated.Enabled == nil || *automated.Enabled) {
		p.Automated, p.Prune, p.AllowEmpty = true, automated.Prune, automated.AllowEmpty
	}
	return p
}

// Has reports whether the Application has a sync option, such as CreateNamespace=true.
func (p *Policy) Has(option string) bool { return p.options.has(option) }

// Option returns the value of Prune or of Delete for a live object. The Application gives the default from 3.4 on.
func (p *Policy) Option(live *Resource, key string) string {
	if value := live.options().value(key); value != "" || !p.settings.Version.AtLeast(3, 4, 0) {
		return value
	}
	return p.options.value(key)
}

// IgnoredManagers lists the managedFieldsManagers that hold for an object. Only the cluster knows their fields.
func (p *Policy) IgnoredManagers(o manifest.Object, namespace string) (managers []string) {
	for _, rule := range p.ignored {
		if len(rule.ManagedFieldsManagers) > 0 && glob.Match(rule.Group, o.Group()) && glob.Match(rule.Kind, o.Kind) &&
			cmp.Or(rule.Name, o.Name) == o.Name && cmp.Or(rule.Namespace, namespace) == namespace {
			managers = append(managers, rule.ManagedFieldsManagers...)
		}
	}
	for _, kind := range []string{strings.TrimPrefix(o.GroupKind(), "/"), "*/*"} {
		managers = append(managers, p.settings.overrides[kind].IgnoreDifferences.ManagedFieldsManagers...)
	}
	return slices.Compact(slices.Sorted(slices.Values(managers)))
}

// SkipsDryRun reports whether a sync goes ahead though the cluster does not serve the object's version.
func (p *Policy) SkipsDryRun(target *Resource) bool {
	const option = common.SyncOptionSkipDryRunOnMissingResource
	return target.options().has(option) || p.Has(option) && p.settings.Version.AtLeast(3, 1, 0)
}

// Method is how an object is written.
type Method struct{ Replace, Force, ServerSide bool }

// Method returns how target is written over live, which may be nil.
func (p *Policy) Method(target, live *Resource) Method {
	own, either := target.options(), slices.Concat(target.options(), live.options())
	m := Method{Replace: p.Has(common.SyncOptionReplace) || either.has(common.SyncOptionReplace)}
	m.ServerSide = !m.Replace && !own.has(common.SyncOptionDisableServerSideApply) &&
		(p.Has(common.SyncOptionServerSideApply) || own.has(common.SyncOptionServerSideApply))
	// These two are updated in place, since they would take other objects with them.
	spared := m.Replace && (IsDefinition(target.Object) || target.Kind == "Namespace")
	m.Force = either.has(common.SyncOptionForce) && !spared
	return m
}

// PruneSteps returns when each of the extra objects is pruned: in the reverse order of their waves, or else last.
func (p *Policy) PruneSteps(extra []*Resource, others []Step) []Step {
	var waves []int
	for _, live := range extra {
		waves = append(waves, live.Step().Wave)
	}
	waves = slices.Compact(slices.Sorted(slices.Values(waves)))
	last := slices.Max(append([]int{0}, waves...))
	for _, step := range others {
		if step.Phase == syncPhase {
			last = max(last, step.Wave)
		}
	}
	steps := make([]Step, len(extra))
	for i, live := range extra {
		at, _ := slices.BinarySearch(waves, live.Step().Wave)
		steps[i] = Step{syncPhase, waves[len(waves)-1-at]}
		if p.Has(common.SyncOptionPruneLast) || live.options().has(common.SyncOptionPruneLast) {
			steps[i].Wave = last + 1
		}
	}
	return steps
}

// Propagation is what Kubernetes does with the objects that a deleted one owns.
type Propagation string

// The values of Propagation.
const (
	Foreground Propagation = "foreground"
	Background Propagation = "background"
	Orphan     Propagation = "orphan"
)

// PrunePropagation is that of the objects which a sync prunes.
func (p *Policy) PrunePropagation() Propagation {
	if value := Propagation(p.options.value("PrunePropagationPolicy")); value == Background || value == Orphan {
		return value
	}
	return Foreground
}

// DeletePropagation is that of the objects which go with the Application.
func (p *Policy) DeletePropagation() Propagation {
	var app v1alpha1.Application
	if app.Finalizers = p.finalizers; app.GetPropagationPolicy() == v1alpha1.BackgroundPropagationPolicyFinalizer {
		return Background
	}
	return Foreground
}

// Set is what an ApplicationSet lets its controller do.
type Set struct {
	Updates, Deletes bool
	// Assumed is set if the controller may have a policy of its own, which would win.
	Assumed bool
	// Finalized is set if its deletion waits for the controller.
	Finalized bool
	// Preserves is preserveResourcesOnDeletion, which counts only if the template has no finalizers of its own.
	Preserves, TemplateFinalized bool

	ignored  []v1alpha1.ResourceIgnoreDifferences
	strategy v1alpha1.ApplicationSetStrategy
}

// Set reads an ApplicationSet's manifest.
func (s *Settings) Set(set manifest.Object) Set {
	var doc struct {
		Metadata struct{ Finalizers []string }
		Spec     struct {
			SyncPolicy struct {
				ApplicationsSync            v1alpha1.ApplicationsSyncPolicy
				PreserveResourcesOnDeletion bool
			}
			Template                     struct{ Metadata struct{ Finalizers []string } }
			Strategy                     v1alpha1.ApplicationSetStrategy
			IgnoreApplicationDifferences v1alpha1.ApplicationSetIgnoreDifferences
		}
	}
	_ = json.Unmarshal(set.JSON, &doc) // A field of the wrong type stays empty.
	policy, assumed := s.SetPolicy(doc.Spec.SyncPolicy.ApplicationsSync)
	return Set{
		Updates: policy.AllowUpdate(), Deletes: policy.AllowDelete(), Assumed: assumed,
		Finalized:         slices.Contains(doc.Metadata.Finalizers, v1alpha1.ResourcesFinalizerName),
		ignored:           doc.Spec.IgnoreApplicationDifferences.ToApplicationIgnoreDifferences(),
		strategy:          doc.Spec.Strategy,
		Preserves:         doc.Spec.SyncPolicy.PreserveResourcesOnDeletion,
		TemplateFinalized: len(doc.Spec.Template.Metadata.Finalizers) > 0,
	}
}
