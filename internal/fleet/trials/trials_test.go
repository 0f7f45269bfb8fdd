package trials

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

func fileOf(name, text string) *File {
	return newFile(fleet.Input{Name: name, Read: func() ([]byte, error) { return []byte(text), nil }}, name)
}

func leavesOf(t *testing.T, text string) map[string]string {
	t.Helper()
	docs, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	leaves := map[string]string{}
	EachLeaf(docs[0], nil, func(p Path, text string) { leaves[p.ByName()] = text })
	return leaves
}

const everyForm = `# é
plain: a b
quoted: "a\"b"
single: 'it''s'
version: v1.2.0
count: 3
switch: true
nothing:
"é": {a: 1, b: [], c: {}, d: ~}
long: one
  two
block: |
  text
folded: >-
  one
  two
items:
- name: first
  size: 1Gi
- {name: second, size: ""}
`

func TestAVariantChangesOnlyItsValue(t *testing.T) {
	for _, text := range []string{everyForm, "\ufeff" + strings.ReplaceAll(everyForm, "\n", "\r\n")} {
		f := fileOf("values.yaml", text)
		before := leavesOf(t, f.Text())
		if len(f.Values()) != len(before) {
			t.Fatalf("found %d of %d values", len(f.Values()), len(before))
		}
		for i, v := range f.Values() {
			if v.Path.LastKey() == "name" {
				continue
			}
			after := leavesOf(t, apply(f.Text(), []Edit{v.Vary(i).Edit}))
			for key, was := range before {
				if isIt := key == v.Path.ByName(); isIt == (after[key] == was) {
					t.Errorf("varying %s makes %s %q", v.Path, key, after[key])
				}
			}
		}
	}
}

func TestARemovalLeavesNoNullAndMovesNothing(t *testing.T) {
	f := fileOf("values.yaml", everyForm+"outer:\n  inner: {only: 1}\n")
	for _, v := range f.Values() {
		if v.Path.LastKey() == "name" {
			continue
		}
		want, edited := leavesOf(t, f.Text()), apply(f.Text(), v.Removals()[:1])
		delete(want, v.Path.ByName())
		if got := leavesOf(t, edited); !reflect.DeepEqual(got, want) || len(edited) != len(f.Text()) {
			t.Errorf("without %s there is\n%s", v.Path, edited)
		}
	}
}

func TestValuesAreFoundInTemplatesAndInText(t *testing.T) {
	f := fileOf("helmfile.yaml.gotmpl", `releases:
{{- range .Values.names }}
  - name: {{ . }}-web
    values: |
      size: 3
      {{- if .Values.big }}
      tag: {{ .Values.tag | default "v1" }}
      {{- end }}
{{- end }}
`)
	var got []string
	for _, v := range f.Values() {
		if !v.IsComputed() {
			got = append(got, v.Path.String()+"="+v.Text)
		}
	}
	if !slices.Equal(got, []string{"releases[0].values.size=3"}) {
		t.Errorf("got %q", got)
	}
	words := f.Occurrences("v1")
	if len(words) != 1 || words[0].Path.LastKey() != "tag" || f.Occurrences("default") != nil {
		t.Errorf("got the words %v and %v", words, f.Occurrences("default"))
	}
}

func TestConditionsLeadToAnAction(t *testing.T) {
	for _, c := range [][2]string{
		{"{{ if .a }}{{ .x }}{{ end }}{{ if .b }}{{ end }}", "{{ if true}}{{ .x }}{{ end }}{{ if .b }}{{ end }}"},
		{"{{- if .a -}}{{ else }}{{ .x }}{{ end }}", "{{- if false -}}{{ else }}{{ .x }}{{ end }}"},
		{"{{ if .a }}{{ else if .b }}{{ .x }}{{ end }}", "{{ if false}}{{ else if true}}{{ .x }}{{ end }}"},
		{"{{ if .a }}{{ else if .x }}{{ end }}", "{{ if false}}{{ else if .x }}{{ end }}"},
		{"{{ if .a }}{{ with .b }}{{ end }}{{ if .x }}", "{{ if true}}{{ with .b }}{{ end }}{{ if .x }}"},
		{"{{ end }}{{ else }}{{ .x }}", "{{ end }}{{ else }}{{ .x }}"},
	} {
		if got := apply(c[0], fileOf("a.tpl", c[0]).Conditions(regexp.MustCompile(`\.x`), NoFiller)); got != c[1] {
			t.Errorf("%s became %s", c[0], got)
		}
	}
}

// executed runs a template after some edits, with the two functions that stop a chart.
func executed(text string, edits []Edit) (string, error) {
	functions := sprig.TxtFuncMap()
	functions["required"] = func(message string, _ any) (any, error) { return nil, errors.New(message) }
	parsed, err := template.New("").Funcs(functions).Parse(apply(text, edits))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, manifest.Map{"x": "reached", "on": manifest.Map{"x": "reached"}, "list": []any{1}})
	return out.String(), err
}

func TestConditionsLeadThroughEveryKindOfBlock(t *testing.T) {
	for text, filler := range map[string]Filler{
		"{{ with .off }}{{ .a }}{{ $.x }}{{ end }}":                    MapFiller,
		"{{- with .off | default nil -}}{{ upper . }}{{$.x}}{{ end }}": TextFiller,
		"{{ with .on }}{{ .x }}{{ end }}":                              MapFiller,
		"{{ with .on }}{{ else }}{{ .x }}{{ end }}":                    MapFiller,
		"{{ with .on }}{{ else with $o := .off }}{{ $.x }}{{ end }}":   MapFiller,
		"{{ range .off }}{{ .name }}{{ $.x }}{{ end }}":                MapFiller,
		"{{ range $k, $v := .off }}{{ upper $k }}{{ $.x }}{{ end }}":   MapFiller,
		"{{ range .list }}{{ else }}{{ .x }}{{ end }}":                 MapFiller,
		"{{ if $t := .off }}{{ $t }}{{ .x }}{{ end }}":                 NoFiller,
		"{{ if $t := .off }}{{ $t.a }}{{ .x }}{{ end }}":               MapFiller,
		"{{ if $t := .on }}{{ $t.x }}{{ end }}":                        MapFiller,
		"{{ if $t := .on }}{{ else }}{{ $t }}{{ .x }}{{ end }}":        MapFiller,
	} {
		got, err := executed(text, fileOf("a.tpl", text).Conditions(regexp.MustCompile(`\.x`), filler))
		if err != nil || !strings.Contains(got, "reached") {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
}

func TestLeniencyLetsATemplateGoOn(t *testing.T) {
	for text, want := range map[string]string{
		`{{ required "a: \"b\"" .off }} {{required "no" .x}}`:     "zq reached",
		`{{ .off | required "no" | upper }}`:                      "ZQ",
		`{{ upper (required (print "no") .x) }}`:                  "REACHED",
		`{{- fail "no" }}{{ print "no" | fail }}fail {{ .fail }}`: "fail <no value>",
	} {
		if got, err := executed(text, fileOf("a.tpl", text).Leniency()); err != nil || got != want {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
}
