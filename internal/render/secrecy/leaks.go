package secrecy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// Answer is what one render gave.
type Answer struct {
	Objects []manifest.Object
	// Digests are the hashes in the objects that no template made: Kustomize's, and the overlay's.
	Digests []string
}

// Check compares a render that has used secrets with the same render of their decoys.
type Check struct {
	Secrets   []Secret
	Recording *Recording
	// Decoy is the render with decoy 1, or nil if that failed.
	Decoy *Answer
	// Render makes one more, with the decoy of that number. It returns nil if that fails.
	Render func(decoy int) *Answer
}

// undecoyed spells the parts of a secret that a decoy leaves as they are, such as a bool.
func (s Secret) undecoyed() Spellings {
	var same []any
	manifest.EachText(s.Value, false, func(text string) {
		if decoyText(text, 1) == text {
			same = append(same, text)
		}
	})
	return SpellingsOf(same)
}

// RefuseLeaks fails if a secret can be read back from the answer, outside a Secret's data.
func (c Check) RefuseLeaks(real Answer) error {
	// If the decoy's render failed, every field is suspect.
	decoy := cmp.Or(c.Decoy, &Answer{})
	fields, decoyFields := real.without(decoy).publicFields(), decoy.without(&real).publicFields()
	suspects := differences(fields, decoyFields)
	// The search is a second line, for a branch that only the real secret takes.
	for _, secret := range c.Secrets {
		if leak, found := search(fields, suspects, secret.spellings().WithoutBools()); found {
			return leakError([]Secret{secret}, describe(leak, fields[leak], decoyFields))
		}
		if spellings := secret.undecoyed().WithoutBools(); len(spellings) > 0 {
			all := real.publicFields()
			if leak, found := search(all, differences(all, nil), spellings); found {
				return leakError([]Secret{secret}, describe(leak, all[leak], nil))
			}
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	if c.Decoy != nil {
		if err := c.compareDecoys(c.Decoy, 1); err != nil {
			return err
		}
	}
	// The real secret has passed a test that its decoys fail, such as for "Password=" in a connection string. What
	// the template does then is seen only by decoys that pass too.
	all := real.publicFields()
	for _, number := range wordDecoys(c.Secrets) {
		if decoy := c.Render(number); decoy != nil && len(differences(all, decoy.publicFields())) > 0 {
			if err := c.compareDecoys(decoy, number); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareDecoys tells a branch from a leak. Two decoys take the same side of a test such as eq, so a field
// that differs between them is made from the secret's text.
func (c Check) compareDecoys(decoy *Answer, number int) error {
	other := c.Render(number + 1)
	if other == nil {
		return nil
	}
	first, second := decoy.publicFields(), other.publicFields()
	leaks := differences(first, second)
	if len(leaks) == 0 {
		return nil
	}
	// A post-renderer or a helmBinary may draw random values that cannot be given to it again.
	if again := c.Render(number); again != nil {
		same := again.publicFields()
		leaks = slices.DeleteFunc(leaks, func(name fieldName) bool { return first[name].text != same[name].text })
	}
	if len(leaks) == 0 {
		return nil
	}
	return leakError(c.Secrets, describe(leaks[0], first[leaks[0]], second))
}

func search(fields map[fieldName]field, names []fieldName, spellings Spellings) (fieldName, bool) {
	// A short value, such as a user's name, is too likely to be some field's name too.
	inKeys := slices.DeleteFunc(slices.Clone(spellings), func(text string) bool { return len(text) < Distinctive })
	for _, name := range names {
		if spellings.foundIn(fields[name].text) || inKeys.foundIn(name.path) {
			return name, true
		}
	}
	return fieldName{}, false
}

// describe says where a field is, as far as the other render has it too: a name or a key may be the leak.
func describe(name fieldName, leak field, others map[fieldName]field) string {
	if _, shared := others[name]; shared {
		return fmt.Sprintf("%s, from %s, at %s", leak.object, leak.object.Origin, name.path)
	}
	if _, shared := others[fieldName{name.object, "kind"}]; shared {
		return fmt.Sprintf("%s, from %s, in a key or a list", leak.object, leak.object.Origin)
	}
	return "an object of " + leak.object.Origin
}

func leakError(secrets []Secret, place string) error {
	var names []string
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return fmt.Errorf("%s is sensitive, but its value would show in %s; use a setting that puts it in a Secret's "+
		"data, such as a chart's existingSecret, or pick only the secret part of the output",
		strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " or "), place)
}

// Mask replaces each value of a Secret that depends on a secret. Without a decoy, that may be any.
func (c Check) Mask(real Answer) error {
	decoys := map[string]manifest.Map{}
	if c.Decoy != nil {
		for i, id := range c.Decoy.identities() {
			if object := c.Decoy.Objects[i]; isSecret(object) {
				decoys[id], _ = object.Document()
			}
		}
	}
	var known Spellings
	for _, secret := range c.Secrets {
		known = append(known, secret.undecoyed()...)
	}
	for _, digest := range c.Recording.secretDigests {
		known = append(known, digest[:min(len(digest), 8)])
	}
	for i, id := range real.identities() {
		if !isSecret(real.Objects[i]) {
			continue
		}
		err := real.Objects[i].Edit(func(doc manifest.Map) {
			for _, name := range secretFields {
				maskData(manifest.Child(doc, name), manifest.Child(decoys[id], name), known)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func maskData(data, decoy manifest.Map, known Spellings) {
	for i, key := range slices.Sorted(maps.Keys(data)) {
		text, _ := manifest.ScalarText(data[key])
		other, shared := decoy[key]
		if !reflect.DeepEqual(data[key], other) || known.foundIn(text) || known.foundIn(Decoded(text)) {
			data[key] = Masked
		}
		// The decoy has another key in its place, so the key is made from a secret too.
		if !shared && len(decoy) == len(data) {
			delete(data, key)
			data[fmt.Sprint(Masked, i)] = Masked
		}
	}
}

var secretFields = []string{"data", "stringData"}

func isSecret(object manifest.Object) bool { return object.GroupKind() == "/Secret" }
