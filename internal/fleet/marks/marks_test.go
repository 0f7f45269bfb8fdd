package marks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

// state is the source infra.
type state map[string]any

func (state) Used(outputs.Ref, []string) {}

func (s state) Outputs(_ context.Context, ref outputs.Ref) (*outputs.Set, error) {
	if ref.Name != "infra" {
		return nil, errors.New("there is no such source")
	}
	set := &outputs.Set{Outputs: map[string]outputs.Output{}}
	for name, value := range s {
		encoded, _ := json.Marshal(value)
		set.Outputs[name] = outputs.Output{Value: encoded, Sensitive: name == "password"}
	}
	return set, nil
}

var infra = state{
	"host": "db-2.internal", "port": 5433, "version": "1.10", "on": true, "password": "hunter2",
	"subnets": []string{"subnet-b", "subnet-c", "subnet-d"}, "none": []string{}, "pem": "BEGIN\nnew\nEND\n",
	"db": map[string]any{"host": "db-2.internal", "a.b": "dotted", "zones": []string{"b", "c"}},
}

func update(s state, text string) (string, error) {
	files := []*File{Parse("values.yaml", []byte(text))}
	updates, problems := Updates(files, NewResolver(context.Background(), s, nil), func(*Mark) bool { return true })
	if len(updates) > 0 {
		text = string(updates[0].Content)
	}
	return text, join(problems)
}

// Marks are in users' repositories, so every later release must read these files as this one does.
func TestTheSyntaxOfMarksStaysAsReleased(t *testing.T) {
	before, _ := os.ReadFile("testdata/before.yaml")
	after, _ := os.ReadFile("testdata/after.yaml")
	for name, save := range map[string]func(string) string{
		"as it is": func(text string) string { return text },
		"CRLF":     func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		for _, text := range [][]byte{before, after} {
			got, err := update(infra, save(string(text)))
			if err != nil || got != save(string(after)) || len(text) == 0 {
				t.Errorf("%s: %v\n%s", name, err, got)
			}
		}
	}
}

func TestMistakesAreErrorsWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: x # bowline: <tf:infra.hots>":                      `:2: <tf:infra.hots>: the source "infra" has no output`,
		"a: x # bowline: <tf:other.host>":                      ":2: there is no such source",
		"a: x # bowline: <tf:infra.password | default 'x'>":    ":2: <tf:infra.password> is sensitive",
		"# bowline: <tf:infra.host>\na: x":                     ":2: the mark stands on no value",
		"--- # bowline: <tf:infra.host>\na: x":                 ":2: the mark stands on no value",
		"a: x # bowline: infra.host":                           ":2: the mark names no output",
		"a: x # bowline: <tf:infra>":                           ":2: <tf:infra> is not a valid placeholder",
		"a: x # bowline: <var:stage>":                          ":2: a mark cannot use a var",
		"a: x # bowline: x-<tf:infra.subnets>":                 ":2: <tf:infra.subnets> is a list inside text",
		"a: &a x\nb: *a # bowline: <tf:infra.host>":            ":3: the mark stands on an alias",
		"a: {b: x} # bowline: <tf:infra.host>":                 ":2: the mark stands on all that is in the brackets",
		"a: x # the db, bowline: <tf:infra.host>":              ":2: the mark is misspelt",
		"a: x # bowlin: <tf:infra.host>":                       ":2: the mark is misspelt",
		"a: x # Bowline <tf:infra.host>":                       ":2: the mark is misspelt",
		"a: x # <tf:infra.host>":                               ":2: the mark is misspelt",
		"a: pg://x/shop # the db # pg://<tf:infra.host>/shop":  ":2: the mark is misspelt",
		"a: x ## bowline: <tf:infra.host | base64>":            ":2: the mark is misspelt",
		"values: |\n  a: x #<tf:infra.host>":                   ":3: the mark is misspelt",
		"a: # bowline: <tf:infra.host>\n  b: x":                ":2: the mark stands on a map, but gives one value",
		"a: # bowline: <tf:infra.subnets>\n  b: x":             ":2: the mark stands on a map, but gives a list",
		"a: # bowline: <tf:infra.host>\n- x":                   ":2: the mark stands on a list, but gives one value",
		"a:\n- # bowline: <tf:infra.host>\n  b: x":             ":3: the mark stands on a map, but gives one value",
		"a:\n  b: x # bowline: <tf:infra.host>\na: y":          ":3: the value has no effect",
		"a: {{ .Values.a }}\nb: x # bowline: <tf:infra.host>":  ":3: a mark needs YAML that parses",
		"a: [\nb: x # bowline: <tf:infra.host>":                ":3: a mark needs YAML that parses",
		"values: |\n  a: [x # bowline: <tf:infra.host>":        ":3: a mark needs YAML that parses",
		"a: # bowline: <tf:infra.on>\n  x # bowline: <tf:a.b>": ":3: the value has two marks",
		"a: # bowline: <tf:infra.db>\n- x # bowline: <tf:a.b>": ":3: the mark is inside a list or a map",
		"a: # bowline: <tf:infra.none>\n- &x x\nb: *x":         ":2: with its new values, the file would not read back",
		"a: x # bowline: '<tf:infra.host>', '<tf:infra.port>'": ":2: the mark starts with a quote",
	} {
		_, err := update(infra, "first: line\n"+text)
		if err == nil || !strings.Contains(err.Error(), "values.yaml"+want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\nwant %s, got %v", text, want, err)
		}
	}
}

func TestARemarkMayMentionAPlaceholder(t *testing.T) {
	for _, text := range []string{
		"# <tf:infra.host> is the plugin's\n# a: <tf:infra.host>",
		"a: <tf:infra.host> # <tf:old.host>",
		"a: x # not yet <tf:infra.host>",
		"a: x\n  # <tf:infra.host>",
		"a: x # <tf:infra.host> once the plugin is there",
		"a: x # was:<tf:infra.host>",
		"a: x # (<tf:infra.host>)",
		"a: x # `<tf:infra.host>`",
		"a: x # <tf:...>",
		"a: x # could be filled by Bowline <tf:infra.host>",
		"a: x # Bowline <tf:infra.host> would work here too",
		"a: x # see bowline.yaml:<tf:infra.host>",
		"a: x # before: <tf:infra.host>",
		"a: x # bowline: do not edit this by hand",
	} {
		if got, err := update(infra, text); err != nil || got != text {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}

func TestATextInAMarkedMapStaysAText(t *testing.T) {
	const text = "data: # bowline: <tf:infra.db>\n  port: \"%d\"\n  tls: {enabled: 'true'}\n  size: %[1]d\n"
	db := map[string]any{"port": 2, "size": 2, "tls": map[string]any{"enabled": true}}
	if got, err := update(state{"db": db}, fmt.Sprintf(text, 1)); err != nil || got != fmt.Sprintf(text, 2) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyParticularTextsAreIdentifiers(t *testing.T) {
	for want, texts := range map[bool]string{
		true: "db-1 db.internal vpc-0a1b 10.0.0.1 10.1.0.0/16 123456789012 " +
			"arn:aws:iam::1:role/x Z2FDTNDATAQYW2 fd00::1",
		false: "true 5432 production eu-west-3 eu-west-3a europe-west1-b us-central1 eastus2 1.29 v1.2.3 15.4 20Gi " +
			"0.0.0.0/0 127.0.0.1 a-b ----",
	} {
		for text := range strings.FieldsSeq(texts) {
			if IsIdentifier(text) != want {
				t.Errorf("%s: want %t", text, want)
			}
		}
	}
}

func TestAnIdentifierIsNotFoundInsideALongerWord(t *testing.T) {
	var ids Identifiers[int]
	ids.Add("db-1", 0)
	ids.Add("10.0.0.1", 0)
	for text, want := range map[string]bool{
		"db-1": true, "postgres://db-1.internal:5432": true, "[10.0.0.1]": true,
		"-hdb-1": true, "psql -hdb-1": true, "pg%3A%2F%2Fdb-1": true, "%252Fdb-1": true, `a\ndb-1`: true,
		"-hdb-10": false, "old-xdb-1": false, "2Fdb-1": false, "--db-1": false, "ndb-1": false,
		"db-10": false, "old-db-1": false, "10.0.0.12": false, "110.0.0.1": false,
	} {
		if ids.AnyIn(text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
