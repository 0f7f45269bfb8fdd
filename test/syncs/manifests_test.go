package syncs

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/bowline/bowline/test/harness"
)

type doc = harness.Object

// scenarioLabel is on every object, and has the scenario's id.
const scenarioLabel = "scenario"

// files returns a directory for each Application, and the root's manifest. URL is that of the repository.
func (f *fleet) files(url string) (files harness.Files, root string) {
	held := map[string][]doc{"root": nil}
	for name, objects := range f.directories {
		held[name] = nil
		for _, o := range objects {
			held[name] = append(held[name], f.object(o))
		}
	}
	if f.parent != nil {
		held["root"], held["parent"] = append(held["root"], f.application(url, f.parent)), nil
	}
	if f.project != nil {
		held["root"] = append(held["root"], f.appProject())
		if f.project.scoped {
			held["root"] = append(held["root"], f.repositorySecret(url))
		}
	}
	if f.cluster != nil {
		held["root"] = append(held["root"], f.clusterSecret())
	}
	for _, s := range f.sets {
		held["root"] = append(held["root"], f.applicationSet(url, s))
	}
	for _, a := range f.apps {
		if f.set(a.holder) == nil {
			held[a.holder] = append(held[a.holder], f.application(url, a))
		}
	}
	files = harness.Files{}
	for name, docs := range held {
		var text strings.Builder
		for _, d := range docs {
			fmt.Fprintf(&text, "---\n%s\n", d.String())
		}
		files[path.Join(f.id, name, "all.yaml")] = "# The objects.\n" + text.String()
	}
	return files, "---\n" + f.application(url, &f.root).String() + "\n"
}

func (f *fleet) metadata(name, options, finalizer string) doc {
	metadata := doc{"name": f.id + name, "labels": doc{scenarioLabel: strings.TrimSuffix(f.id, "-")}}
	if options != "" {
		metadata["annotations"] = doc{syncOptions: options}
	}
	if finalizer != "" {
		metadata["finalizers"] = []string{finalizer}
	}
	return metadata
}

func argoObject(kind string, metadata, spec doc) doc {
	metadata["namespace"] = harness.ArgoNamespace
	return doc{"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
}

func (f *fleet) application(url string, a *app) doc {
	return argoObject("Application", f.metadata(a.name, a.annotation, a.finalizer), f.spec(url, a))
}

func (f *fleet) spec(url string, a *app) doc {
	// A failed sync is otherwise tried again for minutes.
	policy := doc{"retry": doc{"limit": 1, "backoff": doc{"duration": "1s"}}}
	if len(a.options) > 0 {
		policy["syncOptions"] = a.options
	}
	if a.automated != nil {
		automated := doc{}
		for _, flag := range a.automated {
			automated[flag] = true
		}
		policy["automated"] = automated
	}
	if a.managed != "" {
		// Argo CD takes every other label off.
		labels := doc{"team": a.managed, scenarioLabel: strings.TrimSuffix(f.id, "-")}
		policy["managedNamespaceMetadata"] = doc{"labels": labels}
	}
	spec := doc{
		"project": "default", "syncPolicy": policy, "source": doc{"repoURL": url, "path": f.id + "/" + a.directory},
		"destination": doc{"server": "https://kubernetes.default.svc", "namespace": f.id + a.namespace},
	}
	if a.namespace == "" {
		spec["destination"].(doc)["namespace"] = harness.ArgoNamespace
	}
	if a.cluster != "" {
		spec["destination"] = doc{"name": a.cluster, "namespace": f.id + a.namespace}
	}
	if a.project != "" {
		spec["project"] = f.id + a.project
	}
	if a.ignores != "" {
		spec["ignoreDifferences"] = []doc{{"group": "*", "kind": "*", "jqPathExpressions": []string{a.ignores}}}
	}
	return spec
}

func (f *fleet) applicationSet(url string, s *set) doc {
	elements := []doc{}
	for _, a := range f.apps {
		if a.holder == s.name {
			elements = append(elements, doc{"name": a.name, "directory": a.directory, "namespace": a.namespace})
		}
	}
	template := &app{name: "{{name}}", directory: "{{directory}}", namespace: "{{namespace}}", settings: s.template}
	policy, own := doc{"preserveResourcesOnDeletion": s.preserve}, ""
	if s.policy != "" {
		policy["applicationsSync"] = s.policy
	}
	if s.finalized {
		own = finalizer
	}
	spec := doc{
		"generators": []doc{{"list": doc{"elements": elements}}}, "syncPolicy": policy,
		"template": doc{"metadata": f.metadata(template.name, "", ""), "spec": f.spec(url, template)},
	}
	if s.selects {
		labels := doc{scenarioLabel: strings.TrimSuffix(f.id, "-"), "retired": "false"}
		// The cluster's name is a parameter too.
		for _, element := range elements {
			element["app"] = element["name"]
			delete(element, "name")
		}
		spec["template"].(doc)["metadata"] = f.metadata("{{app}}", "", "")
		spec["generators"] = []doc{{"matrix": doc{"generators": []doc{
			{"list": doc{"elements": elements}}, {"clusters": doc{"selector": doc{"matchLabels": labels}}},
		}}}}
	}
	if s.ignores != "" {
		spec["ignoreApplicationDifferences"] = []doc{{"jsonPointers": []string{s.ignores}}}
	}
	return argoObject("ApplicationSet", f.metadata(s.name, s.annotation, own), spec)
}

func (f *fleet) appProject() doc {
	spec := doc{
		"sourceRepos": []string{"*"}, "destinations": []doc{{"server": "*", "namespace": f.id + "*"}},
		"clusterResourceWhitelist": []doc{{"group": "*", "kind": "*"}},
	}
	switch f.project.forbids {
	case "":
	case "destination":
		spec["destinations"] = []doc{{"name": "in-cluster", "namespace": "elsewhere"}}
	case "repository":
		spec["sourceRepos"] = []string{"https://git.example.com/*"}
	case "Namespace":
		delete(spec, "clusterResourceWhitelist")
	default:
		spec["namespaceResourceBlacklist"] = []doc{{"group": "*", "kind": f.project.forbids}}
	}
	own := ""
	if f.project.finalized {
		own = finalizer
	}
	metadata := f.metadata("project", "", own)
	if f.project.inherits {
		metadata["labels"].(doc)["inherits"] = "global"
	}
	return argoObject("AppProject", metadata, spec)
}

// globalProject permits every repository, and forbids claims. The setting globalProjects says who inherits that.
var globalProject = argoObject("AppProject", doc{"name": "global"}, doc{
	"sourceRepos": []string{"*"}, "namespaceResourceBlacklist": []doc{{"group": "", "kind": "PersistentVolumeClaim"}},
})

const globalProjects = "[{projectName: global, labelSelector: {matchLabels: {inherits: global}}}]"

func (f *fleet) repositorySecret(url string) doc {
	metadata := f.metadata("repository", "", "")
	metadata["labels"].(doc)["argocd.argoproj.io/secret-type"] = "repository"
	data := doc{"url": url, "project": f.id + "project"}
	return doc{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}
}

func (f *fleet) clusterSecret() doc {
	metadata := f.metadata("cluster", "", "")
	metadata["labels"].(doc)["argocd.argoproj.io/secret-type"], metadata["annotations"] = "cluster", doc{wave: "-1"}
	metadata["labels"].(doc)["retired"] = fmt.Sprint(f.cluster.retired)
	login := doc{"bearerToken": f.cluster.api.Token, "tlsClientConfig": doc{"insecure": true}}
	return doc{"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": doc{
		"name": f.id + "cluster", "server": f.cluster.api.URL + "?" + f.id, "config": login.String(),
		"namespaces": f.id + "a, " + f.id + "b", "clusterResources": fmt.Sprint(f.cluster.clusterResources),
	}}
}

func (f *fleet) object(o *object) doc {
	metadata := f.metadata(o.name, "", "")
	if metadata["labels"].(doc)["value"] = o.value; len(o.annotations) > 0 {
		metadata["annotations"] = o.annotations
	}
	d, labels := doc{"kind": o.kind, "metadata": metadata}, doc{"app": o.fixed}
	switch o.kind {
	case "ConfigMap":
		d["immutable"], d["data"] = true, doc{"fixed": o.fixed}
	case "PersistentVolumeClaim":
		d["spec"] = doc{
			"accessModes": []string{"ReadWriteOnce"}, "storageClassName": o.fixed, "volumeName": o.name,
			"resources": doc{"requests": doc{"storage": "1Gi"}},
		}
	case "Deployment", "StatefulSet":
		d["apiVersion"], d["spec"] = "apps/v1", doc{"selector": doc{"matchLabels": labels}, "template": doc{
			"metadata": doc{"labels": labels}, "spec": doc{"containers": []doc{{"name": "web", "image": "web:1"}}},
		}}
	case "Job":
		pod := doc{"restartPolicy": "Never", "containers": []doc{{"name": "job", "image": "job:1"}}}
		d["apiVersion"], d["spec"] = "batch/v1", doc{"template": doc{"spec": pod}}
	case "RoleBinding":
		const group = "rbac.authorization.k8s.io"
		d["apiVersion"], d["roleRef"] = group+"/v1", doc{"apiGroup": group, "kind": "ClusterRole", "name": "view"}
		if o.fixed != "first" {
			d["roleRef"].(doc)["name"] = "edit"
		}
	case "Widget":
		d["apiVersion"], d["spec"] = "example.com/v1", doc{"fixed": o.fixed}
	case "CustomResourceDefinition":
		d = definition(f.id+"group.example.com", "Thing")
		metadata["name"], d["metadata"] = d["metadata"].(doc)["name"], metadata
	case "invalid":
		d["kind"], d["data"] = "ConfigMap", doc{"not a key": "value"}
	case "unserved":
		d["apiVersion"], d["kind"], d["spec"] = "policy/v1beta1", "PodDisruptionBudget", doc{"minAvailable": 1}
	}
	version, _ := d["apiVersion"].(string)
	d["apiVersion"] = cmp.Or(version, "v1")
	return d
}

// definition is of a kind whose spec.fixed may not change.
func definition(group, kind string) doc {
	plural := strings.ToLower(kind) + "s"
	fixed := doc{"type": "string", "maxLength": 20, "x-kubernetes-validations": []doc{{"rule": "self == oldSelf"}}}
	schema := doc{"type": "object", "properties": doc{"spec": doc{"type": "object", "properties": doc{"fixed": fixed}}}}
	return doc{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": doc{"name": plural + "." + group},
		"spec": doc{
			"group": group, "scope": "Namespaced", "names": doc{"kind": kind, "plural": plural},
			"versions": []doc{{"name": "v1", "served": true, "storage": true,
				"schema": doc{"openAPIV3Schema": schema}}},
		},
	}
}
