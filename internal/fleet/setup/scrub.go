package setup

import (
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

const (
	redacted    = find.Redacted
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
)

// scrubber keeps credentials out of the facts: those of Argo CD's own Secrets, the logins of URLs, private keys, and
// whatever stands under a name such as password. Of a root's free fields, it lets only what is public through.
type scrubber struct {
	known  []string
	public vocabulary
	// found names what has had a value taken out.
	found []string
}

var (
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|(^|[._-])(pass|pwd)$|secret|token|bearer|credential|` +
		`authorization|dsn$|(api|private|access|license|encryption|signing|account|cert)[._-]?key|keydata`)
	// These name a Secret or a place, or switch something on.
	harmlessName = regexp.MustCompile(`(?i)(^|\.)existing[^.]*$|pull[._-]?secrets?$|secret-type$|` +
		`(name|namespace|ref|path|file|url|arn|role|account|store|kind|type|class|version|enabled?|create)$`)
	reference  = regexp.MustCompile(`^(true|false|)$|\{\{|^<\w+:|^ref\+|^\$[{(A-Z]|^ENC\[`)
	login      = regexp.MustCompile(`(https?://)[^/\s"@]+@|(://)[^/\s"@:]*:[^/\s"@]+@`)
	query      = regexp.MustCompile(`://[^\s"?]*\?[^\s"]*`)
	parameter  = regexp.MustCompile(`([?&][\w-]+=)[^&{]+`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)`)
	assignment = regexp.MustCompile(`([\w.-]+)(["']?(?::[ \t]+|=))("[^"\n]*"|'[^'\n]*'|[^\s,&]+)`)
)

func isSecretName(name string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

// withoutLogins takes the login out of each URL in a text, and the values of its query but for a revision.
func withoutLogins(text string) string {
	return query.ReplaceAllStringFunc(login.ReplaceAllString(text, "$1$2"), func(url string) string {
		return parameter.ReplaceAllStringFunc(url, func(pair string) string {
			if name, _, _ := strings.Cut(pair, "="); name[1:] != "ref" {
				return name + "=" + redacted
			}
			return pair
		})
	})
}

// learn takes an entry of one of Argo CD's Secrets. A cluster's credentials are in JSON, under config.
func (s *scrubber) learn(key, value string) {
	const distinctive = 8
	if doc, err := manifest.ParseJSON([]byte(value)); err == nil && key == "config" {
		manifest.Visit(doc, func(fields manifest.Map) {
			for name := range fields {
				s.learn(name, manifest.String(fields, name))
			}
		})
	} else if value = strings.TrimSpace(value); isSecretName(key) && len(value) >= distinctive {
		s.known = append(s.known, value, base64.StdEncoding.EncodeToString([]byte(value)))
	}
}

// note names an owner if something was taken out of its data.
func (s *scrubber) note(owner string, data, cleaned any) {
	if !reflect.DeepEqual(cleaned, data) && !slices.Contains(s.found, owner) {
		s.found = append(s.found, owner)
	}
}

func (s *scrubber) text(owner, name, text string) string {
	cleaned := s.inText(name, text)
	s.note(owner, text, cleaned)
	return cleaned
}

func (s *scrubber) value(name string, data any) any {
	switch data := data.(type) {
	case manifest.Map:
		cleaned := manifest.Map{}
		for key, child := range data {
			under := key
			switch {
			case key == "value" && isSecretName(manifest.String(data, "name")+manifest.String(data, "path")):
				// It is a parameter, a variable or a JSON patch.
				under = "password"
			case name == "stringData" || name == "secret data":
				under = "password"
			case key == "data" && data["kind"] == "Secret":
				under = "secret data"
			}
			cleaned[key] = s.value(under, child)
		}
		return cleaned
	case []any:
		cleaned := make([]any, len(data))
		for i, item := range data {
			cleaned[i] = s.value(name, item)
		}
		return cleaned
	case string:
		return s.inText(name, data)
	case bool, nil:
		return data
	}
	// A number may be a password, but under any other such name it is a limit or a lifetime.
	if strings.HasSuffix(strings.ToLower(name), "password") {
		return redacted
	}
	return data
}

func (s *scrubber) inText(name, text string) string {
	if isSecretName(name) && !reference.MatchString(text) {
		return redacted
	}
	for _, credential := range s.known {
		text = strings.ReplaceAll(text, credential, redacted)
	}
	// Values and patches are YAML in a text.
	if docs, err := manifest.Parse([]byte(text)); err == nil && len(docs) == 1 && strings.ContainsAny(text, ":") {
		if _, isText := docs[0].(string); !isText {
			if cleaned := s.value("", docs[0]); !reflect.DeepEqual(cleaned, docs[0]) {
				encoded, _ := yaml.Marshal(cleaned) // It was parsed.
				text = string(encoded)
			}
		}
	}
	text = withoutLogins(privateKey.ReplaceAllString(text, redacted))
	// A template, a comment or a command line is no YAML.
	return assignment.ReplaceAllStringFunc(text, func(pair string) string {
		parts := assignment.FindStringSubmatch(pair)
		value := strings.Trim(parts[3], `"' `)
		if !isSecretName(parts[1]) || reference.MatchString(value) || strings.ContainsAny(value[:1], "{[|>") {
			return pair
		}
		return parts[1] + parts[2] + redacted
	})
}

// decidesASync tells the annotations of an Application that matter from the others, of which some change all the time.
func decidesASync(annotation string) bool {
	name, isOwn := strings.CutPrefix(annotation, "argocd.argoproj.io/")
	return isOwn &&
		slices.Contains([]string{"manifest-generate-paths", "compare-options", "sync-options", "skip-reconcile"}, name)
}

// declared is an Application, an ApplicationSet or an AppProject as someone would write it.
func (s *scrubber) declared(live manifest.Map) (manifest.Object, error) {
	metadata := manifest.Map{"name": nameOf(live), "namespace": namespaceOf(live)}
	if finalizers := manifest.Child(live, "metadata")["finalizers"]; finalizers != nil {
		metadata["finalizers"] = finalizers
	}
	for key, value := range manifest.Child(live, "metadata", "annotations") {
		if decidesASync(key) {
			manifest.Ensure(metadata, "annotations")[key] = value
		}
	}
	if labels := manifest.Child(live, "metadata", "labels"); len(labels) > 0 {
		metadata["labels"] = labels
	}
	spec := manifest.Merge(manifest.Child(live, "spec"), nil)
	// A role has the ids of its tokens, and the others are notes for people.
	for _, field := range []string{"roles", "description", "info"} {
		delete(spec, field)
	}
	doc := manifest.Map{"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata, "spec": spec}
	withheld := manifest.Merge(doc, nil)
	withheld["spec"] = mapFree(spec, s.public.withhold)
	cleaned, _ := s.value("", withheld).(manifest.Map)
	s.note("the "+manifest.String(live, "kind")+" "+nameOf(live), doc, cleaned)
	return manifest.New(cleaned, "")
}
