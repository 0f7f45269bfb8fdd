package setup

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"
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
type vocabulary struct {
	words map[string]bool
	// learnMore, if set, is called at the first word that is not among them.
	learnMore func()
}

func (v *vocabulary) has(word string) bool {
	if more := v.learnMore; more != nil && !v.words[word] {
		v.learnMore = nil
		more()
	}
	return v.words[word]
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`,=()[]{}", r) })
}

// learn takes the words of a text, and their parts.
func (v *vocabulary) learn(text string) {
	if v.words == nil {
		v.words = map[string]bool{}
	}
	for _, word := range wordsOf(text) {
		v.words[strings.Trim(word, "/:")] = true
		for _, separators := range []string{"/:@", "/:@._-"} {
			separates := func(r rune) bool { return strings.ContainsRune(separators, r) }
			for part := range strings.FieldsFuncSeq(word, separates) {
				v.words[part] = true
			}
		}
	}
}

// learnPlaces takes what a live Application says of where things are: names, addresses, paths and images.
func (v *vocabulary) learnPlaces(doc manifest.Map) {
	spec := mapFree(doc["spec"], func(string, any) any { return nil })
	status := manifest.Child(doc, "status")
	places := []any{nameOf(doc), manifest.Child(doc, "metadata")["labels"], spec, status["summary"]}
	for _, held := range manifest.Items(status, "resources") {
		places = append(places, held["name"], held["namespace"])
	}
	manifest.EachText(places, true, func(text string) { v.learn(withoutLogins(text)) })
}

func (v *vocabulary) learnCluster(c find.Cluster) {
	v.learn(c.Name + " " + withoutLogins(c.Server) + " " + common.LabelValueSecretTypeCluster)
}

var (
	// trivial matches what is too short to be a credential, a quantity, a version or an address, and the placeholders
	// of Bowline, of argocd-vault-plugin and of the build environment.
	trivial = regexp.MustCompile(`^(.{0,4}|false|\d{1,5}[a-zA-Z]{0,2}|v?\d{1,4}(\.\d{1,4}){1,3}(/\d\d?)?|` +
		`<(tf|var|path):[^<>\s]+>|\$\{?ARGOCD_\w+}?)$`)
	// keyed splits a line of YAML into its indentation, its key with the colon, and its value.
	keyed = regexp.MustCompile(`^([\s` + tokens + `]*(?:- +)*)(["']?[\w./` + tokens + `-]+["']?:(?:\s+|$))?(.*?)\s*$`)
	// flow matches a value in brackets or in quotes, and flowItem a scalar of it, with its colon if it is a key.
	flow     = regexp.MustCompile(`^[\[\]{}"']`)
	flowItem = regexp.MustCompile(`"(?:\\.|[^"\\])*"(?:\s*:)?|'(?:''|[^'])*'(?:\s*:)?|[\w./` + tokens +
		`-]+:(?:\s|$)|[^\s,\[\]{}][^,\[\]{}]*`)
	comment = regexp.MustCompile(`^((?:"(?:\\.|[^"\\])*"|'[^']*'|.)*?)((?:^|\s)#.*)?$`)
	// A literal is a key after takesKeys, and after dig unless it is the last, which is the default.
	takesKeys   = regexp.MustCompile(`\b(index|get|hasKey|define|template|block)\s[^()|]*$`)
	digs        = regexp.MustCompile(`\bdig\s[^()|]*$`)
	nextLiteral = regexp.MustCompile("^\\s+([\"`\\d]|true|false)")
	verb        = regexp.MustCompile(`%[-+#\d.]*[a-zA-Z]`)
)

// knows reports whether a text without actions is no secret.
func (v *vocabulary) knows(text string) bool {
	isNew := func(word string) bool {
		// Punctuation is left where an action was a part of a word.
		bare := strings.Trim(word, "/:._-")
		return bare != "" && !v.has(bare) && !v.has(strings.Trim(word, "/:"))
	}
	return trivial.MatchString(strings.Trim(text, `"' `)) || !slices.ContainsFunc(wordsOf(text), isNew)
}

// withhold replaces each scalar of a free field that may be a secret, and each key that looks like one.
func (v *vocabulary) withhold(field string, value any) any {
	if text, isText := value.(string); isText && slices.Contains(
		[]string{"values", "patch", "templatePatch", "elementsYaml"}, field) {
		return v.withholdInYAML(text)
	}
	kept := v.withholdData(value)
	if annotations, is := value.(manifest.Map); is && field == "annotations" {
		for key := range annotations {
			if decidesASync(key) {
				kept.(manifest.Map)[key] = annotations[key]
			}
		}
	}
	return kept
}

func (v *vocabulary) withholdData(data any) any {
	switch data := data.(type) {
	case manifest.Map:
		kept := mapKeys(data, func(key string) string { return aroundActions(key, v.withholdKey, v.withholdInAction) })
		for key, child := range kept {
			kept[key] = v.withholdData(child)
		}
		return kept
	case []any:
		kept := make([]any, len(data))
		for i, item := range data {
			kept[i] = v.withholdData(item)
		}
		return kept
	case string:
		return aroundActions(data, v.withholdText, v.withholdInAction)
	}
	if data != nil && !v.knows(fmt.Sprint(data)) {
		return redacted
	}
	return data
}

// withholdText takes a scalar that has tokens for its actions.
func (v *vocabulary) withholdText(text string) string {
	if !slices.ContainsFunc(stretch.FindAllString(text, -1), func(part string) bool { return !v.knows(part) }) {
		return text
	} else if !token.MatchString(text) {
		return redacted
	}
	return blank(text)
}

func (v *vocabulary) withholdKey(key string) string {
	if isName(key) {
		return key
	}
	return v.withholdText(key)
}

func (v *vocabulary) withholdInAction(action string) string {
	return mapLiterals(action, func(before, value, after string) string {
		isKey := takesKeys.MatchString(before) || digs.MatchString(before) && nextLiteral.MatchString(after)
		words, verbs := value, []string(nil)
		if strings.HasSuffix(strings.TrimSpace(before), "printf") {
			words, verbs = verb.ReplaceAllString(value, " "), verb.FindAllString(value, -1)
		}
		if isKey && isName(value) || v.knows(words) {
			return value
		}
		return redacted + strings.Join(verbs, "")
	})
}

func (v *vocabulary) withholdInYAML(text string) string {
	doc := structureOf(text)
	if doc == nil {
		return aroundActions(text, func(text string) string {
			lines := strings.Split(text, "\n")
			for i, line := range lines {
				lines[i] = v.withholdInLine(line)
			}
			return strings.Join(lines, "\n")
		}, v.withholdInAction)
	}
	// Printing it again also drops its comments.
	if kept := v.withholdData(doc); !reflect.DeepEqual(kept, doc) || strings.Contains(text, "#") {
		encoded, _ := yaml.Marshal(kept) // It was parsed.
		return string(encoded)
	}
	return text
}

// withholdInLine keeps the tokens of a line of YAML, and all that gives it its shape.
func (v *vocabulary) withholdInLine(line string) string {
	item := func(text string) string {
		if key, isKey := strings.CutSuffix(strings.TrimSpace(text), ":"); isKey {
			return inside(key, v.withholdKey) + text[len(key):]
		}
		return inside(text, v.withholdText)
	}
	parts := keyed.FindStringSubmatch(line)
	split := comment.FindStringSubmatch(parts[3])
	value, remark := split[1], split[2]
	if v.withholdText(remark) != remark {
		remark = " #" + strings.Join(token.FindAllString(remark, -1), "")
	}
	if flow.MatchString(value) {
		value = flowItem.ReplaceAllStringFunc(value, item)
	} else {
		value = inside(value, v.withholdText)
	}
	return parts[1] + item(parts[2]) + value + remark
}
