package unused

import (
	"bytes"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// leaves are the scalars of the objects that only one side has, each on a line.
type leaves struct {
	lost, gained string
	// fewer and more are set if a field is gone or new, and flipped if a bool has changed.
	fewer, more, flipped bool
}

func (c *change) compared() *leaves {
	if c.leaves == nil {
		c.leaves = compare(c.before.step.Objects, c.after.step.Objects)
	}
	return c.leaves
}

func compare(before, after []manifest.Object) *leaves {
	var objects [2]map[string]manifest.Object
	for i, side := range [][]manifest.Object{before, after} {
		objects[i] = map[string]manifest.Object{}
		for _, o := range side {
			objects[i][o.String()] = o
		}
	}
	var fields [2]map[string]string
	for i := range fields {
		fields[i] = map[string]string{}
		for name, o := range objects[i] {
			if o.Kind == "CustomResourceDefinition" {
				// They are large, and charts only turn them on and off.
				fields[i][name] = ""
			} else if !bytes.Equal(o.JSON, objects[1-i][name].JSON) {
				doc, _ := o.Document() // An Object holds valid JSON.
				trials.EachLeaf(doc, nil, func(p trials.Path, text string) {
					fields[i][name+" "+p.String()] = text + decoded(o, p, text)
				})
			}
		}
	}
	var texts [2]strings.Builder
	var lacks [2]bool
	l := &leaves{}
	for i := range fields {
		for where, text := range fields[i] {
			if other, has := fields[1-i][where]; !has || other != text {
				texts[i].WriteString("\n" + text + "\n")
				lacks[1-i], l.flipped = lacks[1-i] || !has, l.flipped || has && text == "true"
			}
		}
	}
	l.lost, l.gained = texts[0].String(), texts[1].String()
	l.fewer, l.more = lacks[1], lacks[0]
	return l
}

func decoded(o manifest.Object, p trials.Path, text string) string {
	if !mask.IsSecret(o.APIVersion, o.Kind) || p[0].Key != "data" {
		return ""
	}
	return "\n" + secrecy.Decoded(text)
}

// distinctive is the length from which a text is not likely to be in an object by chance.
const distinctive = 5

// gains reports whether a setting's text has turned up in the objects, so that no render is needed to clear it.
func (l *leaves) gains(s *setting) bool {
	v := s.values[0]
	return len(v.Text) >= distinctive && !v.IsSwitch() &&
		strings.Count(l.gained, v.Text) > strings.Count(l.lost, v.Text)
}

// loses reports whether the objects have changed as they would if a setting were no longer read.
func (l *leaves) loses(s *setting) bool {
	if v := s.values[0]; v.IsSwitch() {
		return l.flipped || l.fewer && !v.IsOff() || l.more && v.IsOff() && !v.File.IsDefaults
	}
	return slices.ContainsFunc(s.values, func(v *trials.Value) bool {
		return !v.IsBlank() && trials.CountParts(l.lost, v.Text) > trials.CountParts(l.gained, v.Text)
	})
}
