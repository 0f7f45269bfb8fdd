package setup

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// No name or shape tells a credential from another value. So where Argo CD's kinds take any text, a value is left out
// of the facts unless it is known to be no secret.

// freeFields are those of Argo CD's kinds that take any text: values, parameters, variables, patches, the elements and
// inputs of generators, and notes. The others name places, or choose among options.
var freeFields = []string{
	"values", "valuesObject", "value", "string", "array", "map", "patch", "templatePatch", "elements", "elementsYaml",
	"input", "annotations", "commonAnnotations", "description",
}

// mapFree returns a copy of a spec in which change has replaced each free field.
func mapFree(data any, change func(field string, value any) any) any {
	switch data := data.(type) {
	case manifest.Map:
		copied := manifest.Map{}
		for key, value := range data {
			// A selector's values are those of labels.
			if slices.Contains(freeFields, key) && data["operator"] == nil {
				copied[key] = change(key, value)
			} else {
				copied[key] = mapFree(value, change)
			}
		}
		return copied
	case []any:
		copied := make([]any, len(data))
		for i, item := range data {
			copied[i] = mapFree(item, change)
		}
		return copied
	}
	return data
}

// vocabulary has the words that are no secret.
type vocabulary map[string]bool

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`,=()[]{}", r) })
}

// learn takes the words of a text, and their parts.
func (v vocabulary) learn(text string) {
	for _, word := range wordsOf(text) {
		v[strings.Trim(word, "/:")] = true
		for _, separators := range []string{"/:@", "/:@._-"} {
			separates := func(r rune) bool { return strings.ContainsRune(separators, r) }
			for part := range strings.FieldsFuncSeq(word, separates) {
				v[part] = true
			}
		}
	}
}

// learnPlaces takes what a live Application says of where things are: names, addresses, paths and images.
func (v vocabulary) learnPlaces(doc manifest.Map) {
	spec := mapFree(doc["spec"], func(string, any) any { return nil })
	status := manifest.Child(doc, "status")
	places := []any{nameOf(doc), manifest.Child(doc, "metadata")["labels"], spec, status["summary"]}
	for _, held := range manifest.Items(status, "resources") {
		places = append(places, held["name"], held["namespace"])
	}
	manifest.EachText(places, true, func(text string) { v.learn(withoutLogins(text)) })
}

func (v vocabulary) learnCluster(c find.Cluster) {
	v.learn(c.Name + " " + withoutLogins(c.Server))
	for key, value := range c.Labels {
		v.learn(key + " " + value)
	}
	for key := range c.Annotations {
		v.learn(key)
	}
}

var (
	// trivial matches what is too short to be a credential, a quantity, a version or an address, and the placeholders
	// of Bowline, of argocd-vault-plugin and of the build environment.
	trivial = regexp.MustCompile(`^(.{0,4}|false|\d{1,5}[a-zA-Z]{0,2}|v?\d{1,4}(\.\d{1,4}){1,3}(/\d\d?)?|` +
		`<(tf|var|path):[^<>\s]+>|\$\{?ARGOCD_\w+}?)$`)
	action = regexp.MustCompile(`(?s)\{\{.*?}}`)
	quoted = regexp.MustCompile("\"[^\"]*\"|`[^`]*`")
	// keyed splits a line of YAML into what leads up to its value, and the value.
	keyed = regexp.MustCompile(`^(\s*(?:- +)*(?:["']?[\w./-]+["']?:(?:\s+|$))?)(.*?)\s*$`)
)

// knows reports whether a scalar is no secret. Of a template's actions, only the literals could be one.
func (v vocabulary) knows(text string) bool {
	text = action.ReplaceAllStringFunc(text, func(one string) string {
		if strings.Contains(one, "/*") {
			return one
		}
		return " " + strings.Join(quoted.FindAllString(one, -1), " ") + " "
	})
	isNew := func(word string) bool {
		// Punctuation is left where an action was a part of a word.
		bare := strings.Trim(word, "/:._-")
		return bare != "" && !v[bare] && !v[strings.Trim(word, "/:")]
	}
	return trivial.MatchString(strings.Trim(text, `"' `)) || !slices.ContainsFunc(wordsOf(text), isNew)
}

// withhold replaces each scalar of a free field that may be a secret. Keys stay.
func (v vocabulary) withhold(field string, value any) any {
	if text, isText := value.(string); isText && slices.Contains(
		[]string{"values", "patch", "templatePatch", "elementsYaml"}, field) {
		return v.withholdInYAML(text)
	}
	kept := v.withholdScalars(value)
	if annotations, is := value.(manifest.Map); is && field == "annotations" {
		for key := range annotations {
			if decidesASync(key) {
				kept.(manifest.Map)[key] = annotations[key]
			}
		}
	}
	return kept
}

func (v vocabulary) withholdScalars(data any) any {
	return manifest.MapScalars(data, func(scalar any) any {
		if scalar != nil && !v.knows(fmt.Sprint(scalar)) {
			return redacted
		}
		return scalar
	})
}

func (v vocabulary) withholdInYAML(text string) string {
	if docs, err := manifest.Parse([]byte(text)); err == nil && len(docs) == 1 && !action.MatchString(text) {
		kept := v.withholdScalars(docs[0])
		// Printing it again also drops its comments.
		if !reflect.DeepEqual(kept, docs[0]) || strings.Contains(text, "#") {
			encoded, _ := yaml.Marshal(kept) // It was parsed.
			return string(encoded)
		}
		return text
	}
	// A template is no YAML until it has run.
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		switch parts := keyed.FindStringSubmatch(line); {
		case v.knows(parts[2]):
		case strings.HasPrefix(parts[2], "#"):
			lines[i] = ""
		default:
			lines[i] = parts[1] + redacted
		}
	}
	return strings.Join(lines, "\n")
}
