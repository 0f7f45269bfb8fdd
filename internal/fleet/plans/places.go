package plans

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// spelling is an identifier as it is, or in base64.
type spelling struct {
	text    string
	encoded bool
}

// places are where some files have an identifier.
type places struct {
	// unmarked has each under several keys, which leave out more and more of its field. The zero key has them all.
	unmarked map[marks.Field][]marks.Place
	// pinned is a mark at a revision that no update reaches.
	pinned *marks.Place
}

func (p *places) add(place marks.Place, fields []marks.Field) {
	keys := []marks.Field{{}}
	for _, f := range fields {
		keys = append(keys, likeFields(f, place.File)...)
		keys = append(keys, marks.Field{Kind: f.Kind, Name: f.Name})
	}
	for _, key := range keys {
		if all := p.unmarked[key]; len(all) == 0 || all[len(all)-1] != place {
			p.unmarked[key] = append(all, place)
		}
	}
}

// likeFields are the field itself, the same in an object that a render has renamed, its key in its file, and its text.
func likeFields(f marks.Field, file string) []marks.Field {
	key := f.Path[strings.LastIndexByte(f.Path, '.')+1:]
	return []marks.Field{
		f, {Kind: f.Kind, Path: f.Path, Text: f.Text}, {Name: path.Base(file), Path: key, Text: f.Text}, {Text: f.Text},
	}
}

// likeliest gives the places that best fit a field of an object, which the Application app holds or yields. Where
// nothing tells several apart, it gives them all.
func (p *places) likeliest(field marks.Field, origin, app string) []marks.Place {
	keys := slices.Insert(likeFields(field, origin), 3, marks.Field{Kind: fleet.ApplicationKind, Name: app})
	for _, key := range keys {
		if all := p.unmarked[key]; all != nil {
			return all
		}
	}
	return p.unmarked[marks.Field{}]
}

func (s *search) placesIn(subject fleet.Subject) map[spelling]*places {
	if known, has := s.inFilesOf[subject]; has {
		return known
	}
	files, all := s.side.FilesOf(subject), map[spelling]*places{}
	if app := s.apps[subject]; app != nil {
		for _, source := range app.Sources {
			files = append(files, slices.DeleteFunc(source.Files(), func(f fleet.File) bool {
				isState := func(use sources.Use) bool { return use.Source == f.Name }
				return path.Base(f.Name) == outputs.LockFile || slices.ContainsFunc(source.Uses(), isState)
			})...)
		}
	}
	for _, file := range files {
		read := s.read(file)
		for _, found := range read.occurrences {
			p := cmp.Or(all[spelling{found.Text, found.Encoded}], &places{unmarked: map[marks.Field][]marks.Place{}})
			switch all[spelling{found.Text, found.Encoded}] = p; {
			case found.Marked && s.side.IsPinned(file):
				p.pinned = &found.Place
			case !found.Marked:
				p.add(found.Place, read.fields[found.Line])
			}
		}
	}
	s.inFilesOf[subject] = all
	return all
}

// contents are the identifiers in a file, and the fields on their lines.
type contents struct {
	occurrences []marks.Occurrence
	fields      map[int][]marks.Field
}

func (s *search) read(file fleet.File) contents {
	found, known := s.inFile[file]
	// A chart's README reaches no object. What cannot be read is a directory, or was only looked for.
	if !known && !slices.Contains([]string{".md", ".tf", ".tfstate", ".tgz"}, path.Ext(file.Name)) {
		text, _ := file.Read()
		lines := map[int]bool{}
		found.occurrences = marks.In(&s.retired, file.Name, text)
		for _, o := range found.occurrences {
			lines[o.Line] = true
		}
		if len(lines) > 0 {
			found.fields = marks.FieldsOn(file.Name, text, lines)
		}
		s.inFile[file] = found
	}
	return found
}
