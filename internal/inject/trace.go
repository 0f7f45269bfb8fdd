package inject

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/placeholder"
)

// use is an output that went into a render.
type use struct {
	name      string
	digest    string
	forms     forms
	sensitive bool
}

func newUse(p *placeholder.Placeholder, v value) use {
	encoded, _ := manifest.EncodeJSON(v.data) // It was decoded from JSON.
	return use{p.String(), fmt.Sprintf("%x", sha256.Sum256(append([]byte(p.String()), encoded...))), formsOf(v.data), v.sensitive}
}

func (s *Scope) record(p *placeholder.Placeholder, v value) {
	u := newUse(p, v)
	if slices.ContainsFunc(s.uses, func(earlier use) bool { return earlier.digest == u.digest }) {
		return
	}
	s.uses = append(s.uses, u)
	if v.sensitive {
		s.in.secrets = append(s.in.secrets, u.forms...).tidy()
	}
}

// Sensitive reports whether a sensitive output went into the scope.
func (s *Scope) Sensitive() bool {
	return slices.ContainsFunc(s.uses, func(u use) bool { return u.sensitive })
}

// RefuseLeaks is for a renderer that chooses where values go: it fails if a sensitive output of the
// scope shows anywhere but in a Secret's data.
func (s *Scope) RefuseLeaks(objects []manifest.Object) error {
	if !s.Sensitive() {
		return nil
	}
	for _, object := range objects {
		doc, err := object.Document()
		if err != nil {
			return err
		}
		if object.GroupKind() == "/Secret" {
			delete(doc, "data")
			delete(doc, "stringData")
		}
		for _, u := range s.uses {
			if u.sensitive && holds(doc, u.forms.withoutBools()) {
				return fmt.Errorf("%s is sensitive, but its value would show in %s, from %s; use a setting that puts it in a Secret, such as a chart's existingSecret", u.name, object, object.Origin)
			}
		}
	}
	return nil
}

func holds(data any, f forms) (found bool) {
	eachText(data, true, func(text string) { found = found || f.in(text) })
	return found
}

// Mark notes on each ConfigMap and Secret which of the scope's outputs it holds.
func (s *Scope) Mark(objects []manifest.Object) error {
	s.in.mu.Lock()
	uses := slices.Concat(s.uses, s.in.exposed)
	s.in.mu.Unlock()
	for i, object := range objects {
		if kind := object.GroupKind(); len(uses) == 0 || kind != "/ConfigMap" && kind != "/Secret" {
			continue
		}
		doc, err := object.Document()
		if err != nil {
			return err
		}
		content := []any{doc["data"], doc["stringData"], doc["binaryData"]}
		for encoded := range maps.Values(manifest.Child(doc, "data")) {
			content = append(content, decoded(encoded))
		}
		for _, u := range uses {
			if holds(content, u.forms) {
				objects[i].Outputs = append(objects[i].Outputs, u.digest)
			}
		}
	}
	return nil
}

func decoded(data any) string {
	text, _ := data.(string)
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}

const masked = "***"

// Mask replaces each value of a Secret that holds a sensitive output.
func (in *Injector) Mask(objects []manifest.Object) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, object := range objects {
		if len(in.secrets) == 0 || object.GroupKind() != "/Secret" {
			continue
		}
		// The mask is not base64, so that a masked dry-run cannot be applied by mistake as data.
		err := objects[i].Edit(func(doc manifest.Map) {
			for _, data := range []manifest.Map{manifest.Child(doc, "data"), manifest.Child(doc, "stringData")} {
				for key, value := range data {
					if holds([]any{value, decoded(value)}, in.secrets) {
						data[key] = masked
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Hide keeps every scalar of data, such as a decrypted file, out of what Redact returns.
func (in *Injector) Hide(data any) {
	hidden := formsOf(data).withoutBools()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hidden = append(in.hidden, hidden...).tidy()
}

var (
	urlCredentials = regexp.MustCompile(`(://)[^/\s@"']+@`)
	urlSecrets     = regexp.MustCompile(`(?i)([?&][\w-]*(?:token|password|secret|key|signature|sig)=)[^&\s"']+`)
	// YAML libraries quote the first few characters of a value that they cannot decode.
	abridged = regexp.MustCompile("(?s)`[^`]{1,10}\\.\\.\\.`")
)

// Redact takes sensitive outputs, hidden values and the credentials in URLs out of a message.
func (in *Injector) Redact(message string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	message = slices.Concat(in.secrets, in.hidden).tidy().replace(message, masked)
	message = abridged.ReplaceAllString(message, masked)
	return urlSecrets.ReplaceAllString(urlCredentials.ReplaceAllString(message, "${1}"+masked+"@"), "${1}"+masked)
}
