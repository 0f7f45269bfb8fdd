package trials

import (
	"bytes"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/support/textfile"
)

// File is a text that a step has read: an input, a file of an archive, or the step's own manifest.
type File struct {
	fleet.Input
	IsManifest bool
	// IsTemplate is set for what is in a chart's templates or crds, and IsDefaults for a chart's values.yaml.
	IsTemplate, IsDefaults bool
	// Subcharts lead from the top chart to the one whose defaults these are.
	Subcharts []string
	// Text is empty for a file that is missing or binary.
	Text func() string
	// Values are in the order of the text. Only YAML and JSON have any.
	Values func() []*Value

	// unpacked is where it would be if every archive were unpacked in place.
	unpacked string
	member   *member
	actions  func() []span
	// secretData is where the text has the data of Secrets.
	secretData func() []mask.Span
	// chart is the Chart.yaml beside a chart's defaults.
	chart *File
	// aliases has the entries that hold one, by the name of its anchor.
	aliases map[string][]*entry
}

func newFile(in fleet.Input, unpacked string) *File {
	f := &File{Input: in, unpacked: unpacked, aliases: map[string][]*entry{}}
	f.Text = sync.OnceValue(func() string {
		data, _ := f.Read() // What cannot be read holds no value.
		if data = textfile.Decode(data); bytes.IndexByte(data, 0) >= 0 {
			return ""
		}
		return string(data)
	})
	f.Values = sync.OnceValue(f.scan)
	f.actions = sync.OnceValue(func() []span { return actionsOf(f.Text()) })
	f.secretData = sync.OnceValue(func() []mask.Span { return mask.DataIn(f.Text()) })
	return f
}

func filesOf(in fleet.Input) []*File {
	if in.IsArchive() {
		return unpack(in)
	}
	return []*File{newFile(in, in.Key)}
}

var hasKey = regexp.MustCompile(`:\s|":`)

// manifestFile writes the values that a manifest holds as text in a form whose own values can be found.
func manifestFile(step *fleet.Step) *File {
	f := newFile(fleet.Input{Slot: "manifest", From: "the " + step.String(), Read: func() ([]byte, error) {
		object := step.Manifest
		err := object.Edit(func(doc manifest.Map) {
			manifest.Visit(doc, func(fields manifest.Map) {
				for _, key := range []string{"values", "string", "patch"} {
					if text, _ := fields[key].(string); hasKey.MatchString(text) {
						fields[key] = asLiteral(text)
					}
				}
			})
		})
		return object.AppendYAML(nil), err
	}}, "")
	f.IsManifest = true
	return f
}

// asLiteral gives YAML the ends that a literal block needs.
func asLiteral(text string) string {
	text = strings.TrimRight(string(textfile.Clean([]byte(text))), " \t\n") + "\n"
	if strings.ContainsAny(text[:1], " \t\n") {
		return "#\n" + text
	}
	return text
}

// IsProse reports whether it is documentation or a schema, which charts carry and do not render.
func (f *File) IsProse() bool {
	name := path.Base(f.Name)
	return path.Ext(name) == ".md" || name == "values.schema.json" || name == "NOTES.txt"
}

// IsEncrypted reports whether it is a sops file as it is in Git, of which no byte can change.
func (f *File) IsEncrypted() bool {
	return f.Ciphertext == nil && strings.Contains(f.Text(), "ENC[AES256_GCM,")
}

// Position is the line and the column, in bytes, of an offset.
func (f *File) Position(offset int) (line, column int) {
	before := f.Text()[:offset]
	return strings.Count(before, "\n") + 1, offset - strings.LastIndexByte(before, '\n')
}

// Sealed is the file in Git that a plain text came from.
func (f *File) Sealed() *File {
	read := func() ([]byte, error) { return f.Ciphertext, nil }
	return newFile(fleet.Input{Name: f.Name, From: f.From, Read: read}, "")
}
