package inject

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// use is an output that went into a render.
type use struct {
	name      string
	digest    string
	forms     forms
	sensitive bool
	// stored is set if it was put straight into the data of a ConfigMap or Secret.
	stored bool
}

func newUse(p *placeholder.Placeholder, v value) use {
	encoded, _ := manifest.EncodeJSON(v.data) // It was decoded from JSON.
	return use{p.String(), fmt.Sprintf("%x", sha256.Sum256(append([]byte(p.String()), encoded...))), formsOf(v.data), v.sensitive, false}
}

func (s *Scope) record(p *placeholder.Placeholder, v value, at shape) {
	u := newUse(p, v)
	u.stored = at.stored
	if slices.ContainsFunc(s.uses, func(earlier use) bool { return earlier.digest == u.digest && earlier.stored == u.stored }) {
		return
	}
	s.uses, s.long = append(s.uses, u), longNumbers(v.data, s.long)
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
			if !u.sensitive {
				continue
			}
			if field, found := find(doc, u.forms.withoutBools()); found {
				return fmt.Errorf("%s is sensitive, but its value would show in %s, from %s, at %s; use a setting that puts it in a Secret's data, such as a chart's existingSecret, or pick only the secret part of the output", u.name, object, object.Origin, field[1:])
			}
		}
	}
	return nil
}

func holds(data any, f forms) bool {
	_, found := find(data, f)
	return found
}

// find returns the first field that holds one of the forms.
func find(data any, f forms) (field string, found bool) {
	switch data := data.(type) {
	case manifest.Map:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			// A short value, such as a user's name, is too likely to be some field's name too.
			if slices.ContainsFunc(f, func(form string) bool { return len(form) >= distinctive && strings.Contains(key, form) }) {
				return "." + masked, true
			}
			if below, found := find(data[key], f); found {
				return "." + key + below, true
			}
		}
	case []any:
		for i, item := range data {
			if below, found := find(item, f); found {
				return fmt.Sprintf("[%d]%s", i, below), true
			}
		}
	}
	text, scalar := scalarText(data)
	return "", scalar && f.in(text)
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
			if u.stored && len(objects) == 1 || holds(content, u.forms) {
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
