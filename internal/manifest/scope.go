package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
)

// ClusterKinds is a set of the GroupKinds that have no namespace. Any other kind is taken to have
// one: Argo CD clears a namespace that does not belong, but would misplace an object that lacks its own.
type ClusterKinds map[string]bool

var builtInClusterKinds = func() ClusterKinds {
	kinds := ClusterKinds{}
	for group, names := range map[string]string{
		"": "ComponentStatus Namespace Node PersistentVolume",
		"admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding " +
			"MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding " +
			"ValidatingWebhookConfiguration",
		"apiextensions.k8s.io":         "CustomResourceDefinition",
		"apiregistration.k8s.io":       "APIService",
		"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
		"extensions":                   "PodSecurityPolicy",
		"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
		"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
		"node.k8s.io":                  "RuntimeClass",
		"policy":                       "PodSecurityPolicy",
		"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
		"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourceSlice",
		"scheduling.k8s.io":            "PriorityClass",
		"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[group+"/"+name] = true
		}
	}
	return kinds
}()

// ClusterKindsOf returns Kubernetes' own cluster-scoped kinds and those that objects define.
func ClusterKindsOf(objects []Object) ClusterKinds {
	kinds := maps.Clone(builtInClusterKinds)
	for _, object := range objects {
		if object.ClusterKind != "" {
			kinds[object.ClusterKind] = true
		}
	}
	return kinds
}

// Fill writes namespace on the namespaced objects that lack one.
func (kinds ClusterKinds) Fill(objects []Object, namespace string) error {
	for i, object := range objects {
		if namespace == "" || object.Namespace != "" || kinds[object.GroupKind()] {
			continue
		}
		if err := objects[i].Edit(func(doc Map) { Ensure(doc, "metadata")["namespace"] = namespace }); err != nil {
			return err
		}
	}
	return nil
}

// Unique drops exact repeats. Two different objects with one identity are an error unless lastWins.
// An object without a namespace counts as being in the destination, where Argo CD will put it.
func Unique(objects []Object, destination string, lastWins bool) ([]Object, error) {
	type identity struct{ groupKind, namespace, name string }
	clusterKinds := ClusterKindsOf(objects)
	seen := map[identity]int{}
	var unique []Object
	var clashes []string
	for _, object := range objects {
		id := identity{object.GroupKind(), object.Namespace, object.Name}
		if clusterKinds[id.groupKind] {
			id.namespace = ""
		} else if id.namespace == "" {
			id.namespace = destination
		}
		earlier, repeated := seen[id]
		switch {
		case !repeated || object.Name == "":
			seen[id] = len(unique)
			unique = append(unique, object)
		case lastWins || bytes.Equal(unique[earlier].JSON, object.JSON):
			unique[earlier] = object
		default:
			clashes = append(clashes,
				fmt.Sprintf("%s, from %s and from %s", object, unique[earlier].Origin, object.Origin))
		}
	}
	if len(clashes) > 0 {
		return nil, fmt.Errorf("two different objects have one identity: %s\n"+
			"Rename or remove one, or set allowDuplicates: true to keep the last", strings.Join(clashes, "\nand "))
	}
	return unique, nil
}
