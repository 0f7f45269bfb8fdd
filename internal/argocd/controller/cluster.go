package controller

import (
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/manifest"
)

// Cluster is a destination. Its Name or its Server may be unknown, and so empty.
type Cluster struct {
	appset.Cluster
	// Known is set if the cluster's Secret was seen.
	Known bool
}

// ObjectionTo is that to an object outside what Argo CD manages in the cluster, or nil. One such object keeps it from
// comparing any of the Application's. The namespace is empty for a cluster-scoped one.
func (c Cluster) ObjectionTo(o manifest.Object, namespace string) *Objection {
	switch {
	case len(c.Namespaces) == 0:
	case namespace == "" && !c.ClusterResources:
		return &Objection{
			"kind", fmt.Sprintf("cluster level %s %q can not be managed when in namespaced mode", o.Kind, o.Name),
			`leave it out, or first set clusterResources: "true" in the cluster's Secret`,
		}
	case namespace != "" && !slices.Contains(c.Namespaces, namespace):
		return &Objection{
			"metadata.namespace", fmt.Sprintf("namespace %q for %s %q is not managed", namespace, o.Kind, o.Name),
			"add it to the namespaces in the cluster's Secret",
		}
	}
	return nil
}
