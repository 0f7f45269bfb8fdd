package predict

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

const (
	accountKind = "/ServiceAccount"
	claimKind   = "/PersistentVolumeClaim"
	serviceKind = "/Service"

	priorityClassKind = "scheduling.k8s.io/PriorityClass"
	runtimeClassKind  = "node.k8s.io/RuntimeClass"
)

// target is an object that others may name, or one of its keys.
type target struct {
	fleet.Place
	key string
}

// reference is a field that names a target.
type reference struct {
	target
	field string
	// besides are the other objects in which the key would do.
	besides []fleet.Place
}

func (r reference) hasTarget(other reference) bool { return r.target == other.target }

// naming is a field whose value, or each of whose items, names an object under the key name.
type naming struct{ kind, name string }

// namings are by the key of that field.
type namings map[string][]naming

// podNamings hold anywhere in a pod's spec, in whatever kind that is. The others hold in the rest of their kinds.
var (
	podNamings = namings{
		"configMapRef": {{configMapKind, "name"}}, "configMapKeyRef": {{configMapKind, "name"}},
		"configMap": {{configMapKind, "name"}}, "secretRef": {{secretKind, "name"}},
		"secretKeyRef": {{secretKind, "name"}}, "secret": {{secretKind, "secretName"}, {secretKind, "name"}},
		"imagePullSecrets": {{secretKind, "name"}}, "persistentVolumeClaim": {{claimKind, "claimName"}},
		"nodePublishSecretRef": {{secretKind, "name"}},
		"": {
			{accountKind, "serviceAccountName"}, {accountKind, "serviceAccount"},
			{priorityClassKind, "priorityClassName"}, {runtimeClassKind, "runtimeClassName"},
		},
	}
	routeNamings = namings{
		"service": {{serviceKind, "name"}}, "services": {{serviceKind, "name"}},
		"backendRef": {{serviceKind, "name"}}, "backendRefs": {{serviceKind, "name"}},
		"to": {{serviceKind, "name"}}, "alternateBackends": {{serviceKind, "name"}},
		"tls": {{secretKind, "secretName"}}, "certificateRefs": {{secretKind, "name"}},
		"clientCertificateRef": {{secretKind, "name"}},
		"caCertificateRefs":    {{configMapKind, "name"}, {secretKind, "name"}},
	}
	rolloutNamings = namings{
		"canary":    {{serviceKind, "canaryService"}, {serviceKind, "stableService"}},
		"blueGreen": {{serviceKind, "activeService"}, {serviceKind, "previewService"}},
		"pingPong":  {{serviceKind, "pingService"}, {serviceKind, "pongService"}},
		"alb":       {{serviceKind, "rootService"}},
	}
	kindNamings = map[string]namings{
		"Ingress": routeNamings, "BackendTLSPolicy": routeNamings, "Rollout": rolloutNamings,
		"StatefulSet":    {"spec": {{serviceKind, "serviceName"}}},
		"ServiceAccount": {"imagePullSecrets": {{secretKind, "name"}}},
	}
)

// reachesOut reports whether a kind can name an object in another namespace.
func reachesOut(kind string) bool {
	return kind == "APIService" || kind == "CustomResourceDefinition" || kind == "Gateway" ||
		slices.ContainsFunc([]string{"WebhookConfiguration", "Route", "ListenerSet"},
			func(end string) bool { return strings.HasSuffix(kind, end) })
}

// mayName spares most objects from being parsed. It takes nil.
func mayName(o *manifest.Object) bool {
	switch {
	case o == nil:
		return false
	case controller.IsDefinition(*o):
		return bytes.Contains(o.JSON, []byte(`"strategy":"Webhook"`))
	}
	return kindNamings[o.Kind] != nil || reachesOut(o.Kind) || bytes.Contains(o.JSON, []byte(`"containers":[`))
}

// referencesOf takes nil, which has none.
func referencesOf(o *manifest.Object, place fleet.Place) (found []reference) {
	if !mayName(o) {
		return nil
	}
	var visit func(value any, key, path string, known namings)
	visit = func(value any, key, path string, known namings) {
		items, _ := value.([]any)
		for i, item := range items {
			visit(item, key, fmt.Sprintf("%s[%d]", path, i), known)
		}
		fields, _ := value.(manifest.Map)
		isPod := fields["containers"] != nil
		if isPod {
			if manifest.String(fields, "serviceAccountName") != "" {
				// It beats the older field.
				delete(fields, "serviceAccount")
			}
			key, known = "", podNamings
		}
		for _, naming := range known[key] {
			found = append(found, naming.references(fields, place, path)...)
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			visit(fields[key], key, strings.TrimPrefix(path+"."+key, "."), known)
		}
		if isPod {
			found = append(found, subPathsOf(fields, place, path)...)
		}
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	switch {
	case controller.IsDefinition(*o):
		// Its schemas may have fields of any name.
		visit(manifest.Child(doc, "spec", "conversion"), "", "spec.conversion", routeNamings)
	case reachesOut(o.Kind):
		visit(doc, "", "", routeNamings)
	default:
		visit(doc, "", "", kindNamings[o.Kind])
	}
	return found
}

// place is that of the object which the fields name, if it is of the naming's kind.
func (n naming) place(fields manifest.Map, from fleet.Place) (to fleet.Place, ok bool) {
	to = fleet.Place{
		Cluster: from.Cluster, GroupKind: n.kind, Name: manifest.String(fields, n.name),
		Namespace: cmp.Or(manifest.String(fields, "namespace"), from.Namespace),
	}
	if n.kind == priorityClassKind || n.kind == runtimeClassKind {
		to.Namespace = ""
	}
	kind, group := manifest.String(fields, "kind"), manifest.String(fields, "group")
	return to, to.Name != "" && (kind == "" || "/"+kind == n.kind) && (group == "" || group == "core")
}

func (n naming) references(fields manifest.Map, from fleet.Place, path string) (found []reference) {
	to, ok := n.place(fields, from)
	if !ok || fields["optional"] == true {
		return nil
	}
	for _, holder := range append(manifest.Items(fields, "items"), fields) {
		found = append(found, reference{target: target{to, manifest.String(holder, "key")}, field: path + "." + n.name})
	}
	return found
}

// subPathsOf finds the keys that a pod mounts as single files. For one that is missing, it gets an empty directory.
func subPathsOf(pod manifest.Map, from fleet.Place, path string) (found []reference) {
	volumes := map[string]manifest.Map{}
	for _, volume := range manifest.Items(pod, "volumes") {
		volumes[manifest.String(volume, "name")] = volume
	}
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range manifest.Items(pod, list) {
			for j, mount := range manifest.Items(container, "volumeMounts") {
				key := manifest.String(mount, "subPath")
				if key == "" || len(validation.IsConfigMapKey(key)) > 0 {
					continue
				}
				places := holdersOf(key, volumes[manifest.String(mount, "name")], from)
				for at, place := range places {
					found = append(found, reference{
						target: target{place, key}, besides: slices.Concat(places[:at], places[at+1:]),
						field: fmt.Sprintf("%s.%s[%d].volumeMounts[%d].subPath", path, list, i, j),
					})
				}
			}
		}
	}
	return found
}

// holdersOf lists the objects of which one must have a key, for a volume to have a file of that name.
func holdersOf(file string, volume manifest.Map, from fleet.Place) (places []fleet.Place) {
	isIt := func(item manifest.Map) bool {
		top, _, _ := strings.Cut(manifest.String(item, "path"), "/")
		return top == file
	}
	for _, source := range append(manifest.Items(manifest.Child(volume, "projected"), "sources"), volume) {
		for _, kind := range slices.Sorted(maps.Keys(source)) {
			fields := manifest.Child(source, kind)
			items := manifest.Items(fields, "items")
			if isIt(fields) || slices.ContainsFunc(items, isIt) || fields["optional"] == true {
				return nil
			} else if len(items) > 0 || kind != "configMap" && kind != "secret" {
				continue
			}
			for _, naming := range podNamings[kind] {
				if place, ok := naming.place(fields, from); ok {
					places = append(places, place)
				}
			}
		}
	}
	return places
}
