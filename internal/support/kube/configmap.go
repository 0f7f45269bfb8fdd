package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// SaveConfigMap replaces the version of a ConfigMap that was read, or creates one that has no resourceVersion.
// If another writer came first, Raced is true of the error.
//
// A Role can limit create by name only for server-side apply, which cannot insist that the object is new. So an
// empty ConfigMap is applied and then updated, and readers must take an empty one as they take a missing one.
func SaveConfigMap(ctx context.Context, client coreclient.ConfigMapInterface, configMap *corev1.ConfigMap) error {
	if configMap.ResourceVersion == "" {
		applied, err := client.Apply(ctx, applycore.ConfigMap(configMap.Name, configMap.Namespace),
			metav1.ApplyOptions{FieldManager: "bowline"})
		switch {
		case apierrors.IsForbidden(err):
			// A Role may grant create without patch.
			_, err = client.Create(ctx, configMap, metav1.CreateOptions{})
			return err
		case err != nil:
			return err
		case len(applied.Data)+len(applied.BinaryData) > 0:
			return apierrors.NewAlreadyExists(corev1.Resource("configmaps"), configMap.Name)
		}
		configMap = configMap.DeepCopy()
		configMap.ResourceVersion = applied.ResourceVersion
	}
	_, err := client.Update(ctx, configMap, metav1.UpdateOptions{})
	return err
}

// Raced reports whether a write failed because another came first.
func Raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
