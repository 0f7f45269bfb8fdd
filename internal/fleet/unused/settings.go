package unused

import (
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/render/settings"
)

// setting is one key of some values. It has several values if it is in the items of a list.
type setting struct {
	// key is as a chart would know it, and under says where in the file its values start.
	key, under string
	rule       *rule
	// depth is the length of the path to where they start.
	depth  int
	values []*trials.Value
}

func (s *setting) file() *trials.File { return s.values[0].File }

// id is the same for the setting before and after a change to its value.
func (s *setting) id() [3]string { return [3]string{s.file().Slot, s.under, s.key} }

// pair is the same wherever an app-of-apps or a shared file brings a setting.
func (s *setting) pair() [2]string { return [2]string{s.key, s.values[0].Text} }

// list is the key as far as the first list in it.
func (s *setting) list() string {
	key, _, _ := strings.Cut(s.key, "[]")
	return key
}

// holder is the key as far as its last dot, with that.
func holder(key string) string { return key[:strings.LastIndexByte(key, '.')+1] }

// isLent reports whether an anchor lends it to other places.
func (s *setting) isLent() bool { return len(s.values[0].Anchors) > 0 }

// isOwnDefault is false for what an umbrella chart gives to the charts that it depends on.
func (s *setting) isOwnDefault() bool {
	return s.file().IsDefaults && (len(s.file().Subcharts) > 0 || !s.values[0].IsForDependency())
}

func (s *setting) isSwitch() bool { return s.values[0].IsSwitch() }

// rule says where a kind of file has values. Anything else in it is for a tool, and need not reach an object.
type rule struct {
	// at is the end of the path to them. A star is any item, and any other [NAME] the item of that name.
	at []string
	// then, if set, is the key that holds the value of an item whose name is the setting's key.
	then []string
	// textOnly is set where anything but text is refused, whether or not it is used.
	textOnly bool
	// broken is what to put there to see whether the place is used at all: a render that uses it fails.
	broken string
	// isImage and isParameter are for what no chart reads.
	isImage, isParameter bool
}

var (
	wholeFile = &rule{}

	ofSource = []*rule{
		{at: []string{"helm", "values"}}, {at: []string{"helm", "valuesObject"}},
		{at: []string{"helm", "parameters", "*"}, then: []string{"value"}, textOnly: true},
		{at: []string{"parameters", "[helm.values]", "string"}},
		{at: []string{"parameters", "[helmfile.stateValues]", "string"}},
	}
	ofSet = []*rule{
		{at: []string{"list", "elements", "*"}, isParameter: true},
		{at: []string{"clusters", "values"}, isParameter: true, textOnly: true},
		{at: []string{"git", "values"}, isParameter: true, textOnly: true},
	}
	ofKustomization = []*rule{
		{at: []string{"helmCharts", "*", "valuesInline"}},
		{at: []string{"images", "*"}, then: []string{"newTag", "newName", "digest"}, textOnly: true, isImage: true},
	}
	ofSettings = []*rule{{at: []string{"helm", "values"}}, {at: []string{"helmfile", "stateValues"}}}
	ofHelmfile = []*rule{
		{at: []string{"values", "*"}, broken: "0"},
		{at: []string{"set", "*"}, then: []string{"value"}, textOnly: true, broken: `{name: "a[b]", value: c}`},
	}
)

// helmfileKeys are those at the top of a state file. The same file may be named anything.
var helmfileKeys = []string{"releases", "environments", "helmfiles", "bases", "helmDefaults", "repositories"}

func rulesFor(step *fleet.Step, f *trials.File) []*rule {
	switch name := path.Base(f.Name); {
	case step.Kind == fleet.SetKind && f.IsManifest:
		return ofSet
	case f.IsManifest, strings.HasPrefix(name, ".argocd-source"):
		return ofSource
	case step.Kind == fleet.SetKind, f.Packaged, f.Data, f.Ciphertext != nil, f.IsTemplate,
		name == "Chart.yaml", name == "requirements.yaml", f.IsEncrypted():
		return nil
	case slices.Contains(argocd.KustomizationNames, name):
		return ofKustomization
	case name == settings.FileName:
		return ofSettings
	case f.IsDefaults:
	case strings.Contains(f.Name, "helmfile.d/"), strings.HasPrefix(name, "helmfile"), hasTopKey(f, helmfileKeys...):
		return ofHelmfile
	case hasTopKey(f, "extends", "helm", "helmfile"):
		// It may be a file of settings that bowline.yaml extends.
		return ofSettings
	}
	return []*rule{wholeFile}
}

func hasTopKey(f *trials.File, keys ...string) bool {
	return slices.ContainsFunc(f.Values(), func(v *trials.Value) bool { return slices.Contains(keys, v.Path[0].Key) })
}

// settingsOf lists those that a repository has written in a file.
func settingsOf(step *fleet.Step, f *trials.File) []*setting {
	if rules := rulesFor(step, f); len(rules) > 0 {
		return collect(f, rules)
	}
	return nil
}

func collect(f *trials.File, rules []*rule) (all []*setting) {
	known := map[[3]string]*setting{}
	for _, v := range f.Values() {
		for _, r := range rules {
			s := r.setting(v)
			if s == nil {
				continue
			}
			if first := known[s.id()]; first != nil {
				first.values = append(first.values, v)
			} else {
				known[s.id()], all = s, append(all, s)
			}
			break
		}
	}
	return all
}

// setting is nil if the rule does not cover the value.
func (r *rule) setting(v *trials.Value) *setting {
	depth := r.depthIn(v.Path)
	if depth < 0 || depth == len(v.Path) || v.Path[depth].IsItem || r == wholeFile && v.Kind != "" ||
		slices.ContainsFunc(v.Path[depth+1:], func(s trials.Segment) bool { return s.InText }) {
		return nil
	}
	s := &setting{
		key: v.Path[depth:].Keys(), under: v.Path[:depth].ByName(), rule: r, depth: depth, values: []*trials.Value{v},
	}
	if r.isParameter {
		// A template may use a parameter for only one of the elements.
		s.under = v.Path[:depth].Keys()
	}
	if r.then != nil {
		if !slices.Contains(r.then, s.key) {
			return nil
		}
		s.key = v.Path[depth-1].Name
	}
	return s
}

// depthIn is the length of the start of a path that ends as the rule says, or -1.
func (r *rule) depthIn(p trials.Path) int {
	matches := func(s trials.Segment, want string) bool {
		return s.IsItem && (want == "*" || want == "["+s.Name+"]") || !s.IsItem && s.Key == want
	}
	for depth := len(r.at); depth <= len(p); depth++ {
		if slices.EqualFunc(p[depth-len(r.at):depth], r.at, matches) {
			return depth
		}
	}
	return -1
}
