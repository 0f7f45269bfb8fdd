package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
func (w *walk) readClusters() (err error) {
	clusters := &w.side.Generators.Clusters
	defer func() { w.result.Listed = *clusters }()
	if file := w.side.Clusters; file != "" {
		// It is read once for both sides, since it may be a pipe.
		read := func() ([]appset.Cluster, error) { return w.search().Clusters(file) }
		if *clusters, err = w.clusters.Do(file, read); err != nil {
			return fmt.Errorf("cannot use the file given with --clusters: %w", err)
		}
		return nil
	}
	if *clusters = slices.Clone(w.side.listed); w.side.ArgoCD.Facts != "" {
		*clusters = slices.DeleteFunc(*clusters, isStarter)
	}
	for _, live := range w.side.Facts.Clusters {
		if !live.WithoutSecret && !w.isListed(live) {
			*clusters = append(*clusters, live.Cluster)
		}
	}
	return nil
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
	case entry.Facts != "":
		if key := w.side.Facts.Keys.Lacks(find.ClusterKeysOf(set.Object)); key != "" {
			return unseenError{MissingClusters, fmt.Errorf("it uses the clusters' %s, which the facts do not have; "+
				"run bowline setup --context NAME", key)}
		}
	case entry.Clusters == "":
		return errNoClusters
	}
	return nil
}

var errNoClusters = unseenError{MissingClusters, errors.New("it makes Applications for your clusters, " +
	"and only in-cluster is known; run bowline setup --context NAME, or pass their Secrets with --clusters")}
