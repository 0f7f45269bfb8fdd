package differential

import (
	"io"
	"maps"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/bowline/bowline/test/harness"
)

// TestCases runs the archives in testdata/, whose format testdata/README.md describes.
func TestCases(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	_, charts := readArchive(t, "testdata/charts.txtar", strings.NewReplacer())
	addresses := []string{"@HTTP@", b.http + "/own", "@HTTPS@", b.https + "/own", "@REGISTRY@", b.host + "/own"}
	for _, version := range []string{"1.0.0", "1.2.0", "1.10.0+build.1", "2.0.0", "2.1.0-rc.1"} {
		files := under(charts, "charts/note")
		files["Chart.yaml"] = strings.Replace(files["Chart.yaml"], "1.0.0", version, 1)
		addresses = append(addresses, "@DIGEST-"+version+"@", digest(b.publish(t, "own", files).manifest()))
	}
	b.publish(t, "own", under(charts, "charts/app"))
	archives, err := filepath.Glob("testdata/*/*.txtar")
	check(t, err)
	for _, archive := range archives {
		name := strings.TrimSuffix(strings.TrimPrefix(archive, "testdata/"), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := []string{"@GIT@", b.gitURL(name), "@WWW@", b.https + "/www/" + name}
			script, files := readArchive(t, archive, strings.NewReplacer(slices.Concat(addresses, own)...))
			maps.Copy(files, charts)
			b.serveCase(t, name, files)
			for line := range strings.Lines(script) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					t.Run(line, func(t *testing.T) { b.runLine(t, line, files) })
				}
			}
		})
	}
}

func readArchive(t *testing.T, file string, addresses *strings.Replacer) (script string, files harness.Files) {
	archive := txtar.Parse([]byte(addresses.Replace(harness.ReadFile(t, file))))
	files = harness.Files{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return string(archive.Comment), files
}

// serveCase moves a case's git/ and www/ to the mirror, and encrypts its secrets.
func (b *bench) serveCase(t *testing.T, name string, files harness.Files) {
	for file, text := range files {
		if strings.Contains(path.Base(file), ".sops.") {
			files[file] = b.encrypt(t, file, text)
		}
	}
	if repository := under(files, "git"); len(repository) > 0 {
		addUnder(repository, "charts", under(files, "charts"))
		b.publishGit(t, name, repository)
	}
	for file, text := range under(files, "www") {
		b.mux.HandleFunc("/www/"+name+"/"+file, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, text)
		})
	}
	maps.DeleteFunc(files, func(file, _ string) bool {
		return strings.HasPrefix(file, "git/") || strings.HasPrefix(file, "www/")
	})
}

func (b *bench) runLine(t *testing.T, line string, files harness.Files) {
	line, refusal, refused := strings.Cut(line, " ! ")
	words := strings.Fields(line)
	j := job{
		bench:     b,
		helm:      helm3,
		root:      checkOut(t, files),
		kustomize: words[0] == "kustomize",
		dir:       words[1],
		cache:     harness.TempDir(t),
	}
	for _, word := range words[2:] {
		switch namespace, isNamespace := strings.CutPrefix(word, "--namespace="); {
		case isNamespace:
			j.namespace = namespace
		case word == "+helm4":
			j.helm = helm4
		case word == "+releases":
			j.releases = true
		case word == "+commands":
			j.commands = true
		case word[0] == '+':
			j.allow = append(j.allow, word[1:])
		case word[0] == '-':
			j.flags = append(j.flags, word)
		default:
			j.variables = append(j.variables, word)
		}
	}
	// Bowline goes first, since the reference leaves downloaded charts behind.
	person := j.bowline(t)
	j.confined = true
	plugin := j.bowline(t)
	want := j.reference(t)
	if refused {
		requireRefusal(t, "the reference", want, "")
		requireRefusal(t, "Bowline", person, refusal)
		requireRefusal(t, "Bowline as a plugin", plugin, refusal)
		return
	}
	if j.requireEqual(t, want, person); !t.Failed() {
		j.requireEqual(t, want, plugin)
	}
}
