package inject

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// use is an output that went into a render.
type use struct {
	digest string
	data   any
}

// usesOf is empty unless the rollout setting needs to know.
func (in *Injector) usesOf(p *placeholder.Placeholder, data any) []use {
	if !in.inputs.Rollout {
		return nil
	}
	encoded, _ := manifest.EncodeJSON(data) // It was decoded from JSON.
	return []use{{fmt.Sprintf("%x", sha256.Sum256(append([]byte(p.String()), encoded...))), data}}
}

// uses is a set of them, by digest.
type uses struct {
	index secrecy.Index
	// stored is true for one that was put straight into the data of a ConfigMap or Secret.
	stored map[string]bool
}

func (u *uses) add(added []use, stored bool) {
	for _, one := range added {
		if u.stored == nil {
			u.stored = map[string]bool{}
		}
		was, known := u.stored[one.digest]
		if u.stored[one.digest] = was || stored; !known {
			u.index.Add(one.digest, one.data)
		}
	}
}

func (s *Scope) record(v value, at fieldSchema) {
	s.uses.add(v.uses, at.stored)
	s.noteLongNumbers(v.data)
	s.sensitive = s.sensitive || v.sensitive
}

// Sensitive reports whether a sensitive output went into the scope.
func (s *Scope) Sensitive() bool { return s.sensitive }

// Mark notes on each ConfigMap and Secret which of the scope's outputs it holds.
func (s *Scope) Mark(objects []manifest.Object) error {
	s.in.mu.Lock()
	defer s.in.mu.Unlock()
	if len(s.uses.stored)+len(s.in.shown.stored) == 0 {
		return nil
	}
	for i, object := range objects {
		if kind := object.GroupKind(); kind != "/ConfigMap" && kind != "/Secret" {
			continue
		}
		doc, err := object.Document()
		if err != nil {
			return err
		}
		held := map[string]bool{}
		if len(objects) == 1 {
			maps.Copy(held, s.uses.stored)
			maps.DeleteFunc(held, func(_ string, stored bool) bool { return !stored })
		}
		search := func(text string, shortest int) {
			found := slices.Concat(s.uses.index.Find(text, shortest), s.in.shown.index.Find(text, shortest))
			for _, digest := range found {
				held[digest] = true
			}
		}
		for _, field := range []string{"data", "stringData", "binaryData"} {
			for key, content := range manifest.Child(doc, field) {
				search(key, secrecy.Distinctive)
				manifest.EachText(content, false, func(text string) { search(text, 1) })
				if field == "data" {
					search(secrecy.Decoded(content), 1)
				}
			}
		}
		objects[i].Outputs = append(objects[i].Outputs, slices.Sorted(maps.Keys(held))...)
	}
	return nil
}
