package predict

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

var statefulKinds = []string{"/PersistentVolumeClaim", "/PersistentVolume", namespaceKind, "apps/StatefulSet"}

// statelessKinds are well-known custom kinds that only configure something, by group. An empty list stands for all.
var statelessKinds = map[string]string{
	"apiextensions.k8s.io": "", "apiregistration.k8s.io": "", "autoscaling.k8s.io": "", "gateway.networking.k8s.io": "",
	"networking.istio.io": "", "security.istio.io": "", "telemetry.istio.io": "", "extensions.istio.io": "",
	"traefik.io": "", "traefik.containo.us": "", "gateway.envoyproxy.io": "", "projectcontour.io": "",
	"configuration.konghq.com": "", "policy.linkerd.io": "", "linkerd.io": "", "keda.sh": "", "kyverno.io": "",
	"policies.kyverno.io": "", "constraints.gatekeeper.sh": "", "templates.gatekeeper.sh": "",
	"mutations.gatekeeper.sh": "", "secrets-store.csi.x-k8s.io": "", "route.openshift.io": "", "flagger.app": "",
	"cert-manager.io": "", "trust.cert-manager.io": "", "metallb.io": "", "opentelemetry.io": "",

	"monitoring.coreos.com":        "ServiceMonitor PodMonitor PrometheusRule Probe ScrapeConfig AlertmanagerConfig",
	"monitoring.googleapis.com":    "PodMonitoring ClusterPodMonitoring Rules ClusterRules",
	"operator.victoriametrics.com": "VMServiceScrape VMPodScrape VMNodeScrape VMStaticScrape VMProbe VMRule",
	"grafana.integreatly.org":      "GrafanaDashboard GrafanaDatasource",
	"argoproj.io": "Application ApplicationSet AppProject Rollout AnalysisTemplate ClusterAnalysisTemplate " +
		"WorkflowTemplate ClusterWorkflowTemplate CronWorkflow Sensor EventSource",
	"external-secrets.io":     "ExternalSecret ClusterExternalSecret SecretStore ClusterSecretStore",
	"bitnami.com":             "SealedSecret",
	"cilium.io":               "CiliumNetworkPolicy CiliumClusterwideNetworkPolicy",
	"projectcalico.org":       "NetworkPolicy GlobalNetworkPolicy",
	"cloud.google.com":        "BackendConfig",
	"networking.gke.io":       "FrontendConfig ManagedCertificate HealthCheckPolicy GCPBackendPolicy",
	"elbv2.k8s.aws":           "TargetGroupBinding IngressClassParams",
	"snapshot.storage.k8s.io": "VolumeSnapshotClass",
}

// holdsData reports whether deleting the object may lose what no sync brings back.
func (c *comparison) holdsData(t *task) bool {
	o := t.object()
	group := o.Group()
	kinds, wellKnown := statelessKinds[group]
	switch {
	case slices.Contains(statefulKinds, t.Place.GroupKind), t.deletes() && controller.IsDefinition(*o):
		return true
	case scheme.Scheme.IsGroupRegistered(group):
		return false
	case slices.ContainsFunc(c.after.Config.Stateless, func(kind string) bool {
		return strings.EqualFold(kind, o.Kind+"."+group) || strings.EqualFold(kind, o.Kind)
	}):
		return false
	case group == "argoproj.io" && (o.Kind == fleet.ApplicationKind || o.Kind == fleet.SetKind):
		return c.takesUnseen(t)
	}
	return !wellKnown || kinds != "" && !slices.Contains(strings.Fields(kinds), o.Kind)
}

// takesUnseen reports whether an Application or an ApplicationSet deletes objects that were not rendered.
func (c *comparison) takesUnseen(t *task) bool {
	if t.Old == nil {
		return false
	} else if t.Old.Kind == fleet.ApplicationKind {
		return c.bySubject[fleet.Subject{Kind: t.Old.Kind, Name: t.Old.Name}] == nil &&
			bytes.Contains(t.Old.JSON, []byte(`"resources-finalizer.argocd.argoproj.io`))
	}
	isIt := func(set fleet.ApplicationSet) bool { return set.Manifest.Name == t.Old.Name }
	return !slices.ContainsFunc(c.before.ApplicationSets, isIt) &&
		!bytes.Contains(t.Old.JSON, []byte(`"preserveResourcesOnDeletion":true`))
}

// generatedName ends in Kustomize's hash, or in one that a chart may make.
var generatedName = regexp.MustCompile(`^(.*-)([bcdfghkmt24-9]{10}|[0-9a-f]{6,64})$`)

// isOldCopy reports whether a ConfigMap or a Secret gives way to one whose name differs only in its hash.
func (r *run) isOldCopy(t *task) bool {
	stem := func(place fleet.Place) (fleet.Place, bool) {
		parts := generatedName.FindStringSubmatch(place.Name)
		if parts == nil || place.GroupKind != configMapKind && place.GroupKind != secretKind {
			return place, false
		}
		place.Name = parts[1]
		return place, true
	}
	old, ok := stem(t.Place)
	if ok && r.stems == nil {
		r.stems = map[fleet.Place]bool{}
		for i := range r.tasks {
			if place, ok := stem(r.tasks[i].Place); ok && r.tasks[i].Action == Added {
				r.stems[place] = true
			}
		}
	}
	return ok && t.Action == Removed && r.stems[old]
}

// lostByScaling finds a StatefulSet that deletes the claims of the pods that it no longer has.
func lostByScaling(r *run, t *task) []check.Finding {
	if t.Place.GroupKind != "apps/StatefulSet" || t.fate != applied || t.stored[0] == nil || t.stored[1] == nil {
		return nil
	}
	was, is := manifest.Child(t.stored[0].Document(), "spec"), manifest.Child(t.stored[1].Document(), "spec")
	ordinals := func(spec manifest.Map) (start, count int) {
		return number(manifest.Child(spec, "ordinals")["start"]), number(spec["replicas"])
	}
	oldStart, oldCount := ordinals(was)
	start, count := ordinals(is)
	if oldCount == 0 || start <= oldStart && start+count >= oldStart+oldCount || is["volumeClaimTemplates"] == nil ||
		manifest.String(is, "persistentVolumeClaimRetentionPolicy", "whenScaled") != "Delete" {
		return nil
	}
	field, change := "spec.replicas", fmt.Sprintf("it goes from %d pods to %d", oldCount, count)
	if start != oldStart {
		field, change = "spec.ordinals.start", fmt.Sprintf("its %d pods are numbered from %d on", count, start)
	}
	return []check.Finding{{
		Rule: check.DataLoss, Field: field, When: t.when.text(r.name),
		Message: change + ", and the claims of the others are deleted; to keep them, " +
			"set persistentVolumeClaimRetentionPolicy.whenScaled: Retain",
	}}
}

// lostPasswords finds the drawn values of a Secret that are drawn anew, in its place or under its new name.
func (c *comparison) lostPasswords(r *run, t *task) (findings []check.Finding) {
	keys := c.before.Drawn[t.Place]
	if len(keys) == 0 || t.live == nil || t.fate == stays || t.when.doubt() == blocked {
		return nil
	}
	was := manifest.Data(t.live.Object)
	var successors []map[string]string
	if t.Now != nil && t.stored[1] != nil {
		successors = append(successors, manifest.Data(objectOf(t.stored[1].Document())))
	}
	for i := 0; i < len(r.tasks) && t.Now == nil && c.after.owners[t.Place].app == nil; i++ {
		if other := &r.tasks[i]; other.Action == Added && other.Place.GroupKind == secretKind {
			successors = append(successors, manifest.Data(*other.Now))
		}
	}
	for _, key := range keys {
		has := func(data map[string]string) bool { return data[key] != "" }
		keeps := func(data map[string]string) bool { return data[key] == was[key] }
		if slices.ContainsFunc(successors, has) && !slices.ContainsFunc(successors, keeps) {
			findings = append(findings, check.Finding{
				Rule: check.DataLoss, Field: "data." + key, When: t.when.text(r.name),
				Message: "its drawn value is replaced, and whatever was set up with the old one will refuse the new; " +
					"give the chart the live value, or name an existing Secret",
			})
		}
	}
	return findings
}
