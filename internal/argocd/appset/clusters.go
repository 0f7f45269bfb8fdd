package appset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/manifest"
)

// SecretTypeLabel says what a Secret is to Argo CD.
const SecretTypeLabel = "argocd.argoproj.io/secret-type"

// Cluster is one of Argo CD's cluster Secrets, without its credentials.
type Cluster struct {
	Name, Server, Project string
	Labels, Annotations   map[string]string
	// Namespaces, if there are any, are all that Argo CD manages there. It then manages cluster-scoped objects only
	// with ClusterResources.
	Namespaces       []string
	ClusterResources bool
}

// Address is the server as Argo CD compares it with a destination's.
func (c Cluster) Address() string { return strings.TrimRight(c.Server, "/") }

// ClusterOf reads a Secret's data, of which text gives each key's value.
func ClusterOf(text func(key string) string, labels, annotations map[string]string) Cluster {
	return Cluster{
		Name: text("name"), Server: text("server"), Project: text("project"), Labels: labels, Annotations: annotations,
		Namespaces:       strings.Fields(strings.ReplaceAll(text("namespaces"), ",", " ")),
		ClusterResources: text("clusterResources") == "true",
	}
}

// ParseClusters reads Argo CD's cluster Secrets from YAML or JSON, and passes over other documents.
func ParseClusters(data []byte) ([]Cluster, error) {
	docs, err := manifest.Parse(data)
	if err != nil {
		return nil, err
	}
	var clusters []Cluster
	for _, doc := range manifest.Unwrap(docs) {
		fields, _ := doc.(manifest.Map)
		if manifest.String(fields, "metadata", "labels", SecretTypeLabel) != "cluster" {
			continue
		}
		// The credentials are of no use here, and may have been blanked or encrypted.
		delete(manifest.Child(fields, "data"), "config")
		secret, err := convert[corev1.Secret](fields)
		text := func(key string) string { return cmp.Or(secret.StringData[key], string(secret.Data[key])) }
		if err == nil && text("server") == "" {
			err = errors.New("it needs a server")
		}
		if err != nil {
			return nil, fmt.Errorf("%w\n  in the Secret %s", err, manifest.String(fields, "metadata", "name"))
		}
		clusters = append(clusters, ClusterOf(text, secret.Labels, secret.Annotations))
	}
	if len(clusters) == 0 && len(manifest.Unwrap(docs)) > 0 {
		return nil, fmt.Errorf("no Secret in it has the label %s: cluster", SecretTypeLabel)
	}
	return clusters, nil
}

type clustersSpec struct {
	Selector selector
	FlatList bool
}

func (s Set) clusters(spec generatorSpec, in Inputs) ([]Parameters, error) {
	var sets []Parameters
	// Argo CD's own cluster needs no Secret, and without one it has no labels to select.
	isLocal := func(c Cluster) bool { return c.Server == argocd.InClusterServer }
	if spec.Selector.empty() && !slices.ContainsFunc(in.Clusters, isLocal) {
		sets = append(sets, Cluster{Name: argocd.InClusterName, Server: argocd.InClusterServer}.parameters())
	}
	for _, cluster := range in.Clusters {
		labels := Parameters{}
		for key, value := range cluster.Labels {
			labels[key] = value
		}
		if spec.Selector.rejects(labels) {
			continue
		}
		set, metadata := cluster.parameters(), Parameters{}
		if s.put(metadata, "labels", cluster.Labels); len(cluster.Annotations) > 0 {
			s.put(metadata, "annotations", cluster.Annotations)
		}
		set["metadata"] = metadata
		sets = append(sets, s.styled(set))
	}
	sets, err := s.addValues(spec, sets)
	if spec.FlatList {
		sets = []Parameters{{"clusters": sets}}
	}
	return sets, err
}

func (c Cluster) parameters() Parameters {
	return Parameters{"name": c.Name, "nameNormalized": normalize(c.Name), "server": c.Server, "project": c.Project}
}
