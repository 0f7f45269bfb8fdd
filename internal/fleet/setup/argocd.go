package setup

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/util/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// liveArgoCD is all that was read of one. Its facts still have every label and annotation, and no roots.
type liveArgoCD struct {
	*liveCluster
	facts find.Facts
	// applications has the ApplicationSets too.
	applications, projects []manifest.Map
	scrubber               scrubber
}

var configMaps = resource("v1", "configmaps")

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// findArgoCD returns the argocd-cm of a cluster, or nil if it has none.
func (c *liveCluster) findArgoCD(ctx context.Context, namespace string) (manifest.Map, error) {
	places := []string{namespace}
	if namespace == "" {
		places = []string{cmp.Or(c.namespace, "argocd"), "", "argocd", "openshift-gitops"}
	}
	var denied error
	for _, place := range places {
		found, err := c.list(ctx, configMaps, place, named(find.SettingsName))
		_, isDenied := errors.AsType[deniedError](err)
		switch {
		case isDenied:
			denied = cmp.Or(denied, err)
		case err != nil:
			return nil, err
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return nil, fmt.Errorf("the context %s has an Argo CD in %s and another in %s; choose with "+
				"--argocd-namespace", c.context, namespaceOf(found[0]), namespaceOf(found[1]))
		case place == "":
			return nil, nil
		}
	}
	if !slices.Contains(c.apis, "argoproj.io/v1alpha1/Application") {
		return nil, nil
	}
	return nil, denied
}

// setting matches the keys of argocd-cm that change a render or a sync. The others may hold credentials.
var setting = regexp.MustCompile(`^(resource\.(exclusions|inclusions|compareoptions|respectRBAC|customizations$|` +
	`customizations\.(ignoreDifferences|knownTypeFields))|` +
	`application\.(instanceLabelKey|resourceTrackingMethod|sync\.)|kustomize\.|jsonnet\.|` +
	`helm\.(valuesFileSchemes|enable)|installationID$|globalProjects$|cluster\.inClusterEnabled$)`)

func (c *liveCluster) readArgoCD(ctx context.Context, settings manifest.Map) (*liveArgoCD, error) {
	a := &liveArgoCD{liveCluster: c}
	namespace := namespaceOf(settings)
	a.facts = find.Facts{
		ID: manifest.String(settings, "metadata", "uid"), Namespace: namespace,
		Settings: map[string]string{}, Keys: find.ClusterKeys{Labels: every, Annotations: every},
	}
	for key := range manifest.Child(settings, "data") {
		if setting.MatchString(key) {
			a.facts.Settings[key] = manifest.String(settings, "data", key)
		}
	}
	var failed error
	list := func(groupVersion, kind, namespace string, options metav1.ListOptions) (all []manifest.Map) {
		if failed == nil {
			all, failed = c.list(ctx, resource(groupVersion, kind), namespace, options)
		}
		return all
	}
	const argoproj = "argoproj.io/v1alpha1"
	all := metav1.ListOptions{}
	workloads := list("apps/v1", "deployments", namespace, all)
	workloads = append(workloads, list("apps/v1", "statefulsets", namespace, all)...)
	a.facts.Params = paramsOf(list("v1", "configmaps", namespace, named(find.ParamsName)), workloads)
	var objects []manifest.Object
	for _, workload := range workloads {
		object, _ := manifest.New(workload, c.context) // The API server gives whole objects.
		objects = append(objects, object)
	}
	a.facts.Version = fleet.VersionRunBy(objects)
	for _, kind := range [][2]string{{"applications", applicationNamespaces}, {"applicationsets", setNamespaces}} {
		others := strings.Fields(strings.ReplaceAll(a.facts.Params[kind[1]], ",", " "))
		place := namespace
		if len(others) > 0 {
			place = ""
		}
		a.applications = append(a.applications, slices.DeleteFunc(list(argoproj, kind[0], place, all),
			func(doc manifest.Map) bool {
				return namespaceOf(doc) != namespace && !glob.MatchStringInList(others, namespaceOf(doc), glob.REGEXP)
			})...)
	}
	a.projects = list(argoproj, "appprojects", namespace, all)
	a.takeSecrets(list("v1", "secrets", namespace, metav1.ListOptions{LabelSelector: common.LabelKeySecretType}))
	return a, failed
}

var every = []string{find.AllKeys}

// takeSecrets keeps the clusters, and notes the credentials so that they can be kept out of everything else.
func (a *liveArgoCD) takeSecrets(secrets []manifest.Map) {
	for _, secret := range secrets {
		text := func(key string) string {
			// The API server has checked it.
			decoded, _ := base64.StdEncoding.DecodeString(manifest.String(secret, "data", key))
			return string(decoded)
		}
		for key := range manifest.Child(secret, "data") {
			a.scrubber.learn(key, text(key))
		}
		labels, annotations := texts(secret, "metadata", "labels"), texts(secret, "metadata", "annotations")
		if delete(annotations, lastApplied); labels[common.LabelKeySecretType] == common.LabelValueSecretTypeCluster {
			cluster := find.Cluster{Cluster: appset.ClusterOf(text, labels, annotations)}
			a.facts.Clusters = append(a.facts.Clusters, cluster)
		}
	}
	if !slices.ContainsFunc(a.facts.Clusters, func(c find.Cluster) bool { return c.Server == argocd.InClusterServer }) {
		own := appset.Cluster{Name: argocd.InClusterName, Server: argocd.InClusterServer}
		a.facts.Clusters = append(a.facts.Clusters, find.Cluster{Cluster: own, WithoutSecret: true})
	}
}

func texts(doc manifest.Map, path ...string) map[string]string {
	all, fields := map[string]string{}, manifest.Child(doc, path...)
	for key := range fields {
		all[key] = manifest.String(fields, key)
	}
	return all
}

// reach returns the context, among those that were named, of one of the Argo CD's clusters, or nil. The credentials
// that Argo CD has for a cluster are never used.
func (a *liveArgoCD) reach(cluster find.Cluster, contexts []*liveCluster) *liveCluster {
	if cluster.Server == argocd.InClusterServer {
		return a.liveCluster
	}
	for _, matches := range []func(*liveCluster) bool{
		func(c *liveCluster) bool { return c.server == strings.TrimRight(cluster.Server, "/") },
		func(c *liveCluster) bool { return c.context == cluster.Name },
	} {
		if i := slices.IndexFunc(contexts, matches); i >= 0 {
			return contexts[i]
		}
	}
	return nil
}
