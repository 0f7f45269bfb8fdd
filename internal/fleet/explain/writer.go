package explain

import (
	"regexp"
	"slices"
	"strconv"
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
	data *mask.Data
	// guarded has the data of the Application's Secrets.
	guarded string
}

func newWriter(app *fleet.Application, object manifest.Object, q Question) writer {
	if q.ShowSecrets {
		return writer{Question: q, of: object, data: mask.DataOf(nil)}
	}
	dataOf := func(o manifest.Object) *mask.Data {
		doc, _ := o.Document() // An Object holds valid JSON.
		return mask.DataOf(doc)
	}
	var guarded []string
	for _, o := range app.Objects {
		guarded = append(guarded, dataOf(o).Texts()...)
	}
	return writer{q, app.Mask, object, dataOf(object), strings.Join(guarded, "\n")}
}

func (w writer) object() string {
	shown := w.of
	shown.Name, shown.Namespace = w.mask.Field("name", shown.Name), w.mask.Field("namespace", shown.Namespace)
	return shown.String()
}

func keysOf(path trials.Path) (keys []string) {
	for _, s := range path {
		if s.IsItem {
			s.Key = strconv.Itoa(s.Index)
		}
		keys = append(keys, s.Key)
	}
	return keys
}

// key masks one below a path.
func (w writer) key(above trials.Path, key string) string {
	if w.data.HidesKey(keysOf(above), key) {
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
	if w.data.Hides(keysOf(path)) {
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
	isSecret = isSecret || isSensitive || v.File.Ciphertext != nil || v.HasSecretData()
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
