package fleet

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Usage is what the Applications and generators of some results took from Terraform.
type Usage struct {
	uses     []use
	standIns map[string]string
}

type use struct {
	local.Use
	user Subject
	// source is nil for a generator.
	source *Source
}

// UsageOf takes the stand-ins that the results were rendered with.
func UsageOf(standIns map[string]string, results ...*Result) Usage {
	usage := Usage{standIns: standIns}
	for _, result := range results {
		usage.uses = append(usage.uses, result.generatorUses...)
		for _, app := range result.Applications {
			for _, source := range app.Sources {
				for _, u := range source.Uses() {
					usage.uses = append(usage.uses, use{u, Subject{ApplicationKind, app.Name}, source})
				}
			}
		}
	}
	return usage
}

// generatorUses reads the sources from the input of Bowline's generator, which passes on all their outputs.
func generatorUses(set Subject, input json.RawMessage) (uses []use) {
	doc, _ := manifest.ParseJSON(input) // The generator refuses a faulty input.
	fields, _ := doc.(manifest.Map)
	add := func(ref outputs.Ref, names ...string) {
		workspace := cmp.Or(ref.Workspace, backend.DefaultWorkspace)
		u := local.Use{Ref: ref, Source: ref.Name, Workspace: workspace, Names: names, Whole: names == nil}
		uses = append(uses, use{Use: u, user: set})
	}
	sources, _ := fields["outputs"].([]any)
	for _, source := range sources {
		name, _ := source.(string)
		entry, _ := source.(manifest.Map)
		add(outputs.Ref{
			Name:      cmp.Or(name, manifest.String(entry, "source")),
			Workspace: manifest.String(entry, "workspace"), Namespace: manifest.String(entry, "namespace"),
			Stack: manifest.String(entry, "stack"),
		})
	}
	if source, output, ok := strings.Cut(manifest.String(fields, "forEach"), "."); ok {
		output, _, _ = strings.Cut(output, ".")
		add(outputs.Ref{Name: source}, output)
	}
	return uses
}

// States lists the states that a stand-in was used in place of.
func (u Usage) States(standIn string) []string {
	states := map[string]bool{}
	for _, use := range u.uses {
		if !use.Idle() && use.StandIn(u.standIns) == standIn {
			states[use.State()] = true
		}
	}
	return slices.Sorted(maps.Keys(states))
}

// Known lists the keys that a stand-in could have.
func (u Usage) Known() (keys []string) {
	for _, use := range u.uses {
		name := path.Join(cmp.Or(use.Ref.From, use.Ref.Name), use.Ref.Stack)
		if use.Workspace == backend.DefaultWorkspace {
			keys = append(keys, name)
		} else {
			keys = append(keys, name+"/"+use.Workspace)
		}
	}
	return keys
}

// ByRender reports whether a render read a source or a stand-in of this name, in any workspace.
func (u Usage) ByRender(name string) bool {
	return slices.ContainsFunc(u.uses, func(use use) bool {
		return use.source != nil && (use.Source == name || use.StandIn(u.standIns) == name)
	})
}

// ByGenerator reports whether an ApplicationSet's generator reads a source.
func (u Usage) ByGenerator(source string) bool {
	return slices.ContainsFunc(u.uses, func(use use) bool { return use.source == nil && use.Ref.Name == source })
}

// Output is one output of one state, and what uses it.
type Output struct {
	// Source is the operator's name for the state, or the path of its file or module; then any workspace.
	Source string `json:"source"`
	Name   string `json:"name"`
	// Missing is set for an output that is looked up, and that the state does not have.
	Missing bool   `json:"missing,omitempty"`
	UsedBy  []User `json:"usedBy"`
}

// User is an Application, or an ApplicationSet whose generator passes the output on.
type User struct {
	Subject
	// Files are those of the files it read that name the output. There are none if only the Application does.
	Files []string `json:"files"`
}

// Outputs lists, in order, every output of the states that were read, and of others, whose names are given.
func (u Usage) Outputs(others map[string][]string) []Output {
	all, known := map[[2]string]*Output{}, maps.Clone(others)
	entry := func(state, name string) *Output {
		key := [2]string{state, name}
		if all[key] == nil {
			all[key] = &Output{Source: state, Name: name, UsedBy: []User{}}
		}
		return all[key]
	}
	for _, use := range u.uses {
		names := slices.Concat(known[use.State()], use.Outputs)
		known[use.State()] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	for state, names := range known {
		for _, name := range names {
			entry(state, name)
		}
	}
	for _, use := range u.uses {
		names := use.Names
		if use.Whole {
			names = known[use.State()]
		}
		files := use.filesNaming(names)
		for _, name := range names {
			output := entry(use.State(), name)
			_, exists := slices.BinarySearch(known[use.State()], name)
			output.Missing = !exists
			if last := len(output.UsedBy) - 1; last < 0 || output.UsedBy[last].Subject != use.user {
				output.UsedBy = append(output.UsedBy, User{use.user, []string{}})
			}
			user := &output.UsedBy[len(output.UsedBy)-1]
			user.Files = append(user.Files, files[name]...)
			slices.Sort(user.Files)
			user.Files = slices.Compact(user.Files)
		}
	}
	sorted := []Output{}
	for _, output := range all {
		slices.SortFunc(output.UsedBy, func(a, b User) int { return cmp.Compare(a.Name, b.Name) })
		sorted = append(sorted, *output)
	}
	slices.SortFunc(sorted, func(a, b Output) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

var (
	templateAction = regexp.MustCompile(`(?s){{.*?}}`)
	outputName     = regexp.MustCompile(`[\w-]+`)
)

// filesNaming says where the outputs that the render used are written. The render decides what is used; this
// only points to the place: the files with a placeholder for it, and the templates that have its name in an action.
func (u use) filesNaming(names []string) map[string][]string {
	files := map[string][]string{}
	if u.source == nil || len(names) == 0 {
		return files
	}
	u.source.EachFile(func(file string, data []byte) {
		named := map[string]bool{}
		for line := range strings.Lines(string(data)) {
			parts, _ := placeholder.Parse(line) // What is malformed names nothing.
			for _, part := range parts {
				if p := part.Placeholder; p != nil && p.Kind != placeholder.Var && p.Path[0] == u.Ref.Name {
					named[p.Path[1]] = true
				}
			}
		}
		if strings.HasSuffix(file, ".gotmpl") || strings.Contains(file, "helmfile") {
			for _, action := range templateAction.FindAll(data, -1) {
				for _, word := range outputName.FindAll(action, -1) {
					named[string(word)] = true
				}
			}
		}
		for _, name := range names {
			if named[name] {
				files[name] = append(files[name], file)
			}
		}
	})
	return files
}
