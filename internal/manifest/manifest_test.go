package manifest

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	k8syaml "sigs.k8s.io/yaml"
)

var awkward = []string{
	"", " ", "a", "no", "On", "y", "null", "~", "1", "0x1F", "1e3", "012", "2001-01-01", ":", ": ", " #", "#",
	"-", "- ", "---", "...", "?",
	"\n", "\n\n", "\r", "\t", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "é", "😀", `"`,
	"'", `\`, `\n`, `\u`,
	"{", "}", "[", "]", ",", "&a", "*a", "!", "|", ">", "%", "@", "/", "=", strings.Repeat("k", 600),
}

func randomValue(random *rand.Rand, depth int) any {
	text := func() (joined string) {
		for range random.IntN(5) {
			joined += awkward[random.IntN(len(awkward))]
		}
		return joined
	}
	switch kind := random.IntN(8); {
	case kind < 2 && depth > 0:
		fields := Map{}
		for range random.IntN(4) {
			fields[text()] = randomValue(random, depth-1)
		}
		return fields
	case kind == 2 && depth > 0:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, randomValue(random, depth-1))
		}
		return items
	case kind == 3:
		return []any{nil, true, false, 0, -7, 1.5, 9007199254740993}[random.IntN(7)]
	}
	return text()
}

func TestWhatIsWrittenReadsBackInJSONAndBothYAMLs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		object, err := New(Map{
			"apiVersion": "v1", "kind": "Thing", "spec": randomValue(random, 4), "z": randomValue(random, 1),
		}, "")
		if err != nil || !json.Valid(object.JSON) {
			t.Fatalf("%s: %v", object.JSON, err)
		}
		texts := [][]byte{object.AppendYAML(nil)}
		// JSON is YAML only while its keys are short.
		if len(object.JSON) < maxSimpleKey {
			texts = append(texts, Stream([]Object{object}))
		}
		for _, text := range texts {
			for _, parse := range []func([]byte) ([]any, error){Parse, ParseYAML12} {
				docs, err := parse(text)
				if err != nil || len(docs) != 1 {
					t.Fatalf("%s\ngives %d documents, %v", text, len(docs), err)
				}
				if again, _ := EncodeJSON(docs[0]); !bytes.Equal(again, object.JSON) {
					t.Fatalf("%s\nreads back as\n%s\nfrom\n%s", object.JSON, again, text)
				}
			}
		}
	}
}

func TestYAMLIsReadable(t *testing.T) {
	object := Object{JSON: []byte(`{"a":{"b":[{"c":1,"d":[]},["x"]],"text":"one\n  two\n","version":"1.0"}}`)}
	const want = "---\na:\n  b:\n  - c: 1\n    d: []\n  - - x\n  text: |\n    one\n      two\n  version: \"1.0\"\n"
	if got := string(object.AppendYAML(nil)); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestEachDialectKeepsItsMeaning(t *testing.T) {
	const text = "base: &base {mode: 0644}\nflag: no\nmerged: {<<: *base}\n80: port\n"
	for want, parse := range map[string]func([]byte) ([]any, error){
		`{"80":"port","base":{"mode":420},"flag":false,"merged":{"mode":420}}`: Parse,
		`{"80":"port","base":{"mode":420},"flag":"no","merged":{"mode":420}}`:  ParseYAML12,
	} {
		docs, err := parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := EncodeJSON(docs[0]); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNumbersAsKeysAreSpeltAsKubernetesSpellsThem(t *testing.T) {
	text := []byte("80: a\n3.14159265: b\n1000000.0: c\n.inf: d\n-.inf: e\n.nan: f\n")
	var want Map
	if err := k8syaml.Unmarshal(text, &want); err != nil || want["3.1415927"] != "b" {
		t.Fatalf("Kubernetes reads %v, %v", want, err)
	}
	if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, []any{want}) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestPackedObjectsAreWholeOrRefused(t *testing.T) {
	objects := []Object{
		{APIVersion: "v1", Kind: "A", Namespace: "n", Name: "a", ClusterKind: "g/K", Origin: "o", JSON: []byte("{}")},
	}
	packed := Pack(objects)
	if got, ok := Unpack(packed, "o"); !ok || !reflect.DeepEqual(got, objects) {
		t.Errorf("got %+v", got)
	}
	for size := 1; size < len(packed); size++ {
		if _, ok := Unpack(packed[:size], "o"); ok {
			t.Errorf("%d of %d bytes are accepted", size, len(packed))
		}
	}
}
