package marks

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
)

// A style writes the key K with a marked value. M is the mark, and the bytes between « and » are the value's. In want,
// V is the output.
type style struct {
	yaml, want string
	// text is set for quotes and blocks, which keep a number a text. A list or a map takes no other shape.
	text, list, fields bool
}

var styles = []style{
	{yaml: "K: «old»   M"},
	{yaml: "K:\t«5432»\tM"},
	{yaml: "K:«»  M"},
	{yaml: "K: «~» # remark M"},
	{yaml: "K: «two\n  lines» M"},
	{yaml: "K: M\n  # remark\n  «old»\n    # indented"},
	{yaml: "\"K\": «'it''s # old'» M", text: true},
	{yaml: "K: «\"é \\\" # old\"» M", text: true},
	{yaml: "K: «\"two\n\n  lines\"» M", text: true},
	{yaml: "K: «|» M«\n  one\n\n   # two»\n # remark", text: true},
	{yaml: "K: «|-» M«\n      one»\n", text: true},
	{yaml: "K: «|+» M«\n  one\n\n»", text: true},
	{yaml: "K: «|2» M«\n     one\n  two»", text: true},
	{yaml: "K: «>-» M«\n  one\n  two»", text: true},
	{yaml: "K: «>» M«»", text: true},
	{yaml: "K:\n  a: &K «old» M\n  b: *K", want: `{"a": V, "b": V}`},
	{yaml: "K:\n  a: &K«» M«\n    - old»\n  b: *K", want: `{"a": V, "b": V}`, list: true},
	{yaml: "K:«» M«\n- a\n- b # remark\n- c»", list: true},
	{yaml: "K:«» M«\n    - a: 1\n      b: [x]\n    - - a\n      - b\n    - |\n      c»", list: true},
	{yaml: "K:«» M«\n  a: 1\n  b:\n  - a\n  c: {a: b}\n  ? d\n  : e»", fields: true},
	{yaml: "K: «[]» M"},
	{yaml: "K: «{}» M"},
	{yaml: "K: «[a, 'b', c: d]» M", list: true},
	{yaml: "K: «{a: 1, \"b\":2, c}» M", fields: true},
	{yaml: "K: «[» M«\n  a,\n  b\n]»", list: true},
	{yaml: "K:\n- é\n- «old» M\n- z", want: `["é", V, "z"]`},
	{yaml: "K:\n- a: «old» M\n  b: z", want: `[{"a": V, "b": "z"}]`},
	{yaml: "K:\n-«» M«\n  a: old»\n- z", want: `[V, "z"]`, fields: true},
	{yaml: "K: {\n  a: «old», M\n  b: z }", want: `{"a": V, "b": "z"}`},
	{yaml: "K: [ z,\n  «old» M\n  ]", want: `["z", V]`},
	{yaml: "K: [\n  «{» M«\n    a: b }»,\n  z]", want: `[V, "z"]`, fields: true},
}

var awkwardTexts = strings.Split("a,b,c,db-1.internal,,yes,No,on,~,null,true,5432,007,0x1F,0o7,1_000,1e3,1.10,.inf,"+
	"-,-a,12:30,2026-01-02,=,<<,---,...,?,:,#, ,\t,\n,\r,\r\n,\n\n,\\,\",',{,},[,],&,*,!,|,>,%,@,`,: , #,- ,{{ x }},"+
	"é,日本,😀,\x00,\x1b,\x7f,\u0085,\u00a0,\u2028,\ufeff,# bowline: <tf:infra.x>,<tf:a.b>", ",")

func randomText(r *rand.Rand) (text string) {
	if r.IntN(100) == 0 {
		return strings.Repeat("long ", 300) + "text"
	}
	for range []int{1, 1, 1, 2, 3, 6}[r.IntN(6)] {
		text += awkwardTexts[r.IntN(len(awkwardTexts))] + []string{"", ","}[r.IntN(20)/19]
	}
	return text
}

func randomOutput(r *rand.Rand, depth int) any {
	switch kind := r.IntN(10); {
	case kind < 2 && depth < 3:
		list := []any{}
		for range r.IntN(5) {
			list = append(list, randomOutput(r, depth+1))
		}
		return list
	case kind < 4 && depth < 3:
		fields := manifest.Map{}
		for range r.IntN(4) {
			fields[[]string{"a", "b", "c", randomText(r)}[r.IntN(4)]] = randomOutput(r, depth+1)
		}
		return fields
	case kind == 4:
		numbers := []json.Number{
			"0", "-1", "5432", "0.5", "-1.25", "1e+21", "9007199254740993", "123456789012345678901234",
		}
		return numbers[r.IntN(len(numbers))]
	case kind == 5 && depth > 0:
		return []any{true, false, nil}[r.IntN(3)]
	case kind == 5:
		return r.IntN(2) == 0
	}
	return randomText(r)
}

// randomFile also returns its documents as they should read, in JSON.
func randomFile(r *rand.Rand) (text string, s state, want []string) {
	s = state{}
	for document := range 1 + r.IntN(3) {
		text += []string{"", "---\n", "--- # remark\n", "...\n---\n"}[min(document, 1)+r.IntN(2+min(document, 1))]
		var fields []string
		for range 1 + r.IntN(4) {
			key, style, output := fmt.Sprint("k", len(s)), styles[r.IntN(len(styles))], randomOutput(r, 0)
			scalar, isScalar := manifest.ScalarText(output)
			if _, isList := output.([]any); style.list && !isList {
				output = []any{output}
			} else if _, isMap := output.(manifest.Map); style.fields && !isMap {
				output = manifest.Map{"a": output}
			}
			if s[key] = output; isScalar && style.text {
				output = scalar
			}
			encoded, _ := json.Marshal(output)
			fields = append(fields, fmt.Sprintf("%q: %s", key,
				strings.ReplaceAll(cmp.Or(style.want, "V"), "V", string(encoded))))
			text += strings.NewReplacer("K", key, "M", "# bowline: <tf:infra."+key+">").Replace(style.yaml) + "\n"
			if r.IntN(2) == 0 {
				text += key + "-next:   'as it was'  # remark\n"
				fields = append(fields, `"`+key+`-next": "as it was"`)
			}
		}
		want = append(want, "{"+strings.Join(fields, ", ")+"}")
	}
	if r.IntN(4) == 0 && !strings.Contains(text[max(0, strings.LastIndex(text, "\nk")):], "«|") {
		text = strings.TrimSuffix(text, "\n")
	}
	if r.IntN(3) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []string{"", "", "\ufeff"}[r.IntN(3)] + text, s, want
}

// expectDocuments has the parsers of Kubernetes and Helm read a file.
func expectDocuments(text string, want []string) error {
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for len(want) > 0 {
		document, err := reader.Read()
		if err != nil {
			return err
		}
		var wanted, kubernetes map[string]any
		if err := errors.Join(json.Unmarshal([]byte(want[0]), &wanted),
			yaml.Unmarshal(document, &kubernetes)); err != nil {
			return err
		} else if kubernetes == nil {
			continue
		}
		helm, err := chartutil.ReadValues(document)
		if err != nil || !reflect.DeepEqual(kubernetes, wanted) || !reflect.DeepEqual(helm.AsMap(), wanted) {
			return fmt.Errorf("want %q\nKubernetes reads %q\nHelm reads %q, %v", wanted, kubernetes, helm, err)
		}
		want = want[1:]
	}
	return nil
}

var valueBytes = regexp.MustCompile(`(?s)«.*?»`)

// MARK_SEEDS runs more.
func TestAnyOutputReadsBackFromYAMLOfAnyStyle(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("MARK_SEEDS"))
	for seed := range uint64(max(seeds, 800)) {
		r := rand.New(rand.NewPCG(seed, 0))
		file, s, want := randomFile(r)
		before := strings.NewReplacer("«", "", "»", "").Replace(file)
		others := regexp.MustCompile(`(?s)\A` + valueBytes.ReplaceAllString(regexp.QuoteMeta(file), ".*") + `\z`)
		// The outputs in between leave each value in a form that Bowline wrote.
		if r.IntN(3) == 0 {
			before = updateSimilar(r, s, before)
		}
		after, err := update(s, before)
		if err == nil {
			err = expectDocuments(after, want)
		}
		again, errAgain := update(s, after)
		switch hasOwnBreaks := strings.Count(after, "\n") != strings.Count(after, "\r\n"); {
		case err != nil:
		case !others.MatchString(after):
			err = errors.New("other bytes have changed")
		case strings.Contains(before, "\r\n") && hasOwnBreaks:
			err = errors.New("a line ends otherwise than the rest")
		case again != after || errAgain != nil:
			err = fmt.Errorf("a second update gives %q, %v", again, errAgain)
		}
		if err != nil {
			t.Fatalf("seed %d: %v\n%s\nbecame\n%s", seed, err, before, after)
		}
	}
}

// updateSimilar writes outputs that have lost, gained and moved some of their parts.
func updateSimilar(r *rand.Rand, s state, text string) string {
	var vary func(data any) any
	vary = func(data any) any {
		switch data := data.(type) {
		case []any:
			list := []any{randomOutput(r, 1)}
			for _, item := range data {
				list = append(list, []any{item, item, vary(item)}[r.IntN(3)])
			}
			r.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
			return list[r.IntN(2):]
		case manifest.Map:
			// Under a key that stays, a text would keep the next number a text.
			fields := manifest.Map{"gone": randomOutput(r, 1)}
			for _, key := range slices.Sorted(maps.Keys(data)) {
				if r.IntN(4) > 0 {
					fields[key] = vary(data[key])
				}
			}
			return fields
		case string:
			return randomText(r)
		}
		return data
	}
	similar := state{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		similar[name] = vary(s[name])
	}
	text, _ = update(similar, text)
	return text
}
