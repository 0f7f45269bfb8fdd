package predict

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

const clusterExternalSecretKind = "external-secrets.io/ClusterExternalSecret"

// everywhere stands for a place's name in any namespace.
func everywhere(place fleet.Place) fleet.Place {
	place.Namespace = "*"
	return place
}

// operator says what a controller makes of an object. Secret is the place of a Secret with the object's own name.
type operator func(o *manifest.Object, secret fleet.Place) []supply

// operatorOf is nil for a kind of which nothing makes a Secret.
func operatorOf(o *manifest.Object) operator {
	switch {
	case o.Kind == "ExternalSecret" && o.Group() == "external-secrets.io":
		return func(o *manifest.Object, secret fleet.Place) []supply { return externalSecret(specIn(o), secret) }
	case o.Kind == "ClusterExternalSecret":
		return clusterExternalSecret
	case o.Kind == "SealedSecret":
		return sealedSecret
	case o.Kind == "Certificate" && o.Group() == "cert-manager.io":
		return certificate
	case o.Kind == "Ingress" || o.Kind == "Gateway":
		return certificateShim
	case o.Kind == "PushSecret" || o.Kind == "ClusterPushSecret":
		// These only read a Secret.
	case strings.HasSuffix(o.Kind, "Secret") || o.Kind == "Certificate" || o.Kind == "OnePasswordItem":
		return otherOperator
	}
	return nil
}

// operatorSupplies follows what an operator has made through the change to its object.
func (c *comparison) operatorSupplies(r *run, t *task) (was, is []supply) {
	of := func(o *manifest.Object) []supply {
		if o == nil {
			return nil
		}
		secret := t.Place
		secret.GroupKind = secretKind
		return operatorOf(t.object())(o, secret)
	}
	left := c.remainsOf(r, t)
	was, is = of(c.foundBy(r, t)), of(left)
	// An operator that owns its new Secret deletes the one that it owned before.
	collects := (left == nil || t.fate == recreated) && t.propagation != controller.Orphan ||
		slices.ContainsFunc(is, func(s supply) bool { return s.owned })
	for _, old := range was {
		switch at := slices.IndexFunc(is, func(s supply) bool { return s.place == old.place }); {
		case at < 0 && (!old.owned || !collects):
			old.abandoned = true
			is = append(is, old)
		case at < 0 || t.fate == recreated && old.owned:
		case is[at].frozen:
			is[at].contents = is[at].with(old.contents)
		default:
			is[at].exists = is[at].exists || old.exists && old.owned
		}
	}
	return was, is
}

func specIn(o *manifest.Object) manifest.Map {
	doc, _ := o.Document() // An Object holds valid JSON.
	return manifest.Child(doc, "spec")
}

func externalSecret(spec manifest.Map, secret fleet.Place) []supply {
	target, template := manifest.Child(spec, "target"), manifest.Child(spec, "target", "template")
	policy := cmp.Or(manifest.String(target, "creationPolicy"), "Owner")
	if policy == "None" {
		return nil
	}
	s := supply{place: secret, owned: policy == "Owner"}
	s.place.Name = cmp.Or(manifest.String(target, "name"), secret.Name)
	s.place.GroupKind = "/" + cmp.Or(manifest.String(target, "manifest", "kind"), "Secret")
	s.exists, s.shared = policy != "Merge", policy == "Merge" || policy == "CreateOrMerge"

	refresh := cmp.Or(manifest.String(spec, "refreshPolicy"), "Periodic")
	interval, err := time.ParseDuration(manifest.String(spec, "refreshInterval"))
	s.frozen = target["immutable"] == true || refresh == "CreatedOnce" ||
		refresh == "Periodic" && err == nil && interval <= 0

	s.unlisted = len(manifest.Items(template, "templateFrom")) > 0
	s.addKeysOf(manifest.Child(template, "data"))
	// A template's keys stand in place of those that are fetched.
	if len(s.keys) == 0 && !s.unlisted || template["mergePolicy"] == "Merge" {
		s.unlisted = s.unlisted || len(manifest.Items(spec, "dataFrom")) > 0
		for _, item := range manifest.Items(spec, "data") {
			s.addKey(manifest.String(item, "secretKey"))
		}
	}
	// The operator takes none that names no key, so such a manifest is not the whole truth.
	s.unlisted = s.unlisted || len(s.keys) == 0
	return []supply{s}
}

// clusterExternalSecret selects its namespaces by labels that may not be in git. So it can stand in for any Secret of
// its name, and nothing is certain to go with it.
func clusterExternalSecret(o *manifest.Object, secret fleet.Place) []supply {
	spec := specIn(o)
	secret.Name = cmp.Or(manifest.String(spec, "externalSecretName"), secret.Name)
	made := externalSecret(manifest.Child(spec, "externalSecretSpec"), everywhere(secret))
	for i, s := range made {
		made[i] = supply{place: s.place, contents: contents{exists: s.exists, unlisted: true}}
	}
	return made
}

func sealedSecret(o *manifest.Object, secret fleet.Place) []supply {
	spec := specIn(o)
	has := func(annotation string) bool {
		return manifest.String(spec, "template", "metadata", "annotations",
			"sealedsecrets.bitnami.com/"+annotation) == "true"
	}
	s := supply{place: secret, frozen: has("patch")}
	s.owned = !has("skip-set-owner-references") && (!has("patch") || has("managed"))
	s.addKeysOf(manifest.Child(spec, "encryptedData"))
	s.addKeysOf(manifest.Child(spec, "template", "data"))
	// The oldest format seals the keys too.
	s.exists, s.shared, s.unlisted = true, has("patch"), s.unlisted || spec["data"] != nil
	return []supply{s}
}

// someSecret has keys that are not known, and outlives the object that it is made of.
func someSecret(secret fleet.Place, name string) supply {
	secret.Name = cmp.Or(name, secret.Name)
	return supply{place: secret, contents: contents{exists: true, unlisted: true}}
}

// certificate leaves its Secret behind, as cert-manager does by default.
func certificate(o *manifest.Object, secret fleet.Place) []supply {
	s := someSecret(secret, manifest.String(specIn(o), "secretName"))
	s.renewed = true
	return []supply{s}
}

// certificateShim is for an Ingress or a Gateway that asks cert-manager for the Secrets that it names.
func certificateShim(o *manifest.Object, secret fleet.Place) (made []supply) {
	if !bytes.Contains(o.JSON, []byte(`"cert-manager.io/`)) && !bytes.Contains(o.JSON, []byte(`/tls-acme"`)) {
		return nil
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	annotations := manifest.Child(doc, "metadata", "annotations")
	acme, _ := strconv.ParseBool(manifest.String(annotations, "kubernetes.io/tls-acme")) // Other text is a no.
	if !acme && annotations["cert-manager.io/issuer"] == nil && annotations["cert-manager.io/cluster-issuer"] == nil {
		return nil
	}
	for _, to := range referencesOf(o, secret) {
		if to.GroupKind == secretKind && to.Namespace == secret.Namespace {
			made = append(made, someSecret(secret, to.Name))
		}
	}
	return made
}

// otherOperator goes by the fields in which operators commonly name their Secret.
func otherOperator(o *manifest.Object, secret fleet.Place) []supply {
	spec := specIn(o)
	return []supply{someSecret(secret, cmp.Or(manifest.String(spec, "secretName"),
		manifest.String(spec, "target", "name"), manifest.String(spec, "destination", "name")))}
}
