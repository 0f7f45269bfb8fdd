package apiserver

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/pod-security-admission/admission"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/once"
)

var evaluators once.Map[uint, policy.Evaluator]

// podSecurityLabels gives the labels of a Namespace that choose its policy, as far as they are known.
func podSecurityLabels(namespace manifest.Object) map[string]string {
	doc, _ := namespace.Document() // An Object holds valid JSON.
	labels := map[string]string{}
	for _, key := range []string{api.EnforceLevelLabel, api.EnforceVersionLabel} {
		if value := manifest.String(doc, "metadata", "labels", key); value != "" && !isUnknown(value) {
			labels[key] = value
		}
	}
	return labels
}

// podSecurity refuses a Pod, or a Namespace with a bad label. A workload is stored, and only its pods are refused.
func (a attempt) podSecurity(object, old runtime.Object) (refused, podsRefused []Problem) {
	privileged := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	defaults := api.Policy{Enforce: privileged, Audit: privileged, Warn: privileged}
	if namespace, ok := object.(*core.Namespace); ok {
		if _, errs := api.PolicyToEvaluate(namespace.Labels, defaults); len(errs) > 0 {
			refused = problemsIn(apierrors.NewInvalid(schema.GroupKind{}, "", errs))
		}
		return refused, nil
	}
	namespace := manifest.String(a.doc, "metadata", "namespace")
	codec, isBuiltIn := a.kind.codec.(builtIn)
	if !isBuiltIn || a.assumed && a.live == nil {
		return nil, nil
	}
	chosen, errs := api.PolicyToEvaluate(a.server.index().namespaces[namespace], defaults)
	if len(errs) > 0 || chosen.Enforce.Level == api.LevelPrivileged {
		return nil, nil
	}
	versioned, err := codec.scheme.ConvertToVersion(object, a.kind.GroupVersion())
	if err != nil {
		return nil, nil
	}
	metadata, spec, err := admission.DefaultPodSpecExtractor{}.ExtractPodSpec(versioned)
	if err != nil || spec == nil || !makesPods(object, old) {
		return nil, nil
	}
	if set, ok := object.(*apps.StatefulSet); ok {
		// A claim template takes the place of a volume with its name.
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool {
			return slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(claim core.PersistentVolumeClaim) bool {
				return claim.Name == volume.Name
			})
		})
	}
	evaluator, err := evaluators.Do(a.server.minor, func() (policy.Evaluator, error) {
		return policy.NewEvaluator(policy.DefaultChecks(), new(api.MajorMinorVersion(1, int(a.server.minor))))
	})
	if err != nil {
		return problemsIn(err), nil
	}
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(chosen.Enforce, metadata, spec))
	if result.Allowed {
		return nil, nil
	}
	problems := []Problem{{
		Message: fmt.Sprintf("violates PodSecurity %q: %s", chosen.Enforce, result.ForbiddenDetail()),
		Fix:     fmt.Sprintf("change the pod, or the label %s of the Namespace %s", api.EnforceLevelLabel, namespace),

		Forbidden: true,
	}}
	pod, isPod := object.(*core.Pod)
	if !isPod {
		return nil, problems
	}
	// A running pod is judged again only if it gets another image.
	if before, ok := old.(*core.Pod); ok && slices.Equal(images(pod), images(before)) {
		return nil, nil
	}
	return problems, nil
}

// makesPods is false for a workload that wants none, and for a Job that has had its own.
func makesPods(object, old runtime.Object) bool {
	isOn := func(flag *bool) bool { return flag != nil && *flag }
	switch object := object.(type) {
	case *apps.Deployment:
		return object.Spec.Replicas > 0
	case *apps.StatefulSet:
		return object.Spec.Replicas > 0
	case *apps.ReplicaSet:
		return object.Spec.Replicas > 0
	case *batch.CronJob:
		return !isOn(object.Spec.Suspend)
	case *batch.Job:
		before, existed := old.(*batch.Job)
		return !isOn(object.Spec.Suspend) && (!existed || isOn(before.Spec.Suspend))
	}
	return true
}

func images(pod *core.Pod) (names []string) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, container.Image)
	}
	return names
}
