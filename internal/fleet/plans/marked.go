package plans

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// anySource gives the same outputs under every name.
type anySource struct{ set *outputs.Set }

func (s anySource) Outputs(context.Context, outputs.Ref) (*outputs.Set, error) { return s.set, nil }

func (anySource) Used(outputs.Ref, []string) {}

// standing is how a plan bears on the marks of one source, if it is for that source.
type standing struct {
	// The plan changes the outputs of moved and of mayMove, but only the first hold what it starts from. Those in
	// behind differ from an output that it leaves as it is.
	moved, mayMove, behind []string
	// agrees is set if a mark holds what the plan starts from, and lacks if one names an output that the plan has not.
	agrees, lacks bool
}

// marked is for a plan that names no source, and so moves no mark. It finds those that an update would move if the plan
// were for their source. Two states may have the same outputs, so only the caller can say which it is.
func (p Plan) marked(side *fleet.Result, given sources.Given) (findings []check.Finding) {
	all := p.standings(marksOf(side))
	maps.DeleteFunc(all, func(source string, s *standing) bool { return given[source].NextLock && s.moved == nil })
	some := func(test func(*standing) bool) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(all)), test)
	}
	// The environments of one module have the same outputs, and their values tell them apart.
	movesAny := some(func(s *standing) bool { return s.moved != nil })
	fitsAny := some(func(s *standing) bool { return s.agrees && !s.lacks && s.behind == nil })
	warn := func(format string, of func(*standing) []string) {
		var places, flags []string
		for _, source := range slices.Sorted(maps.Keys(all)) {
			if found := of(all[source]); len(found) > 0 {
				places, flags = append(places, found...), append(flags, "--plan "+source+"="+p.file)
			}
		}
		if places != nil {
			findings = append(findings, check.Finding{Rule: check.MarkedValue}.With(check.Warning, format,
				check.Some(slices.Compact(slices.Sorted(slices.Values(places)))), strings.Join(flags, " or ")))
		}
	}
	warn("the plan also changes what is marked at %s; to see what the update does, pass %s",
		func(s *standing) []string { return s.moved })
	warn("an update may change what is marked at %s, whose values do not show whether the plan is for their source; "+
		"if it is, pass %s", func(s *standing) []string {
		switch {
		case s.moved == nil && movesAny:
			return nil
		case s.moved == nil && (fitsAny || s.lacks):
			return s.mayMove
		}
		return slices.Concat(s.mayMove, s.behind)
	})
	return findings
}

// standings are by source. Each placeholder is looked up by itself, since the others may be of other states.
func (p Plan) standings(all []*marks.Mark) map[string]*standing {
	resolver := func(set *outputs.Set) *marks.Resolver {
		return marks.NewResolver(context.Background(), anySource{set}, nil)
	}
	flipped := Plans{"plan": p}.supposing(nil, func(u unknown) any {
		if u.isBool() {
			return u.was == false
		}
		return u.likely()
	})
	before, outcomes := resolver(p.Before), []*marks.Resolver{resolver(p.After), resolver(flipped["plan"].Set)}
	bySource := map[string]*standing{}
	for _, m := range all {
		names := marks.Sources(m)
		agrees := m.IsFrom(before)
		isReached := len(names) == 1 && m.IsFrom(outcomes[0]) && m.IsFrom(outcomes[1])
		for _, source := range names {
			s, changes, has := cmp.Or(bySource[source], &standing{}), false, true
			for _, part := range m.Placeholders() {
				if part.Path[0] == source {
					was := before.Gives(part)
					differs := func(r *marks.Resolver) bool { return !reflect.DeepEqual(r.Gives(part), was) }
					changes = changes || slices.ContainsFunc(outcomes, differs)
					has = has && p.Before.Outputs[part.Path[1]].Value != nil
				}
			}
			switch {
			case isReached:
			case changes && agrees:
				s.moved = append(s.moved, m.String())
			case changes:
				s.mayMove = append(s.mayMove, m.String())
			case has && len(names) == 1:
				s.behind = append(s.behind, m.String())
			}
			bySource[source], s.agrees, s.lacks = s, s.agrees || agrees, s.lacks || !has
		}
	}
	return bySource
}

// marksOf lists the marks in the files that a side's Applications are made from.
func marksOf(side *fleet.Result) (all []*marks.Mark) {
	seen := map[fleet.File]bool{}
	add := func(files []fleet.File) {
		for _, file := range files {
			if !seen[file] && marks.IsYAML(file.Name) {
				text, _ := file.Read() // What cannot be read was only looked for.
				all, seen[file] = append(all, marks.Parse(file.Name, text).Marks...), true
			}
		}
	}
	met := map[fleet.Subject]bool{}
	for _, app := range side.Applications {
		for _, source := range app.Sources {
			add(source.Files())
		}
		for _, subject := range app.Ancestors {
			if !met[subject] {
				met[subject] = true
				add(side.FilesOf(subject))
			}
		}
	}
	return all
}
