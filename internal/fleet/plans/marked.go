package plans

import (
	"context"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// anySource gives the same outputs under every name.
type anySource struct{ set *outputs.Set }

func (s anySource) Outputs(context.Context, outputs.Ref) (*outputs.Set, error) { return s.set, nil }

func (anySource) Used(outputs.Ref, []string) {}

// marked is for a plan that names no source, and so moves no mark. It finds those that the apply would leave behind if
// the plan were for their source. Two states may have the same outputs, so only the caller can say which it is.
func (p Plan) marked(side *fleet.Result) []check.Finding {
	resolver := func(set *outputs.Set) *marks.Resolver {
		return marks.NewResolver(context.Background(), anySource{set}, nil)
	}
	before, after := resolver(p.Before), resolver(p.After)
	var places, flags []string
	for _, m := range marksOf(side) {
		if m.IsFrom(before) && !m.IsFrom(after) {
			places = append(places, m.String())
			for _, source := range marks.Sources(m) {
				flags = append(flags, "--plan "+source+"="+p.file)
			}
		}
	}
	if places == nil {
		return nil
	}
	slices.Sort(flags)
	return []check.Finding{check.Finding{Rule: check.MarkedValue}.With(check.Warning,
		"the plan also changes what is marked at %s; to see what the update does, pass %s",
		check.Some(places), strings.Join(slices.Compact(flags), " or "))}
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
