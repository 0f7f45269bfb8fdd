package helm

import (
	"slices"
	"strings"
)

// crdDocuments splits the files in the crds directories of a chart and its subcharts.
func crdDocuments(files []file) []document {
	// Helm gives the subcharts in a different order each time.
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	var docs []document
	for _, f := range files {
		docs = append(docs, split(f.name, string(f.data), false, true)...)
	}
	return docs
}

// withoutRepeatedCRDs keeps one copy of a definition that several crds directories of one release
// hold. It is the outermost chart's, which `helm install` creates first and then never replaces.
func withoutRepeatedCRDs(docs []document) []document {
	kept := map[string]int{}
	name := func(d document) string {
		if d.crd && len(d.objects) == 1 && d.objects[0].Kind == "CustomResourceDefinition" {
			return d.objects[0].Name
		}
		return ""
	}
	depth := func(d document) int { return strings.Count(d.source, "/charts/") }
	for i, d := range docs {
		if earlier, found := kept[name(d)]; !found || depth(d) <= depth(docs[earlier]) {
			kept[name(d)] = i
		}
	}
	var unique []document
	for i, d := range docs {
		if name(d) == "" || kept[name(d)] == i {
			unique = append(unique, d)
		}
	}
	return unique
}
