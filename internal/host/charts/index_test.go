package charts

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"
)

func helmIndex(t testing.TB, data []byte) *repo.IndexFile {
	t.Helper()
	log.SetOutput(io.Discard)
	path := filepath.Join(t.TempDir(), "index.yaml")
	must(t, os.WriteFile(path, data, 0o600))
	loaded, err := repo.LoadIndexFile(path)
	must(t, err)
	return loaded
}

func agreeWithHelm(t *testing.T, ours *index, theirs *repo.IndexFile, name string, versions ...string) {
	t.Helper()
	for _, version := range versions {
		want, wantErr := theirs.Get(name, version)
		got, err := ours.find(name, version)
		if (err == nil) != (wantErr == nil) || err == nil && got != (release{want.Version, want.URLs[0], want.Digest}) {
			t.Fatalf("%s %q: got %+v, %v; Helm has %+v, %v", name, version, got, err, want, wantErr)
		}
	}
}

var ranges = []string{
	"", "*", anyVersion, "1", "1.1", "1.1.0", "v1.1.0", "1.1.0+b", "1.1.0-rc.1", "~1.0", "^0.1", "1.x", ">=1.0.0-0 <2",
	"<1 || >2", "9", "latest",
}

func TestChoiceIsHelmsInEveryLayout(t *testing.T) {
	const plain = `apiVersion: v1
entries:
  empty: []
  other:
  - {name: other, version: 5.0.0, urls: [other.tgz]}
  web:
  - annotations:
      changes: |
        - version: 9.0.0
        version: 9.1.0
    dependencies:
    - name: db
      version: 9.2.0
    name: web
    urls:
    - a.tgz
    version: 1.1.0
# a comment

  - version: "1.2.0-rc.1"
    name: web
    urls: [b.tgz]
  -
    name: web
    urls: [c.tgz]
    version: '0.1.5' # old
  - name: web
    urls: [d.tgz]
    version: "1.0"
  - name: web
    type: skipped-by-helm
    urls: [e.tgz]
    version: 3.0.0
  - name: web
    urls: [f.tgz]
    version: not-a-version
  - null
generated: "2026-01-01T00:00:00Z"
`
	asJSON, err := yaml.YAMLToJSON([]byte(plain))
	must(t, err)
	head, body, _ := strings.Cut(strings.TrimSuffix(plain, "generated: \"2026-01-01T00:00:00Z\"\n"), "  web:\n")
	for name, layout := range map[string]struct {
		text     string
		inPieces bool
	}{
		"plain":          {plain, true},
		"CRLF and BOM":   {"\ufeff---\r\n" + strings.ReplaceAll(plain, "\n", "\r\n"), true},
		"indented lists": {head + "  \"web\":\n  " + strings.ReplaceAll(body, "\n", "\n  "), true},
		"no last break":  {head + "  web:\n" + strings.TrimSuffix(body, "\n"), true},
		"alias": {
			strings.Replace(strings.Replace(plain, "[other.tgz]", "&u [other.tgz]", 1), "[b.tgz]", "*u", 1), false,
		},
		"anchored list": {strings.Replace(plain, "  web:", "  web: &all", 1), false},
		"JSON":          {string(asJSON), false},
		"flow":          {"apiVersion: v1\nentries: {web: [{name: web, version: 1.1.0, urls: [a.tgz]}]}\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := newIndex([]byte(layout.text)), helmIndex(t, []byte(layout.text))
			if layout.inPieces {
				ours.whole = nil
			}
			for _, chart := range []string{"web", "other", "empty", "absent"} {
				agreeWithHelm(t, ours, theirs, chart, ranges...)
			}
		})
	}
}

func TestChoiceIsHelmsForRandomVersions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 40 {
		text := "apiVersion: v1\nentries:\n  web:\n"
		for n := range 1 + random.IntN(30) {
			version := fmt.Sprintf("%s%d.%d.%d%s%s", pick("", "", "v"), random.IntN(3), random.IntN(2), random.IntN(2),
				pick("", "", "-rc.1", "-0"), pick("", "", "+a", "+b"))
			text += fmt.Sprintf("  - name: web\n    urls: [%d.tgz]\n    version: %s\n", n, version)
		}
		agreeWithHelm(t, newIndex([]byte(text)), helmIndex(t, []byte(text)), "web", ranges...)
	}
}

func realIndex(t testing.TB) []byte {
	file, err := os.ReadFile("../../../../shared/corpus/argo-helm-index.yaml.gz")
	if err != nil {
		t.Skip("the corpus is not beside this checkout")
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	must(t, err)
	data, err := io.ReadAll(unzipped)
	must(t, err)
	return data
}

func TestChoiceIsHelmsInARealIndex(t *testing.T) {
	data := realIndex(t)
	ours, theirs := newIndex(data), helmIndex(t, data)
	ours.whole = nil
	for name, entries := range theirs.Entries {
		agreeWithHelm(t, ours, theirs, name, ranges...)
		for n := 0; n < len(entries); n += 10 {
			agreeWithHelm(t, ours, theirs, name, entries[n].Version)
		}
	}
}

func TestWhatIsNotAnIndex(t *testing.T) {
	bomb := "apiVersion: v1\na0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, text := range []string{
		"", "<html>Sign in</html>", "{}", "entries:\n  web: []\n", "apiVersion: v1\nentries:\n  web: []\n  web: []\n",
		bomb,
	} {
		_, err := newIndex([]byte(text)).find("web", "")
		wantError(t, err, "not a chart repository's index")
	}
	_, err := newIndex(bytes.Repeat([]byte("- x\n"), maxParsedYAML/4+1)).find("web", "")
	wantError(t, err, "limit of 8 MiB")
}

// BenchmarkIndex finds one chart in a real index, and in one grown to 40 MB, beside Helm's loader.
func BenchmarkIndex(b *testing.B) {
	small := realIndex(b)
	lists, _ := outline(small)
	large := []byte("apiVersion: v1\nentries:\n")
	for n := 0; len(large) < 40e6; n++ {
		for _, name := range slices.Sorted(maps.Keys(lists)) {
			large = fmt.Appendf(large, "  %s%s:%s", name, strings.Repeat("x", n), lists[name])
		}
	}
	for _, data := range [][]byte{small, large} {
		b.Run(fmt.Sprintf("%.1fMB/bowline", float64(len(data))/1e6), func(b *testing.B) {
			for b.Loop() {
				_, err := newIndex(data).find("argo-cd", "")
				must(b, err)
			}
		})
		b.Run(fmt.Sprintf("%.1fMB/helm", float64(len(data))/1e6), func(b *testing.B) {
			for b.Loop() {
				_, err := helmIndex(b, data).Get("argo-cd", "")
				must(b, err)
			}
		})
	}
}
