package unused

import (
	"context"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
)

// side is an Application or an ApplicationSet on one side of a change. It reads a file only when that is needed.
type side struct {
	ctx    context.Context
	step   *fleet.Step
	inputs []fleet.Input
	// bench lacks the archives until whole is called.
	bench   *trials.Bench
	isWhole bool
	parsed  map[*trials.File][]*setting
	// declared has the keys of the charts' defaults.
	declared map[string][]*setting

	// left is the number of renders that the run may still use.
	left *int
	// repeats is set once a render has worked, and obstacle once there can be no more.
	repeats  bool
	obstacle obstacle
	// untried are the settings that the obstacle has left in doubt, and unreached those that no render came to.
	untried, unreached []*setting
	// effects has what earlier renders have shown, by the question that they answered.
	effects map[[3]string]bool
}

func (c *checker) newSide(step *fleet.Step) *side {
	s := &side{
		ctx: c.ctx, step: step, inputs: step.Inputs(c.ctx), parsed: map[*trials.File][]*setting{}, left: &c.left,
		effects: map[[3]string]bool{},
	}
	s.bench = trials.Open(step, slices.DeleteFunc(slices.Clone(s.inputs), fleet.Input.IsArchive))
	return s
}

// whole lists every file, with those in the charts' archives.
func (s *side) whole() []*trials.File {
	if !s.isWhole {
		s.isWhole = true
		s.bench.Add(slices.DeleteFunc(slices.Clone(s.inputs), func(in fleet.Input) bool { return !in.IsArchive() }))
	}
	return s.bench.Files
}

func (s *side) settingsIn(f *trials.File) []*setting {
	if _, known := s.parsed[f]; !known {
		s.parsed[f] = settingsOf(s.step, f)
	}
	return s.parsed[f]
}

// settings are all that the repository has written.
func (s *side) settings() (all []*setting) {
	for _, f := range s.bench.Files {
		all = append(all, s.settingsIn(f)...)
	}
	return all
}

// defaults has the charts' own values, by their keys from the top chart. A list counts as one value.
func (s *side) defaults() map[string][]*setting {
	if s.declared != nil {
		return s.declared
	}
	s.declared = map[string][]*setting{}
	for _, f := range s.whole() {
		if !f.IsDefaults {
			continue
		}
		for _, d := range collect(f, []*rule{wholeFile}) {
			key := d.list()
			if !strings.HasPrefix(key, "global.") {
				key = strings.Join(append(slices.Clip(f.Subcharts), key), ".")
			}
			s.declared[key] = append(s.declared[key], d)
		}
	}
	return s.declared
}

// declares reports whether a chart has a default for a setting, or for something in an empty one.
func (s *side) declares(set *setting) bool {
	if set.values[0].IsBlank() && !set.rule.isImage && !set.rule.isParameter {
		for key := range s.defaults() {
			if strings.HasPrefix(key, set.key+".") {
				return true
			}
		}
	}
	return slices.ContainsFunc(s.defaultsAt(set, len(set.list())), func(d *setting) bool {
		return d.key[len(d.list()):] == set.key[len(set.list()):]
	})
}

// declaredHolder is the length of the path to the list or the empty map that a chart has as a default for what holds a
// setting, or 0.
func (s *side) declaredHolder(set *setting) int {
	path := set.values[0].Path
	for end := set.depth + 1; set.rule.then == nil && end < len(path); end++ {
		if len(s.defaultsAt(set, len(path[set.depth:end].Keys()))) > 0 {
			return end
		}
	}
	return 0
}

// defaultsAt are those for the first bytes of a setting's key, apart from any in its own file.
func (s *side) defaultsAt(set *setting, length int) []*setting {
	if set.rule.isImage || set.rule.isParameter {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.defaults()[set.key[:length]]), func(d *setting) bool {
		return d.file().Slot == set.file().Slot
	})
}

// hasDefault reports whether a chart has one for a setting, or for what holds it.
func (s *side) hasDefault(set *setting) bool {
	for end := range len(set.key) + 1 {
		if (end == len(set.key) || set.key[end] == '.' || set.key[end] == '[') && len(s.defaultsAt(set, end)) > 0 {
			return true
		}
	}
	return false
}
