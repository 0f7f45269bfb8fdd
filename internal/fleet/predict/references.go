package predict

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

const (
	accountKind = "/ServiceAccount"
	claimKind   = "/PersistentVolumeClaim"
	serviceKind = "/Service"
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
}

// brokenReferences finds what still names an object or a key that the change removes.
func (c *comparison) brokenReferences() (findings []check.Finding) {
	removed, namespaces := c.removedTargets()
	if len(removed) == 0 {
		return nil
	}
	type referrer struct {
		*run
		*task
		references []reference
	}
	var referrers []referrer
	for _, r := range c.runs {
		for i := range r.tasks {
			t := &r.tasks[i]
			if !namespaces[namespaceOf(t.Place)] && !reachesOut(t.object().Kind) {
				continue
			}
			left := c.leftBy(r, t)
			if left == nil {
				continue
			}
			for _, name := range secretsMadeBy(*left) {
				delete(removed, target{Place: fleet.Place{
					Cluster: t.Place.Cluster, GroupKind: secretKind, Namespace: t.Place.Namespace, Name: name,
				}})
			}
			referrers = append(referrers, referrer{r, t, referencesOf(*left, t.Place)})
		}
	}
	for _, from := range referrers {
		told := map[target]bool{}
		for _, to := range from.references {
			missing, what := target{Place: to.Place}, "the "+Object(to.Place)
			if _, ok := removed[missing]; !ok && to.key != "" {
				missing, what = to.target, fmt.Sprintf("the key %s of %s", to.key, what)
			}
			if when, ok := removed[missing]; ok && !told[missing] {
				told[missing] = true
				findings = append(findings, check.Finding{
					Rule: check.BrokenReference, Level: check.Warning, Application: from.name,
					Object: Object(from.Place), Field: to.field, When: when.text(from.name),
					Message: "it names " + what + ", which the change removes; keep that, or change the reference",
				})
			}
		}
	}
	return findings
}

// leftBy is the object that a task leaves in its place, or nil. It is the live one where the change does not arrive.
func (c *comparison) leftBy(r *run, t *task) *manifest.Object {
	switch {
	case t.fate == deleted || t.hidden:
		return nil
	case t.fate != stays && t.stored[1] != nil && r.spec != nil && c.after.policy(r.spec).Has(respectIgnored):
		return new(objectOf(t.stored[1].Document()))
	case t.fate != stays || !t.differs:
		return t.Now
	case t.Now == nil && c.after.owners[t.Place].app != nil:
		// The Application that takes it over tells of it.
		return nil
	}
	// A hook or a Job that is left behind starts no more pods.
	if c.findLive(r, t); t.live != nil && t.live.Role() == controller.Regular && t.Place.GroupKind != "batch/Job" {
		return &t.live.Object
	}
	return nil
}

// removedTargets also returns the Namespaces that they are in.
func (c *comparison) removedTargets() (removed map[target]conditions, namespaces map[fleet.Place]bool) {
	removed, namespaces = map[target]conditions{}, map[fleet.Place]bool{}
	add := func(t *task, key string) {
		removed[target{t.Place, key}], namespaces[namespaceOf(t.Place)] = t.when, true
	}
	kinds := []string{configMapKind, secretKind, accountKind, claimKind, serviceKind}
	for _, r := range c.runs {
		for i := range r.tasks {
			switch t := &r.tasks[i]; {
			case t.live == nil || t.fate == stays || !slices.Contains(kinds, t.Place.GroupKind):
			case t.fate == deleted:
				// Kubernetes puts the default account back.
				heir := c.after.owners[t.Place].app
				if (heir == nil || heir == r.now) && (t.Place.GroupKind != accountKind || t.Place.Name != "default") {
					add(t, "")
				}
			case t.differs && (t.Place.GroupKind == configMapKind || t.Place.GroupKind == secretKind):
				is := manifest.Data(*t.Now)
				for key := range manifest.Data(t.live.Object) {
					if _, kept := is[key]; !kept {
						add(t, key)
					}
				}
			}
		}
	}
	return removed, namespaces
}

// reachesOut reports whether a kind can name a Service in another namespace.
func reachesOut(kind string) bool {
	return kind == "APIService" || strings.HasSuffix(kind, "WebhookConfiguration") || strings.HasSuffix(kind, "Route")
}

// secretsMadeBy names the Secrets that an operator makes for one of its objects.
func secretsMadeBy(o manifest.Object) []string {
	if !strings.HasSuffix(o.Kind, "Secret") && o.Kind != "Certificate" && o.Kind != "OnePasswordItem" ||
		o.GroupKind() == secretKind {
		return nil
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	spec := manifest.Child(doc, "spec")
	return []string{cmp.Or(manifest.String(spec, "secretName"), manifest.String(spec, "target", "name"),
		manifest.String(spec, "destination", "name"), o.Name)}
}

// naming is a field whose value, or each of whose items, names an object under the key name.
type naming struct{ kind, name string }

// podNamings hold anywhere in a pod's spec, in whatever kind that is. The others hold in the kinds that route traffic.
var (
	podNamings = map[string][]naming{
		"configMapRef": {{configMapKind, "name"}}, "configMapKeyRef": {{configMapKind, "name"}},
		"configMap": {{configMapKind, "name"}}, "secretRef": {{secretKind, "name"}},
		"secretKeyRef": {{secretKind, "name"}}, "secret": {{secretKind, "secretName"}, {secretKind, "name"}},
		"imagePullSecrets": {{secretKind, "name"}}, "persistentVolumeClaim": {{claimKind, "claimName"}},
		"nodePublishSecretRef": {{secretKind, "name"}},
		"":                     {{accountKind, "serviceAccountName"}, {accountKind, "serviceAccount"}},
	}
	routeNamings = map[string][]naming{
		"service": {{serviceKind, "name"}}, "backendRefs": {{serviceKind, "name"}},
		"services": {{serviceKind, "name"}}, "to": {{serviceKind, "name"}},
		"tls": {{secretKind, "secretName"}}, "certificateRefs": {{secretKind, "name"}},
	}
	statefulSetNamings = map[string][]naming{"spec": {{serviceKind, "serviceName"}}}
	accountNamings     = map[string][]naming{"imagePullSecrets": {{secretKind, "name"}}}
)

func referencesOf(o manifest.Object, place fleet.Place) (found []reference) {
	var namings map[string][]naming
	switch {
	case o.Kind == "Ingress" || o.Kind == "Gateway" || reachesOut(o.Kind):
		namings = routeNamings
	case o.Kind == "StatefulSet":
		namings = statefulSetNamings
	case o.Kind == "ServiceAccount":
		namings = accountNamings
	case !bytes.Contains(o.JSON, []byte(`"containers":[`)):
		return nil
	}
	var visit func(value any, key, path string, namings map[string][]naming)
	visit = func(value any, key, path string, namings map[string][]naming) {
		items, _ := value.([]any)
		for i, item := range items {
			visit(item, key, fmt.Sprintf("%s[%d]", path, i), namings)
		}
		fields, _ := value.(manifest.Map)
		if fields["containers"] != nil {
			if fields["serviceAccountName"] != nil {
				// It beats the older field.
				delete(fields, "serviceAccount")
			}
			key, namings = "", podNamings
		}
		for _, naming := range namings[key] {
			found = append(found, naming.references(fields, place, path)...)
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			visit(fields[key], key, strings.TrimPrefix(path+"."+key, "."), namings)
		}
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	visit(doc, "", "", namings)
	return found
}

func (n naming) references(fields manifest.Map, from fleet.Place, path string) (found []reference) {
	name, kind := manifest.String(fields, n.name), manifest.String(fields, "kind")
	if name == "" || fields["optional"] == true || kind != "" && "/"+kind != n.kind {
		return nil
	}
	to := fleet.Place{
		Cluster: from.Cluster, GroupKind: n.kind, Name: name,
		Namespace: cmp.Or(manifest.String(fields, "namespace"), from.Namespace),
	}
	for _, holder := range append(manifest.Items(fields, "items"), fields) {
		found = append(found, reference{target{to, manifest.String(holder, "key")}, path + "." + n.name})
	}
	return found
}
