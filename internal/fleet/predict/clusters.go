package predict

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/redact"
)

// secretOf returns the side's first Secret of a cluster that matches, or nil.
func (s *side) secretOf(matches func(appset.Cluster) bool) *fleet.ClusterSecret {
	for i, secret := range s.ClusterSecrets {
		if secret.Cluster.Server != "" && matches(secret.Cluster) {
			return &s.ClusterSecrets[i]
		}
	}
	return nil
}

// namedBy matches the clusters that an Application's destination names.
func namedBy(app *fleet.Application) func(appset.Cluster) bool {
	return func(cluster appset.Cluster) bool {
		if app.Spec.Destination.Server != "" {
			return cluster.Address() == app.Cluster
		}
		return cluster.Name != "" && cluster.Name == app.Spec.Destination.Name
	}
}

// losesCluster reports whether Argo CD knows an Application's destination only before the change. The Secret is nil
// unless the fleet rendered it.
func (c *comparison) losesCluster(app *fleet.Application) (_ *fleet.ClusterSecret, loses bool) {
	isNamed := namedBy(app)
	// Argo CD's own cluster needs no Secret.
	if isNamed(appset.Cluster{Name: argocd.InClusterName, Server: argocd.InClusterServer}) ||
		!slices.ContainsFunc(c.before.Listed, isNamed) || slices.ContainsFunc(c.after.Listed, isNamed) {
		return nil, false
	}
	return c.before.secretOf(isNamed), true
}

// courseOfSecret says whether and when the change to a cluster's Secret reaches Argo CD. One that is nil, or whose
// Application --app leaves out, is taken to.
func (c *comparison) courseOfSecret(secret *fleet.ClusterSecret) outcome {
	if secret == nil {
		return outcome{fate: applied}
	}
	isIt := func(other fleet.ClusterSecret) bool { return other.Name == secret.Name }
	if at := slices.IndexFunc(c.after.ClusterSecrets, isIt); at >= 0 {
		secret = &c.after.ClusterSecrets[at]
	}
	for _, r := range c.bySubject[secret.Holder()] {
		c.settle(r)
		for i := range r.tasks {
			if t := &r.tasks[i]; t.differs && t.Place.GroupKind == secretKind && t.Place.Name == secret.Name &&
				t.Place.Namespace == cmp.Or(r.old, r.now).ControllerNamespace {
				return t.outcome
			}
		}
	}
	return outcome{fate: applied}
}

// followsClusters reports whether an ApplicationSet stays as it is, and makes Applications for clusters.
func (s *set) followsClusters() bool {
	return s.sides[0] != nil && s.sides[1] != nil && !s.course.deletes() &&
		bytes.Equal(s.sides[0].Manifest.JSON, s.sides[1].Manifest.JSON) &&
		len(find.ClusterGenerators(s.sides[0].Manifest)) > 0
}

// changedSecret returns the Secret of an Application's cluster, if it is the change to that which has an ApplicationSet
// make the Application otherwise. Either side may be nil.
func (c *comparison) changedSecret(s *set, old, now *declaration) *fleet.ClusterSecret {
	if len(c.before.ClusterSecrets)+len(c.after.ClusterSecrets) == 0 || !s.followsClusters() {
		return nil
	}
	var servers []string
	for _, r := range c.bySubject[fleet.Subject{Kind: fleet.ApplicationKind, Name: cmp.Or(old, now).Manifest.Name}] {
		servers = append(servers, cmp.Or(r.old, r.now).Cluster, cmp.Or(r.now, r.old).Cluster)
	}
	isIts := func(cluster appset.Cluster) bool { return slices.Contains(servers, cluster.Address()) }
	was, is := c.before.secretOf(isIts), c.after.secretOf(isIts)
	if was != nil && is != nil && find.ClusterKeysOf(s.sides[0].Manifest).Same(was.Cluster, is.Cluster) {
		return nil
	}
	return cmp.Or(is, was)
}

// strands says whether an Application that is deleted has lost its cluster by then. Argo CD then takes its finalizer
// off, and deletes none of its objects. If that is not certain, the objects go on the conditions.
func (c *comparison) strands(r *run, course outcome) (certainly bool, _ conditions) {
	secret, loses := c.losesCluster(r.old)
	if !loses {
		return false, nil
	}
	switch removal := c.courseOfSecret(secret); {
	case removal.fate == stays, removal.when.doubt() > max(course.when.doubt(), unknown):
		return false, nil
	case r.now == nil && holderOf(r.old.Ancestors).Kind == fleet.SetKind &&
		c.setOf(declarationOf(r.old)).followsClusters():
		return true, nil
	}
	return false, conditions{race("Argo CD loses its cluster")}
}

// deleteClusters finds the Applications that still name a cluster whose Secret goes, or has another name or address.
func (c *comparison) deleteClusters() {
	for _, r := range c.runs {
		app := r.spec
		if r.course.fate == stays {
			app = r.old
		}
		if app == nil || r.course.fate == deleted {
			continue
		}
		secret, _ := c.losesCluster(app)
		if secret == nil {
			continue
		}
		message := "there are no clusters with this name: " + app.Spec.Destination.Name
		if app.Spec.Destination.Server != "" {
			message = fmt.Sprintf("cluster %q not found", redact.URLs(app.Cluster))
		}
		if removal := c.courseOfSecret(secret); removal.fate != stays {
			r.remark(check.Refused, "spec.destination", removal.when.text(r.name), clauses(message,
				"keep the cluster in the Secret "+secret.Name+", or move or remove the Application too"))
		}
	}
}
