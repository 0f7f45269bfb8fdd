package placeholder

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	output := func(path ...string) *Placeholder { return &Placeholder{Kind: Output, Path: path} }
	for text, want := range map[string]*Placeholder{
		`<tf:infra.db.host>`:       output("infra", "db", "host"),
		`<tf:infra-prod.a-b[0].c>`: output("infra-prod", "a-b", "0", "c"),
		`<tf:a.b['x.y>"']["'z'"]>`: output("a", "b", `x.y>"`, `'z'`),
		`<tf:a['größe']>`:          output("a", "größe"),
		`<tf:a.b[var:c.d].e>`:      {Kind: Output, Path: []string{"a", "b", "c.d", "e"}, VarKeys: []int{2}},
		`<var:app.name>`:           {Kind: Var, Path: []string{"app.name"}},
		`<tf: a.b|join '>|' | default 3 >`: {Kind: Output, Path: []string{"a", "b"}, Filters: []Filter{
			{Name: "join", Argument: ">|", Quoted: true}, {Name: "default", Argument: "3"},
		}},
	} {
		parts, err := Parse(text)
		if err != nil || len(parts) != 1 || !reflect.DeepEqual(parts[0].Placeholder, want) {
			t.Errorf("Parse(%s) = %+v, %v; want %+v", text, parts, err, want)
		}
	}
}

func TestMistakesAreNeverText(t *testing.T) {
	for text, want := range map[string]string{
		`<tf:infra>`:           "needs a source and an output",
		`<tf:.a>`:              "needs a source and an output",
		`<tf:@-1>`:             "needs a source and an output",
		`<tf:a.b.>`:            "a name should follow the dot",
		`<tf:a.b[x]>`:          "brackets hold an index",
		`<tf:a.b['x]>`:         "brackets hold an index",
		`<tf:a.b/c>`:           "write a key with other characters",
		`<tf:a.b password=abc`: "<tf:a.b is not",
		`<tf:a.b | jion ','>`:  "join?)",
		`<tf:a.b | join>`:      "needs a quoted argument",
		`<tf:a.b[var:]>`:       "as in [var:NAME]",
		`<tf:a.b | split x>`:   "needs a quoted argument",
		`<var:>`:               "needs a name",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s) fails with %v, want %q", text, err, want)
		}
	}
}

func TestAnyPathSurvivesWritingAndEscaping(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "0", "-", ".", " ", "'", "<", ">", "|", "[", "]", "é", "<tf:"}
	for range 5000 {
		p := Placeholder{Kind: Output, Path: []string{"source"}}
		for range 1 + random.IntN(3) {
			key := ""
			for range random.IntN(4) {
				key += pieces[random.IntN(len(pieces))]
			}
			p.Path = append(p.Path, key)
		}
		parts, err := Parse("x" + p.String() + "<" + p.String() + ">")
		if err != nil || len(parts) != 3 || !reflect.DeepEqual(parts[1].Placeholder, &p) ||
			parts[2].Text != p.String() {
			t.Fatalf("%s reads back as %+v, %v", p, parts, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"plain", "a<tf:a.b['c'] | join ','>z", "<<var:x>>", "<<<tf:a.b>>>", "<tf:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts, err := Parse(text)
		if err != nil {
			return
		}
		var whole strings.Builder
		for _, part := range parts {
			whole.WriteString(part.Source)
			if part.Placeholder == nil && part.Text == part.Source && In(part.Text) {
				t.Errorf("%q is passed on as text", part.Text)
			}
		}
		if whole.String() != text {
			t.Errorf("the parts make %q", whole.String())
		}
	})
}
