package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/suggest"
)

// Kind describes one type of backend block. A nested setting is written with a dot.
type Kind struct {
	Name string
	// Place holds the settings that tell one state on a server from another.
	Place map[string]PlaceSetting
	// Server names the server that a read would ask, without credentials. It returns "" if neither
	// ServerSettings nor the environment names one, and may be nil.
	Server         func(Settings) string
	ServerSettings []string
	// HasDefaultServer says that a block without ServerSettings still means one certain server.
	HasDefaultServer bool

	// Required, Optional and Secret are the settings that are read, beside those of Place.
	// The values of the Secret ones are removed from errors.
	Required, Optional, Secret []string
	// Ignored are accepted, so that a block can be copied whole, but mean nothing to a reader.
	Ignored []string
	// Lists and Maps are the settings that are read as such. The others are scalars, or hold nested settings.
	Lists, Maps []string

	// InDir makes the files that the settings name relative to a directory. It may be nil.
	InDir func(s Settings, dir string) Settings
	// FullWorkspace gives the server's name for a workspace that has two spellings. It may be nil.
	FullWorkspace func(s Settings, workspace string) string
	Open          func(ctx context.Context, s Settings) (Backend, error)
}

// PlaceSetting is one of the settings that say where on a server a state is.
type PlaceSetting struct {
	// Variable and then Default stand for a setting that is absent.
	Variable, Default string
	// MayBeEmpty says that an empty value is a place of its own, and not an absent one.
	MayBeEmpty bool
	// Clean gives one spelling for all that mean the same place. It may be nil.
	Clean func(string) string
}

// Value returns what a read uses for the setting, whose name is given.
func (p PlaceSetting) Value(s Settings, name string) string {
	if _, written := s[name]; written && p.MayBeEmpty {
		return s.Text(name)
	}
	return cmp.Or(s.Text(name), os.Getenv(p.Variable), p.Default)
}

var kinds = map[string]Kind{}

// Register makes kinds available. It is called only while the program starts, so that the packages
// that read sources need not import every cloud's SDK.
func Register(all ...Kind) {
	for _, kind := range all {
		kinds[kind.Name] = kind
	}
}

// Lookup finds a registered kind.
func Lookup(name string) (Kind, bool) {
	kind, ok := kinds[name]
	return kind, ok
}

// Connect checks the settings, and opens the backend.
func (k Kind) Connect(ctx context.Context, s Settings) (Backend, error) {
	if err := cmp.Or(k.CheckRequired(s), k.checkTypes(s)); err != nil {
		return nil, err
	}
	return k.Open(ctx, s)
}

// Locates reports whether a setting has a say in which state is read.
func (k Kind) Locates(name string) bool {
	return overlaps(slices.AppendSeq(slices.Clone(k.ServerSettings), maps.Keys(k.Place)), name)
}

// Reads reports whether a read uses a setting at all.
func (k Kind) Reads(name string) bool { return overlaps(k.readSettings(), name) }

// IsSecret reports whether a setting's value must stay out of errors.
func (k Kind) IsSecret(name string) bool { return among(k.Secret, name) }

// IsCollection reports whether a setting takes a list, a map or nested settings.
func (k Kind) IsCollection(name string) bool {
	return slices.Contains(k.Lists, name) || k.isObject(name)
}

func (k Kind) isObject(name string) bool {
	isInside := func(other string) bool { return strings.HasPrefix(other, name+".") }
	return slices.Contains(k.Maps, name) || slices.ContainsFunc(k.readSettings(), isInside)
}

func (k Kind) readSettings() []string {
	return slices.Concat(slices.Collect(maps.Keys(k.Place)), k.Required, k.Optional, k.Secret)
}

// CheckNames refuses a setting that the kind does not have.
func (k Kind) CheckNames(s Settings) error {
	known := slices.Concat(k.readSettings(), k.Ignored)
	var problems []error
	for _, name := range s.Names() {
		if !among(known, name) && (!k.isObject(name) || s.Text(name) != "") {
			hint := suggest.Hint(name, known)
			problems = append(problems, fmt.Errorf("the %s backend has no setting %q%s", k.Name, name, hint))
		}
	}
	return errors.Join(problems...)
}

// CheckRequired refuses settings that lack one the kind needs.
func (k Kind) CheckRequired(s Settings) error {
	var missing []string
	for _, name := range k.Required {
		if s.Text(name) == "" {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the %s backend needs %s", k.Name, strings.Join(missing, " and "))
	}
	return nil
}

// checkTypes refuses a value of the wrong type, which a read would take for an absent one.
func (k Kind) checkTypes(s Settings) error {
	read := k.readSettings()
	for _, name := range slices.Sorted(slices.Values(slices.Concat(read, slices.Collect(maps.Keys(s))))) {
		switch v, isObject := s.value(name), k.isObject(name); {
		case isObject && (v.Text != "" || len(v.List) > 0):
			return fmt.Errorf(`%s must be an object, such as {name = "value"}`, name)
		case isObject || !slices.Contains(read, name):
		case slices.Contains(k.Lists, name) && len(v.Block) > 0:
			return fmt.Errorf("%s must be a list", name)
		case !slices.Contains(k.Lists, name) && len(v.Block)+len(v.List) > 0:
			return fmt.Errorf("%s must be a single value", name)
		}
	}
	return nil
}

// among reports whether a setting is one of keys, or inside one.
func among(keys []string, name string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return name == key || strings.HasPrefix(name, key+".") })
}

// overlaps reports whether a setting is among keys, or holds one of them.
func overlaps(keys []string, name string) bool {
	return among(keys, name) || slices.ContainsFunc(keys, func(key string) bool { return among([]string{name}, key) })
}
