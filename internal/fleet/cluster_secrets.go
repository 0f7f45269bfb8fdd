package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// ClusterSecret is a Secret by which the fleet gives its own Argo CD a cluster. It has no credentials.
type ClusterSecret struct {
	Name string
	// Cluster has no Server unless one of a change's sides can read it.
	Cluster appset.Cluster
	// Holders are the Application that renders it, last, and what led to that.
	Holders []Subject

	mask mask.Mask
	// hidden is set if its name or its address is encrypted, sensitive, a placeholder or an operator's to fill in.
	hidden bool
}

// Holder is the Application that renders it.
func (s ClusterSecret) Holder() Subject { return s.Holders[len(s.Holders)-1] }

// clusterSecrets returns those that the walk has rendered, by name. One that this side cannot read, or whose
// Application has failed here, is taken to be as it is on the other side.
func (w *walk) clusterSecrets() (all []ClusterSecret) {
	// The roots' cluster is surely Argo CD's only if Applications are put there.
	hasHome := slices.ContainsFunc(w.result.rendered, func(app *Application) bool {
		return app.Cluster == w.home && slices.ContainsFunc(app.Objects, find.IsApplication)
	})
	for _, app := range w.result.rendered {
		if !w.isHome(app.Cluster) || !hasHome && !isInClusterOrNone(app.Cluster) {
			continue
		}
		// Of several with one name, Argo CD syncs the last.
		for _, o := range slices.Backward(app.Objects) {
			if cmp.Or(o.Namespace, app.Spec.Destination.Namespace) != w.namespace {
				continue
			} else if secret, is := readClusterSecret(app, o); is {
				all = append(all, secret)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ClusterSecret) int { return cmp.Compare(a.Holder().Name, b.Holder().Name) })
	failures := slices.Concat(w.result.Failures, w.result.Unseen)
	for _, other := range w.side.otherSecrets {
		hides := func(f Failure) bool {
			return f.Reason != MissingClusters && slices.Contains(other.Holders, f.Subject)
		}
		if slices.ContainsFunc(failures, hides) {
			all = append(all, other)
		}
		for i, own := range all {
			if own.Name == other.Name && own.hidden && !other.hidden {
				all[i].Cluster, all[i].mask = other.Cluster, other.mask
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ClusterSecret) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b ClusterSecret) bool { return a.Name == b.Name })
}

func readClusterSecret(app *Application, o manifest.Object) (_ ClusterSecret, is bool) {
	if !strings.HasSuffix(o.Kind, "Secret") || !bytes.Contains(o.JSON, []byte(appset.SecretTypeLabel)) {
		return ClusterSecret{}, false
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	isOperators, metadata := o.GroupKind() != "/Secret", manifest.Child(doc, "metadata")
	// A SealedSecret or an ExternalSecret may have a template of the Secret that it stands for.
	for _, holder := range []manifest.Map{manifest.Child(doc, "spec"), manifest.Child(doc, "spec", "target")} {
		if template := manifest.Child(holder, "template", "metadata"); isOperators && template != nil {
			metadata = template
		}
	}
	texts := func(field string) map[string]string {
		all := map[string]string{}
		for key, value := range manifest.Child(metadata, field) {
			all[key], _ = manifest.ScalarText(value)
		}
		return all
	}
	cluster, data := appset.Cluster{Labels: texts("labels"), Annotations: texts("annotations")}, manifest.Data(o)
	// It would have the credentials.
	delete(cluster.Annotations, corev1.LastAppliedConfigAnnotation)
	// Generators would take these out of the Secret, and so into a report.
	isSecret := func(key string) bool {
		written := cmp.Or(manifest.String(doc, "stringData", key), manifest.String(doc, "data", key))
		return strings.Contains(written, secrecy.Masked) || app.Mask.Field(key, written) != written
	}
	hidden := isOperators || !isAddress(data["server"]) ||
		slices.ContainsFunc([]string{"name", "server", "project"}, isSecret)
	if !hidden {
		cluster = appset.ClusterOf(func(key string) string { return data[key] }, cluster.Labels, cluster.Annotations)
	}
	holders := append(slices.Clip(app.Ancestors), Subject{ApplicationKind, app.Manifest.Name})
	is = cluster.Labels[appset.SecretTypeLabel] == "cluster"
	return ClusterSecret{o.Name, cluster, holders, app.Mask, hidden}, is
}

// isAddress is false for a placeholder, for a ciphertext, and for a URL with a login.
func isAddress(server string) bool {
	address, err := url.Parse(server)
	return err == nil && address.Host != "" && address.User == nil && !strings.ContainsAny(server, "<>")
}

// learnClusters reports whether a walk has rendered other clusters than it was given. A Secret may undo the very
// Application that renders it, so those that an earlier walk was given are not tried again.
func (known *facts) learnClusters(secrets []ClusterSecret) bool {
	isIt := func(tried []ClusterSecret) bool {
		return slices.EqualFunc(tried, secrets, func(a, b ClusterSecret) bool {
			return a.Name == b.Name && reflect.DeepEqual(a.Cluster, b.Cluster)
		})
	}
	// A walk for --app has not met them all.
	if len(known.apps) > 0 || isIt(known.secrets) || slices.ContainsFunc(known.triedSecrets, isIt) {
		return false
	}
	known.triedSecrets, known.secrets = append(known.triedSecrets, known.secrets), secrets
	return true
}

// needsClusters reports whether a cluster's Secret that --app kept the walk from could change what it selects.
func (w *walk) needsClusters() bool {
	for _, set := range w.result.ApplicationSets {
		isMade := func(app *Application) bool {
			return slices.Contains(app.Ancestors, Subject{SetKind, set.Manifest.Name})
		}
		if (!w.foundAllNamed() || slices.ContainsFunc(w.result.Applications, isMade)) &&
			len(find.ClusterGenerators(set.Manifest)) > 0 {
			return true
		}
	}
	return len(w.side.otherSecrets) > 0 || slices.ContainsFunc(w.result.Applications, func(app *Application) bool {
		name := app.Spec.Destination.Name
		return name != "" && name != argocd.InClusterName
	})
}

// ShareClusters tells the two sides of a change of the clusters that the other has rendered, and reports which of them
// has to be rendered again for that. By itself, a side could not tell a cluster that the change removes from one that
// only the facts know.
func ShareClusters(sides []Side, before, after *Result) (again [2]bool) {
	results := [2]*Result{before, after}
	for i, result := range results {
		sides[i].otherSecrets = results[1-i].ClusterSecrets
		again[i] = slices.ContainsFunc(sides[i].otherSecrets, func(other ClusterSecret) bool {
			return !other.hidden && !slices.ContainsFunc(result.ClusterSecrets, func(own ClusterSecret) bool {
				return own.Name == other.Name && own.Cluster.Name == other.Cluster.Name &&
					own.Cluster.Server == other.Cluster.Server
			})
		})
	}
	return again
}

// withSecrets lays the clusters that the side renders over others, which know no Secret's name.
func (w *walk) withSecrets(others []appset.Cluster) []appset.Cluster {
	return append(w.notRendered(others), readableClusters(w.facts.secrets)...)
}

// notRendered leaves out the clusters that the side renders, and those that it has ceased to render.
func (w *walk) notRendered(clusters []appset.Cluster) []appset.Cluster {
	rendered := readableClusters(w.facts.secrets)
	if !w.side.Before {
		rendered = append(rendered, readableClusters(w.side.otherSecrets)...)
	}
	return slices.DeleteFunc(slices.Clone(clusters), func(c appset.Cluster) bool {
		return slices.ContainsFunc(rendered, func(own appset.Cluster) bool {
			return own.Address() == c.Address() || own.Name != "" && own.Name == c.Name
		})
	})
}

func readableClusters(secrets []ClusterSecret) (clusters []appset.Cluster) {
	for _, secret := range secrets {
		if secret.Cluster.Server != "" {
			clusters = append(clusters, secret.Cluster)
		}
	}
	return clusters
}

// maskClusters has an ApplicationSet hide the secrets that the labels and annotations of its clusters may hold.
func (w *walk) maskClusters(set *found) {
	if len(w.facts.secrets) > 0 && len(find.ClusterGenerators(set.Object)) > 0 {
		for _, secret := range w.facts.secrets {
			set.mask = set.mask.With(secret.mask...)
		}
	}
}

var errHiddenCluster = errors.New("it makes Applications for your clusters, and the change is to the Secret of one " +
	"whose name or server is encrypted, sensitive, left to an operator or no plain URL; " +
	"write those two in the clear in a Secret, or leave the ApplicationSet out of this run with --skip")

// HiddenClusterChanges returns the ApplicationSets that a change may reach through a Secret which cannot be read.
func HiddenClusterChanges(before, after *Result) (all []Failure) {
	var hidden [2][]ClusterSecret
	isPlain := func(s ClusterSecret) bool { return !s.hidden }
	for i, result := range []*Result{before, after} {
		hidden[i] = slices.DeleteFunc(slices.Clone(result.ClusterSecrets), isPlain)
	}
	for i := 0; i < len(after.ApplicationSets) && len(hidden[0])+len(hidden[1]) > 0; i++ {
		set := after.ApplicationSets[i].Manifest
		keys := find.ClusterKeysOf(set)
		same := func(a, b ClusterSecret) bool { return keys.Same(a.Cluster, b.Cluster) }
		if len(find.ClusterGenerators(set)) > 0 && !slices.EqualFunc(hidden[0], hidden[1], same) {
			all = append(all, Failure{Subject: Subject{SetKind, set.Name}, Reason: Encrypted, Err: errHiddenCluster})
		}
	}
	return all
}
