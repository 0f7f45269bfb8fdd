package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/argocd/kubeapi"
	"github.com/bowline/bowline/internal/fleet/find"
)

// StarterDomain ends the address of a cluster that `bowline setup` has made up.
const StarterDomain = ".change-me.invalid"

func isStarter(c appset.Cluster) bool { return strings.HasSuffix(c.Server, StarterDomain) }

// Cluster returns what is known of an Application's. KubeVersion is always set. APIs is empty unless the facts or the
// caller list them.
func (r *Result) Cluster(server string) find.Cluster {
	if cluster, known := r.clusters[server]; known {
		return cluster
	}
	other := r.otherCluster
	other.Server, other.KubeVersion = server, cmp.Or(other.KubeVersion, kubeapi.DefaultVersion)
	return other
}

// describeClusters lays the version and the APIs that the caller has named, if any, over those of the facts.
func (known *facts) describeClusters(live find.Facts, kubeVersion string, given []string) error {
	other := find.Cluster{KubeVersion: cmp.Or(kubeVersion, kubeapi.DefaultVersion), APIs: given}
	named, err := kubeapi.ParseVersion(other.KubeVersion)
	if err != nil {
		return err
	}
	known.KubeVersion, known.apis = named.String(), servedBy(other)
	if len(given) > 0 {
		other.APIs = known.apis
	}
	known.otherCluster, known.clusters = other, map[string]find.Cluster{}
	for _, cluster := range live.Clusters {
		was, err := kubeapi.ParseVersion(cluster.KubeVersion)
		if kubeVersion != "" && err == nil && was.Minor() != named.Minor() && len(cluster.APIs) > 0 {
			// An upgrade brings its own APIs, and keeps those that were installed.
			own := func(api string) bool { return kubeapi.Extension(api) == "" }
			cluster.APIs = kubeapi.Union(kubeapi.BuiltIn(named), slices.DeleteFunc(slices.Clone(cluster.APIs), own))
		}
		cluster.KubeVersion = cmp.Or(kubeVersion, cluster.KubeVersion, kubeapi.DefaultVersion)
		if len(cluster.APIs) > 0 {
			cluster.APIs = kubeapi.Union(cluster.APIs, given)
		} else if len(given) > 0 {
			cluster.APIs = kubeapi.Union(servedBy(cluster), given)
		}
		known.clusters[strings.TrimRight(cluster.Server, "/")] = cluster
	}
	return nil
}

// servedBy lists the APIs that a chart is told of a cluster.
func servedBy(cluster find.Cluster) []string {
	if cluster.Server != "" && len(cluster.APIs) > 0 {
		return cluster.APIs
	}
	version, _ := kubeapi.ParseVersion(cluster.KubeVersion) // It was checked when it was read.
	return kubeapi.Union(kubeapi.BuiltIn(version), cluster.APIs)
}

// readClusters gives the generators the clusters of --clusters, or else those of the fleet's file and of the facts.
// Those that the side renders beat them all.
func (w *walk) readClusters() (err error) {
	if file := w.side.Clusters; file != "" {
		// It is read once for both sides, since it may be a pipe.
		read := func() ([]appset.Cluster, error) { return w.search().Clusters(file) }
		if w.written, err = w.clusters.Do(file, read); err != nil {
			return fmt.Errorf("cannot use the file given with --clusters: %w", err)
		}
	} else if w.written = slices.Clone(w.side.listed); w.side.ArgoCD.Facts != "" {
		w.written = slices.DeleteFunc(w.written, isStarter)
	}
	w.side.Generators.Clusters = w.withSecrets(slices.Concat(w.written, w.liveClusters()))
	w.result.Listed = w.side.Generators.Clusters
	return nil
}

// liveClusters are those that only the facts know.
func (w *walk) liveClusters() (all []appset.Cluster) {
	for _, live := range w.side.Facts.Clusters {
		if w.side.Clusters == "" && !live.WithoutSecret && !w.isListed(live) {
			all = append(all, live.Cluster)
		}
	}
	return w.notRendered(all)
}

// cluster returns a destination's address, or its name if no address is known. A name that only the other side of a
// change knows stands for the same cluster on both, so that its Applications do not seem to move.
func (w *walk) cluster(destination application.Destination) string {
	if destination.Server != "" || destination.Name == "" {
		return strings.TrimRight(destination.Server, "/")
	}
	own := appset.Cluster{Name: argocd.InClusterName, Server: argocd.InClusterServer}
	for _, c := range slices.Concat(w.result.Listed, []appset.Cluster{own}, readableClusters(w.side.otherSecrets)) {
		if c.Name == destination.Name {
			return c.Address()
		}
	}
	return destination.Name
}

// isListed reports whether the clusters of the fleet's file have one in the place of a live cluster.
func (w *walk) isListed(live find.Cluster) bool {
	return slices.ContainsFunc(w.side.listed, func(c appset.Cluster) bool { return c.Server == live.Server })
}

// checkClustersSeen returns an error for an ApplicationSet that may have more clusters than it was given.
func (w *walk) checkClustersSeen(set *found) error {
	entry := w.side.ArgoCD
	switch {
	case len(find.ClusterGenerators(set.Object)) == 0:
	case slices.ContainsFunc(w.side.Generators.Clusters, isStarter):
		return unseenError{MissingClusters, fmt.Errorf("it makes Applications for your clusters, and %s still has "+
			"made-up ones; put yours there, or run bowline setup --context NAME", cmp.Or(entry.Clusters, "--clusters"))}
	case w.side.Clusters != "":
	case entry.Facts != "" && len(w.facts.secrets) > 0 && len(w.liveClusters()) == 0:
		// Every Secret is rendered, with all its keys.
	case entry.Facts != "":
		if key := w.side.Facts.Keys.Lacks(find.ClusterKeysOf(set.Object)); key != "" {
			return unseenError{MissingClusters, fmt.Errorf("it uses the clusters' %s, which the facts do not have; "+
				"run bowline setup --context NAME", key)}
		}
	case entry.Clusters == "" && len(w.side.Generators.Clusters) > 0:
		return errOnlyRendered
	case entry.Clusters == "":
		return errNoClusters
	}
	return nil
}

var errOnlyRendered = unseenError{MissingClusters, errors.New("it makes Applications for your clusters, and only " +
	"those that the fleet renders are known; run bowline setup --context NAME, or pass the others' Secrets, " +
	"or an empty file, with --clusters")}

var errNoClusters = unseenError{MissingClusters, errors.New("it makes Applications for your clusters, " +
	"and only in-cluster is known; run bowline setup --context NAME, or pass their Secrets with --clusters")}
