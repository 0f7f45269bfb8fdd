package find

import (
	"maps"
	"regexp"
	"slices"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/manifest"
)

// AllKeys stands, among ClusterKeys, for every label or every annotation.
const AllKeys = "*"

// ClusterKeys name labels and annotations of Argo CD's cluster Secrets, in order.
type ClusterKeys struct {
	Labels      []string `yaml:"labels,omitempty"`
	Annotations []string `yaml:"annotations,omitempty"`
}

// keyUse matches .metadata.labels.KEY, index .metadata.labels "KEY" and dig "metadata" "labels" "KEY". Without a key,
// the template takes the whole map.
var keyUse = regexp.MustCompile(
	`metadata(?:\.|"?\s+")(labels|annotations)\b"?(?:\.([\w./-]+)|\s+["` + "`" + `]([^"` + "`" + `]+))?`)

// ClusterGenerators returns an ApplicationSet's generators of that kind, however deep they are.
func ClusterGenerators(set manifest.Object) (all []manifest.Map) {
	doc, _ := set.Document() // An Object holds valid JSON.
	manifest.Visit(doc["spec"], func(fields manifest.Map) {
		for _, generator := range manifest.Items(fields, "generators") {
			if _, is := generator["clusters"]; is {
				all = append(all, manifest.Child(generator, "clusters"))
			}
		}
	})
	return all
}

// ClusterKeysOf returns those that the ApplicationSets among some objects select by, or that their templates read.
func ClusterKeysOf(objects ...manifest.Object) ClusterKeys {
	used := map[string]map[string]bool{"labels": {}, "annotations": {}}
	note := func(text string) {
		for _, parts := range keyUse.FindAllStringSubmatch(text, -1) {
			if key := parts[2] + parts[3]; key != "" {
				used[parts[1]][key] = true
			} else {
				used[parts[1]][AllKeys] = true
			}
		}
	}
	for _, set := range objects {
		if set.Kind != "ApplicationSet" {
			continue
		}
		generators := ClusterGenerators(set)
		for _, generator := range generators {
			for key := range manifest.Child(generator, "selector", "matchLabels") {
				used["labels"][key] = true
			}
			for _, expression := range manifest.Items(manifest.Child(generator, "selector"), "matchExpressions") {
				used["labels"][manifest.String(expression, "key")] = true
			}
		}
		if len(generators) > 0 {
			doc, _ := set.Document() // An Object holds valid JSON.
			spec := manifest.Child(doc, "spec")
			// These have paths into other objects' metadata.
			delete(spec, "ignoreApplicationDifferences")
			delete(manifest.Child(spec, "template", "spec"), "ignoreDifferences")
			manifest.EachText(spec, true, note)
		}
	}
	for key := range used["labels"] {
		// In a matrix, the first generator may choose the key.
		if blank.MatchString(key) {
			used["labels"][AllKeys] = true
			delete(used["labels"], key)
		}
	}
	return ClusterKeys{slices.Sorted(maps.Keys(used["labels"])), slices.Sorted(maps.Keys(used["annotations"]))}
}

// Lacks names a key of wanted that k does not have, or is empty.
func (k ClusterKeys) Lacks(wanted ClusterKeys) string {
	for _, key := range wanted.Labels {
		if !HasKey(k.Labels, key) {
			return "label " + key
		}
	}
	for _, key := range wanted.Annotations {
		if !HasKey(k.Annotations, key) {
			return "annotation " + key
		}
	}
	return ""
}

// Same reports whether a generator that uses only these keys makes the same of two clusters.
func (k ClusterKeys) Same(a, b appset.Cluster) bool {
	used := func(all map[string]string, keys []string) map[string]string {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(key, _ string) bool { return !HasKey(keys, key) })
		return all
	}
	return a.Name == b.Name && a.Server == b.Server && a.Project == b.Project &&
		maps.Equal(used(a.Labels, k.Labels), used(b.Labels, k.Labels)) &&
		maps.Equal(used(a.Annotations, k.Annotations), used(b.Annotations, k.Annotations))
}

// HasKey reports whether the labels or the annotations of a ClusterKeys take in a key.
func HasKey(keys []string, key string) bool {
	return slices.Contains(keys, key) || slices.Contains(keys, AllKeys)
}
