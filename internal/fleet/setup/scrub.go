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
	ledger
	// found names what has had a value taken out.
	found []string
}

var (
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|(^|[._-])(pass|pwd)$|secret|token|bearer|credential|` +
		`authorization|dsn$|(api|private|access|license|encryption|signing|account|cert)[._-]?key|keydata`)
	// These name a Secret or a place, or switch something on.
	harmlessName = regexp.MustCompile(`(?i)(^|\.)existing[^.]*$|pull[._-]?secrets?$|secret-type$|` +
		`(name|namespace|ref|path|file|url|arn|role|account|store|kind|type|class|version|enabled?|create)$`)
	reference  = regexp.MustCompile(`^(true|false|)$|\{\{|^<\w+:|^ref\+|^\$[{(A-Z]|^ENC\[|^%[a-z]$|[` + tokens + `]`)
	login      = regexp.MustCompile(`(https?://)([^/\s"@]+)@|(://)([^/\s"@:]*:[^/\s"@]+)@`)
	query      = regexp.MustCompile(`([\w+.-]*://[^\s"?]*\?)([^\s"]*)`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)`)
	assignment = regexp.MustCompile(`([\w.-]+)(["']?(?::[ \t]+|=))("[^"\n]*"|'[^'\n]*'|[^\s,&]+)`)
)

func isSecretName(name string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

// withoutLogins takes the login out of each URL in a text, and the values of its query but for a revision.
func withoutLogins(text string) string {
	text = login.ReplaceAllStringFunc(text, func(start string) string {
		parts := login.FindStringSubmatch(start)
		if token.MatchString(start) {
			return parts[1] + parts[3] + blank(parts[2]+parts[4]) + "@"
		}
		return parts[1] + parts[3]
	})
	return query.ReplaceAllStringFunc(text, func(url string) string {
		parts := query.FindStringSubmatch(url)
		pairs := strings.Split(parts[2], "&")
		for i, pair := range pairs {
			switch name, value, _ := strings.Cut(pair, "="); {
			case name == "ref":
			// Base64 may end in =.
			case strings.Trim(value, "=") != "" && isName(name):
				pairs[i] = name + "=" + inside(value, blank)
			// helm-secrets has the name of its file there.
			case !strings.HasPrefix(url, "secrets") && !trivial.MatchString(pair):
				pairs[i] = inside(pair, blank)
			}
		}
		return parts[1] + strings.Join(pairs, "&")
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
	if (!fits(cleaned, data) || !fits(data, cleaned)) && !slices.Contains(s.found, "the "+owner) {
		s.found = append(s.found, "the "+owner)
	}
}

// finish gives the cleaned copy of a live document what a person wrote, and notes what it still lacks.
func (s *scrubber) finish(owner string, live, cleaned manifest.Map) error {
	err := s.settle(owner, live, cleaned)
	s.note(owner, live, cleaned)
	return err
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
		return mapKeys(cleaned, func(key string) string { return s.inText("", key) })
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
	if doc := structureOf(text); doc != nil && strings.Contains(text, ":") {
		if cleaned := s.value("", doc); !reflect.DeepEqual(cleaned, doc) {
			encoded, _ := yaml.Marshal(cleaned) // It was parsed.
			text = string(encoded)
		}
	}
	return aroundActions(text, withoutCredentials, func(action string) string {
		return mapLiterals(action, func(_, value, _ string) string { return s.inText("", value) })
	})
}

// withoutCredentials goes by shape and by name, in a text that has tokens for its actions.
func withoutCredentials(text string) string {
	text = withoutLogins(privateKey.ReplaceAllStringFunc(text, blank))
	// A template, a comment or a command line is no YAML.
	return assignment.ReplaceAllStringFunc(text, func(pair string) string {
		parts := assignment.FindStringSubmatch(pair)
		value := strings.Trim(parts[3], `"' `)
		if !isSecretName(parts[1]) || reference.MatchString(value) || strings.ContainsAny(value[:1], "{[|>") {
			return pair
		}
		return parts[1] + parts[2] + inside(parts[3], blank)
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
	owner := manifest.Object{Kind: manifest.String(live, "kind"), Namespace: namespaceOf(live), Name: nameOf(live)}
	if err := s.finish(owner.String(), doc, cleaned); err != nil {
		return manifest.Object{}, err
	}
	return manifest.New(cleaned, "")
}

// cluster cleans one's address, and its labels and annotations, which take any text.
func (s *scrubber) cluster(c *find.Cluster) error {
	live, server := c.Metadata(), s.inText("", c.Server)
	s.note(c.Owner(), c.Server, server)
	cleaned, _ := s.value("", s.public.withhold("", live)).(manifest.Map)
	err := s.finish(c.Owner(), live, cleaned)
	c.Server, c.Labels, c.Annotations = server, texts(cleaned, "labels"), texts(cleaned, "annotations")
	return err
}

// settings cleans those of argocd-cm.
func (s *scrubber) settings(live map[string]string) (map[string]string, error) {
	cleaned := manifest.Map{}
	for key, value := range live {
		// A key may end in a kind, such as Secret.
		cleaned[key] = s.inText("", value)
	}
	err := s.finish(find.SettingsOwner, find.DocumentOf(live), cleaned)
	return texts(cleaned), err
}
