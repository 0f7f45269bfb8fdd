package report

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
)

// hiding is how a comparison treats secrets.
type hiding struct {
	mask.Mask
	off bool
}

// secretsOf pairs the Secrets before and after that an object is or holds, as an Application's values may.
func secretsOf(isSecret bool, old, now manifest.Map) (pairs [][2]manifest.Map) {
	if isSecret {
		return [][2]manifest.Map{{old, now}}
	}
	before, after := heldSecrets(old), heldSecrets(now)
	// Those that are moved or renamed are paired too, so that a new value shows as one.
	for _, fields := range [][]string{{"namespace", "name"}, {"name"}, nil} {
		before = slices.DeleteFunc(before, func(was manifest.Map) bool {
			i := slices.IndexFunc(after, func(is manifest.Map) bool {
				return !slices.ContainsFunc(fields, func(field string) bool {
					return manifest.String(is, "metadata", field) != manifest.String(was, "metadata", field)
				})
			})
			if i >= 0 {
				pairs, after = append(pairs, [2]manifest.Map{was, after[i]}), slices.Delete(after, i, i+1)
			}
			return i >= 0
		})
	}
	for _, secret := range slices.Concat(before, after) {
		pairs = append(pairs, [2]manifest.Map{secret})
	}
	return pairs
}

// heldSecrets passes over a reference to a Secret, which has no metadata.
func heldSecrets(value any) (secrets []manifest.Map) {
	items, _ := value.([]any)
	if fields, isMap := value.(manifest.Map); isMap {
		if fields["kind"] == "Secret" && fields["apiVersion"] == "v1" && fields["metadata"] != nil {
			return []manifest.Map{fields}
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			items = append(items, fields[key])
		}
	}
	for _, item := range items {
		secrets = append(secrets, heldSecrets(item)...)
	}
	return secrets
}

// isSecret holds for a mistyped kind or version too. A custom resource's group has a dot.
func isSecret(o manifest.Object) bool {
	return strings.EqualFold(o.Kind, "Secret") && !strings.Contains(o.Group(), ".")
}

// documents returns what the report may show of an object before and after. It may change its arguments.
func (h hiding) documents(isSecret bool, old, now manifest.Map) []manifest.Map {
	if h.off {
		return []manifest.Map{old, now}
	} else if isSecret {
		h.Mask = h.With(oddKeys(old, now))
	}
	// The values are hidden last, or the search for a secret could find the words that stand for them.
	docs := h.Documents(old, now)
	for _, pair := range secretsOf(isSecret, docs[0], docs[1]) {
		hideValues(pair[0], pair[1])
	}
	return docs
}

var validKey = regexp.MustCompile(`^[-._a-zA-Z0-9]{1,253}$`)

// oddKeys are those that Kubernetes refuses. Kustomize makes one of a whole line of an env file that lacks its =.
func oddKeys(secrets ...manifest.Map) *mask.Secrets {
	odd := &mask.Secrets{}
	for _, secret := range secrets {
		for key := range manifest.Merge(manifest.Child(secret, "data"), manifest.Child(secret, "stringData")) {
			if !validKey.MatchString(key) {
				odd.Values = append(odd.Values, key)
			}
		}
	}
	return odd
}

// hideValues hides a Secret's values, and keeps only whether each one changes.
func hideValues(old, now manifest.Map) {
	hide := func(old, now manifest.Map, key string) {
		before, wasThere := old[key]
		after, isThere := now[key]
		changed := wasThere && isThere && !reflect.DeepEqual(before, after)
		for label, side := range map[string]manifest.Map{" before": old, " after": now} {
			if _, ok := side[key]; !ok {
				continue
			} else if changed {
				side[key] = "hidden" + label
			} else {
				side[key] = "hidden"
			}
		}
	}
	// Any other field may be one of data and stringData that is misspelt, or a key that has lost its indentation.
	for field := range manifest.Merge(old, now) {
		if slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field) {
			continue
		}
		before, after := manifest.Child(old, field), manifest.Child(now, field)
		if old[field] != nil && before == nil || now[field] != nil && after == nil {
			hide(old, now, field)
			continue
		}
		for key := range manifest.Merge(before, after) {
			hide(before, after, key)
		}
	}
	// They may also be indented too far.
	for _, field := range []string{"data", "stringData"} {
		hide(manifest.Child(old, "metadata"), manifest.Child(now, "metadata"), field)
	}
	// kubectl keeps a copy of the values there.
	hide(manifest.Child(old, "metadata", "annotations"), manifest.Child(now, "metadata", "annotations"),
		"kubectl.kubernetes.io/last-applied-configuration")
}

func (h hiding) destination(d *application.Destination) *application.Destination {
	if d == nil {
		return nil
	}
	return &application.Destination{
		Server: h.Field("server", d.Server), Name: h.Field("name", d.Name),
		Namespace: h.Field("namespace", d.Namespace),
	}
}
