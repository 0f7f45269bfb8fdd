package lock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

var (
	pieces = []string{
		"a", "Z", "0", "007", "1e3", "0x1F", "1_000", "1:30", ".inf", "2001-01-01", "yes", "No", "null",
		"true", "~", "<<", "é", "---", "...", "/",
		"=", " ", "\t", "\n", "\r\n", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff",
		"😀", `"`, "'", `\`, "#", ": ", "- ", "? ", "&a", "*a", "!b", "|", ">", "%", "@", "{", "]", ",",
		"\n<<<<<<< a\n", "=======", Missing, Sensitive, strings.Repeat("long ", 60),
	}
	numbers = []string{
		"0", "-0", "1", "-7", "1.0", "0.10", "1e3", "1E+400", "-1.5e-400", "9007199254740993", "18446744073709551616",
		"123456789012345678901234567890.000000000000000000001",
	}
)

func anyText(random *rand.Rand) (text string) {
	for range random.IntN(4) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func anyValue(random *rand.Rand, depth int) any {
	switch random.IntN(4 + min(depth, 1)*2) {
	case 0, 1:
		return anyText(random)
	case 2:
		return json.Number(numbers[random.IntN(len(numbers))])
	case 3:
		return []any{nil, true, false}[random.IntN(3)]
	case 4:
		items := []any{}
		for range random.IntN(4) {
			items = append(items, anyValue(random, depth-1))
		}
		return items
	}
	fields := map[string]any{}
	for range random.IntN(4) {
		fields[anyText(random)] = anyValue(random, depth-1)
	}
	return fields
}

// respelt is the test's own spelling of a JSON value, which keeps every digit.
func respelt(t *testing.T, value []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var data any
	if err := decoder.Decode(&data); err != nil {
		t.Fatalf("%q: %v", value, err)
	}
	text, _ := json.Marshal(data)
	return string(text)
}

func TestAnyOutputSurvivesTheLockExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 800 {
		need := Need{State: State{Source: "infra", Workspace: anyText(random)}, Names: []string{anyText(random)}}
		need.Live = &outputs.Set{Outputs: map[string]outputs.Output{}}
		for range 3 {
			name := anyText(random)
			value, _ := json.Marshal(anyValue(random, 3))
			need.Live.Outputs[name], need.Names = outputs.Output{Value: value}, append(need.Names, name)
		}
		written := &File{}
		written.Update(need, false)
		text, err := written.Bytes()
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range []string{string(text), "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
			read, err := Read(strings.NewReader(saved))
			if err != nil || read.Find(need.State) == nil {
				t.Fatalf("%v, in\n%s", err, saved)
			}
			locked := read.Find(need.State).Set()
			for name, output := range need.Live.Outputs {
				if got, want := respelt(t, locked.Outputs[name].Value), respelt(t, output.Value); got != want {
					t.Fatalf("%q was %s, and is %s in\n%s", name, want, got, saved)
				}
			}
			changes := read.Update(need, false)
			if again, _ := read.Bytes(); changes != nil || !bytes.Equal(again, text) {
				t.Fatalf("the same state changes %v, and makes\n%s\nof\n%s", changes, again, text)
			}
		}
	}
}

func TestADamagedLockIsRefused(t *testing.T) {
	const entry = "version: 1\nsources:\n- source: a\n"
	for text, want := range map[string]string{
		"":                                         "lacks the line `version: 1`",
		"{version: 2, other: key}":                 "upgrade Bowline",
		entry + "<<<<<<< HEAD\n":                   "conflict marker on line 4",
		entry + "  output: {a: b}":                 "did you mean outputs?",
		entry + "  outputs: [a]":                   "must be a map",
		entry + "  outputs: {a: 007}":              "line 4: a value",
		entry + "  outputs:\n    a:":               "line 5: a value is absent",
		entry + "  outputs: {a: 1, a: 2}":          "repeated",
		entry + "  outputs: {a: &b 1, c: *b}":      "alias",
		entry + "  outputs: {a: \"cut":             "not valid YAML",
		entry + "  missing: [b]\n  sensitive: [b]": `names the output "b" twice`,
		entry + "- source: a":                      "two entries for a",
		entry + "- workspace: a":                   "needs either source or module",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestEditsAtTheSameTimeLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			draft, err := Edit(dir)
			if err == nil {
				defer draft.Close()
				state := State{Source: fmt.Sprint("s", i)}
				draft.Update(Need{State: state, Live: &outputs.Set{}, Names: []string{"a"}}, false)
				err = draft.Save()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	file, err := load(filepath.Join(dir, FileName))
	inOrder := func(a, b Entry) int { return strings.Compare(a.Source, b.Source) }
	if left, _ := os.ReadDir(dir); err != nil || len(file.Sources) != 8 || len(left) != 1 ||
		!slices.IsSortedFunc(file.Sources, inOrder) {
		t.Errorf("the directory holds %v, and the lock %v, %v", left, file, err)
	}
}
