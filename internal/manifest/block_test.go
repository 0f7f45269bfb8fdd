package manifest

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/support/tarfile"
)

// sameAsLibrary fails if ParseBlocks takes text and gives what the library does not. It reports whether it took it.
func sameAsLibrary(t *testing.T, text string) bool {
	t.Helper()
	got, ok := ParseBlocks(text)
	if !ok {
		return false
	}
	want, err := parseWithLibrary([]byte(text))
	// Printing shows the types, and lets .nan equal itself.
	if err != nil || typed(got) != typed(want) {
		t.Fatalf("%q\ngives %s\nand the library %s, %v", text, typed(got), typed(want), err)
	}
	return true
}

func typed(docs []any) string {
	return fmt.Sprint(MapScalars(docs, func(scalar any) any { return fmt.Sprintf("%T(%#[1]v)", scalar) }))
}

var ordinary = []string{
	"a: b\n", "# nothing\n", "---\na: 1\n---\n---\nb: no\n", "  a: b\n  c:\n",
	"a:\n- b\n-\n- - c\n  - d: 1.5\n    e: ~\nf: {}\n",
	"a: one\n  two\n\n  three\n", "a: |\n  x\n\n   y\n\nb: |-\n  # z\n", "a: >-\n  x\n  y\n", "a: |2+\n   x\n\n",
	"'a': \"b\\tc\" # d\n\"e\": 'f''g\n  h'\n", "a: [b, {c: d},\n  e]\n", "a:\n  b\n  # c\nd: <tf:e#f>\n", "é: 😀\n",
}

func TestOrdinaryYAMLIsReadByLines(t *testing.T) {
	for _, text := range ordinary {
		if !sameAsLibrary(t, text) {
			t.Errorf("%q is left to the library", text)
		}
	}
}

var (
	lineStarts = []string{"", "", "", "- ", "- ", "-", "- - ", "-   ", "? ", ": ", "# ", "\t", "- \t"}
	lineKeys   = []string{
		"y:", "80:", "<<:", `"<<":`, "'q':", `"a: b":`, "a b:", "a :", "a:b:",
		"a#:", "a #:", "kind:", "items:", "&k a:", "~:",
	}
	lineValues = []string{
		"|", "|-", "|+", "|1", "|2-", "| # c", ">", ">-", "one two", "one two",
		"a: b", "a # b", "a  ", "http://a", "*a", "&a b",
		`"open`, `close"`, "'open", "close'", `"a"`, "'a' ", `"a\"b"`, `"a\`,
		"[a,", "b]", "{a: b}", "{a: b, a: c}", "[&a b, *a]",
		"{}", "[]", "!!str 1", ".nan", "-1", "1_000", "1:30", "NULL", "tRue", "<<", "a\tb", "a\t", "---", "...",
	}
)

// randomLines makes text that is often YAML, and often just fails to be.
func randomLines(random *rand.Rand) string {
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	text, indent := "top:\n", 0
	for i := range 1 + random.IntN(6) {
		indent = max(0, indent+[]int{0, 0, 0, 2, 2, -2, 1, -1, -8}[random.IntN(9)])
		text += strings.Repeat(" ", indent)
		if random.IntN(3) == 0 {
			text += pick(lineStarts)
		}
		if kind := random.IntN(12); kind == 0 {
			text += pick(lineKeys) + pick([]string{" ", " ", "", "\t"})
		} else if kind < 8 {
			text += fmt.Sprintf("k%d: ", i)
		}
		if kind := random.IntN(8); kind < 4 {
			text += pick(lineValues)
		} else if kind == 4 {
			text += pick(awkward) + pick(awkward)
		}
		text += "\n"
	}
	return text
}

func TestReadingByLinesGivesWhatTheLibraryGives(t *testing.T) {
	const rounds = 40_000
	random, taken := rand.New(rand.NewPCG(3, 4)), 0
	for range rounds {
		if sameAsLibrary(t, randomLines(random)) {
			taken++
		}
	}
	if taken < rounds/10 {
		t.Errorf("only %d of %d texts were read by lines, so this shows little", taken, rounds)
	}
}

func TestTheFilesOfRealChartsReadAsInTheLibrary(t *testing.T) {
	charts, _ := filepath.Glob("../../../shared/corpus/charts/*.tgz")
	if len(charts) == 0 {
		t.Skip("../shared/corpus is absent")
	}
	taken := 0
	for _, name := range charts {
		packed, err := os.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		plain, err := gzip.NewReader(packed)
		if err != nil {
			t.Fatal(err)
		}
		err = tarfile.Walk(t.Context(), plain, func(_ *tar.Header, content io.Reader) error {
			text, err := io.ReadAll(content)
			if sameAsLibrary(t, string(text)) {
				taken++
			}
			return err
		})
		_ = packed.Close()
		if err != nil {
			t.Fatal(err)
		}
	}
	if taken < 2*len(charts) {
		t.Errorf("only %d files of %d charts were read by lines", taken, len(charts))
	}
}

func FuzzReadingByLines(f *testing.F) {
	for _, text := range ordinary {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { sameAsLibrary(t, text+"\n") })
}

func TestWhatWouldCostMoreByLinesIsLeftToTheLibrary(t *testing.T) {
	var numbers strings.Builder
	for i := range 1000 {
		fmt.Fprintln(&numbers, "- ", 1_000_000+i)
	}
	for _, text := range []string{"a:\n" + numbers.String(), "a: b" + strings.Repeat("\n", 10_000)} {
		if sameAsLibrary(t, text) {
			t.Errorf("%.20q... is read by lines", text)
		}
	}
}
