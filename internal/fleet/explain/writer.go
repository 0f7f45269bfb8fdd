package explain

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// writer turns origins into what may be shown.
type writer struct {
	Question
	mask mask.Mask
	of   manifest.Object
	// guarded has the data of the Application's Secrets.
	guarded string
}

func newWriter(app *fleet.Application, object manifest.Object, q Question) writer {
	if q.ShowSecrets {
		return writer{Question: q, of: object}
	}
	var guarded strings.Builder
	for _, o := range app.Objects {
		if o.Kind != "Secret" {
			continue
		}
		doc, _ := o.Document() // An Object holds valid JSON.
		trials.EachLeaf([]any{doc["data"], doc["stringData"]}, nil, func(_ trials.Path, text string) {
			plain, _ := base64.StdEncoding.DecodeString(text) // What is not base64 is plain already.
			guarded.WriteString(text + "\n" + string(plain) + "\n")
		})
	}
	return writer{q, app.Mask, object, guarded.String()}
}

func (w writer) object() string {
	shown := w.of
	shown.Name, shown.Namespace = w.mask.Field("name", shown.Name), w.mask.Field("namespace", shown.Namespace)
	return shown.String()
}

// inSecret reports whether a path leads to what a Secret guards. Any unknown field may be a misspelt data.
func (w writer) inSecret(kind string, path trials.Path) bool {
	return kind == "Secret" && !w.ShowSecrets && len(path) > 0 &&
		(!slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, path[0].Key) ||
			path.LastKey() == "kubectl.kubernetes.io/last-applied-configuration")
}

var secretKey = regexp.MustCompile(`^[-._a-zA-Z0-9]{1,253}$`)

// key masks one below a path. Kustomize makes a key of a whole line of an env file that lacks its =.
func (w writer) key(above trials.Path, key string) string {
	if w.inSecret(w.of.Kind, above) && !secretKey.MatchString(key) {
		return secrecy.Masked
	}
	return w.mask.Field("", key)
}

// parameter matches a value that only names one of an ApplicationSet's.
var parameter = regexp.MustCompile(`^\{\{[-\w. ]+\}\}$`)

func (w writer) field(path trials.Path, value string, origins []origin) Field {
	shown := slices.Clone(path)
	for i := range shown {
		if !shown[i].IsItem {
			shown[i].Key = w.key(path[:i], path[i].Key)
		}
	}
	f := Field{Path: shown.String(), Value: w.mask.Field(path.LastKey(), value), Causes: []Cause{}}
	if w.inSecret(w.of.Kind, path) {
		f.Value = secrecy.Masked
	}
	isSecret := f.Value != value
	for _, o := range origins {
		// A value that the field does not show may be a password, behind a checksum or in a URL.
		text := o.value.Text
		isShown := strings.Contains(value, text) || shows(value, text) || o.effect == Writes || o.value.IsComputed() ||
			parameter.MatchString(text) || placeholder.Whole(text) != nil
		c := Cause{Place: w.place(o.value, isSecret || !isShown), Effect: o.effect, Terraform: w.outputs(o)}
		for _, v := range o.through {
			c.Through = append(c.Through, Place{From: v.File.From, Key: w.mask.Message(v.Path.String())})
		}
		for _, v := range o.beats {
			const shortest = 5
			isGuarded := len(v.Text) >= shortest && strings.Contains(w.guarded, v.Text) && v.Text != text
			c.Beats = append(c.Beats, w.place(v, isSecret || isGuarded))
		}
		f.Causes = append(f.Causes, c)
	}
	return f
}

func (w writer) place(v *trials.Value, isSecret bool) Place {
	p := placeOf(v)
	// A download's address may be made from a secret.
	p.File, p.From = w.mask.Message(p.File), w.mask.Message(p.From)
	isSensitive := len(v.Path) > 0 && slices.Contains(v.File.Sensitive, v.Path[0].Key)
	isSecret = isSecret || isSensitive || v.File.Ciphertext != nil || w.inSecret(v.Kind, v.Path)
	if p.Key, p.Value = w.mask.Message(p.Key), w.mask.Message(w.mask.Field(v.Path.LastKey(), v.Text)); w.ShowSecrets {
		return p
	} else if isSecret {
		p.Value = secrecy.Masked
	}
	if isSensitive {
		p.Key = v.Path[:1].String()
	} else if isSecret && (v.IsKey || slices.ContainsFunc(v.Path, func(s trials.Segment) bool { return s.InText })) {
		// What is read as a key may be a part of the secret.
		p.Key = ""
	}
	return p
}

// placeOf leaves out the value.
func placeOf(v *trials.Value) Place {
	f := v.File
	p := Place{File: f.Name, From: f.From, Key: v.Path.String()}
	if f.Ciphertext != nil {
		sealed := f.Sealed().Values()
		i := slices.IndexFunc(sealed, func(other *trials.Value) bool { return other.Path.String() == p.Key })
		if i < 0 {
			return p
		}
		v = sealed[i]
	}
	if f.Name != "" {
		p.Line, p.Column = v.File.Position(v.Offset())
	}
	return p
}
