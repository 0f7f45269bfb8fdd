// Package marks is marked values: those that stand in a YAML file, with a comment that says which Terraform output
// they are from. It finds them, works out what their files should hold, and marks pasted copies. It renders nothing.
package marks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/manifest/inplace"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// Mark is a comment such as "# bowline: <tf:infra.host>", and the value that it stands on.
type Mark struct {
	Place
	// Template is what the comment says that the value is made from.
	Template string

	parts []placeholder.Part
	value *inplace.Value
}

// Place is a line of a file, which is named from the top of its checkout.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Problem is an error at a place.
type Problem struct {
	Place
	Err error
}

func (p Problem) Error() string { return p.String() + ": " + p.Err.Error() }

// join makes one error of some problems. It is nil for none.
func join(problems []Problem) error {
	// One source that cannot be read may be behind a thousand.
	const shown = 30
	var all []error
	for _, problem := range problems[:min(shown, len(problems))] {
		all = append(all, problem)
	}
	if len(problems) > shown {
		all = append(all, fmt.Errorf("and %d more", len(problems)-shown))
	}
	return errors.Join(all...)
}

// Placeholders are those of its template. Each names an output.
func (m *Mark) Placeholders() (all []*placeholder.Placeholder) {
	for _, part := range m.parts {
		if part.Placeholder != nil {
			all = append(all, part.Placeholder)
		}
	}
	return all
}

const prefix = "# bowline: "

var (
	// A mark may follow another comment on its line, and another may follow it.
	opening   = regexp.MustCompile(`(?:^|[ \t])#[ \t]*bowline:`)
	inComment = regexp.MustCompile(`#.*<tf:`)
	// nearMiss finds the word with which a comment, or a clause of one, starts.
	nearMiss = regexp.MustCompile(`(?i)(?:#|[,;] )[ \t@]*(b[a-z]+)[ \t]*[:=;-]*`)
	hash     = regexp.MustCompile(`(?:^|[ \t])#`)
	// namesOutput matches what follows "bowline:" in a mark that is written wrong, and not in a remark.
	namesOutput  = regexp.MustCompile(`<\w+[:.]|\btf:|^\s*(?:\S+\.\S+\s*)?(?:#|$)`)
	laterComment = regexp.MustCompile(`[ \t]#|$`)
)

// templateIn returns the text after a comment's "bowline:". That word may as well start a remark or, on a line of its
// own, follow a value that is commented out, and neither is a mark.
func templateIn(comment string, alone bool) (text string, isMark bool) {
	at := opening.FindStringIndex(comment)
	if at == nil || !namesOutput.MatchString(comment[at[1]:]) ||
		alone && (at[0] > 0 || !strings.Contains(comment, "<tf:")) {
		return "", false
	}
	return comment[at[1]:], true
}

// mayHaveMark reports whether a text is worth parsing for marks, misspelt ones included.
func mayHaveMark(text string) bool {
	return strings.Contains(text, "bowline:") || strings.Contains(text, "<tf:") && inComment.MatchString(text)
}

// isMisspelt takes a comment that is no mark. It holds only where that would be one but for its "bowline:", and is
// plainly meant as one: a template with no other words follows a near spelling, or the template is the whole comment
// and has the form of the value. Beside a placeholder, another is only a remark.
func isMisspelt(c inplace.Comment) bool {
	if c.On == nil || c.Alone || strings.Contains(c.On.Text(), "<tf:") {
		return false
	}
	const slips = 2
	for _, at := range nearMiss.FindAllStringSubmatchIndex(c.Text, maxHashes) {
		var m Mark
		hasWords := func(p placeholder.Part) bool { return strings.ContainsAny(p.Text, " \t") }
		if levenshtein.Distance(strings.ToLower(c.Text[at[2]:at[3]]), "bowline", nil) <= slips &&
			m.read(c.Text[at[1]:]) == nil && (!slices.ContainsFunc(m.parts, hasWords) || m.couldGive(c.On.Text())) {
			return true
		}
	}
	return slices.ContainsFunc(hash.FindAllStringIndex(c.Text, maxHashes), func(at []int) bool {
		var m Mark
		return m.read(c.Text[at[1]:]) == nil && m.couldGive(c.On.Text())
	})
}

// couldGive reports whether a value has all the text that the template has around its placeholders.
func (m *Mark) couldGive(value string) bool {
	return !slices.ContainsFunc(m.parts, func(p placeholder.Part) bool { return !strings.Contains(value, p.Text) })
}

// read takes the shortest template that is whole, since quotes and the argument of a filter may hold a #.
func (m *Mark) read(text string) (err error) {
	for _, end := range laterComment.FindAllStringIndex(text, maxHashes) {
		if m.Template, err = unquoted(strings.Trim(text[:end[0]], " \t")); err == nil {
			m.parts, err = placeholder.Parse(m.Template)
		}
		if err == nil {
			break
		}
	}
	isVar := func(p *placeholder.Placeholder) bool { return p.Kind != placeholder.Output || p.VarKeys != nil }
	switch {
	case err != nil:
		return err
	case len(m.Placeholders()) == 0:
		return errors.New("the mark names no output; write it as " + prefix + "<tf:SOURCE.OUTPUT>")
	case slices.ContainsFunc(m.Placeholders(), isVar):
		return errors.New("a mark cannot use a var, since its value is the same for every Application; write it out")
	}
	return nil
}

// maxHashes bounds the ends that are tried for one template.
const maxHashes = 64

func unquoted(template string) (text string, _ error) {
	if !strings.HasPrefix(template, `"`) && !strings.HasPrefix(template, "'") {
		return template, nil
	}
	var list []string
	if yaml.Unmarshal([]byte("["+template+"]"), &list) != nil || len(list) != 1 {
		return "", errors.New("the mark starts with a quote, so all of it must be one quoted text of YAML")
	}
	return list[0], nil
}

// commentFor is the mark that has a template.
func commentFor(template string) string {
	var bare Mark
	if bare.read(template) != nil || bare.Template != template {
		quoted, _ := manifest.EncodeJSON(template) // A string always encodes.
		return prefix + string(quoted)
	}
	return prefix + template
}

// fit returns what the value becomes for the result of its template. A number that fills quotes stays a text, as
// Kubernetes needs in a variable or a label, unless a filter names its type.
func (m *Mark) fit(data any) (any, error) {
	text, isScalar := manifest.ScalarText(data)
	namesType := func(f placeholder.Filter) bool { return f.Name == "number" || f.Name == "bool" }
	switch on := map[bool]string{true: "a map", false: "a list"}[m.value.IsMap()]; {
	case len(m.value.Items) > 0 && shapeOf(data) != on:
		if m.value.IsFlow() {
			on = "all that is in the brackets"
		}
		return nil, fmt.Errorf("the mark stands on %s, but gives %s, which would replace all of it; put the mark "+
			"after the value that it is for, on a line that has no other, or else delete what is there",
			on, shapeOf(data))
	case isScalar && m.value.IsText() && !slices.ContainsFunc(m.Placeholders()[0].Filters, namesType):
		return text, nil
	}
	return keepingTexts(m.value, data), nil
}

func shapeOf(data any) string {
	switch data.(type) {
	case manifest.Map:
		return "a map"
	case []any:
		return "a list"
	}
	return "one value"
}

// keepingTexts does the same for the entries of a map, at any depth.
func keepingTexts(v *inplace.Value, data any) any {
	fields, isMap := data.(manifest.Map)
	if !isMap || !v.IsMap() {
		return data
	}
	fields = maps.Clone(fields)
	for _, item := range v.Items {
		if text, isScalar := manifest.ScalarText(fields[item.Key]); isScalar && item.IsText() {
			fields[item.Key] = text
		} else if child, has := fields[item.Key]; has {
			fields[item.Key] = keepingTexts(item, child)
		}
	}
	return fields
}
