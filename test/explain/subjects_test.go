package explain

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// subject is a repository. Its parts are Applications, or the releases of a helmfile.
type subject struct {
	dir        string
	flags, env []string
	parts      []string
	// explain and generate give the arguments for a part.
	explain, generate func(part string) []string
	rendered          map[string][][]harness.Object
}

func newSubject(t *testing.T, files harness.Files) *subject {
	return &subject{
		dir: harness.NewRepo(t, files).Dir, rendered: map[string][][]harness.Object{},
		flags: []string{"--show-sensitive", "--cache-dir", harness.TempDir(t)},
	}
}

func newFleet(t *testing.T) *subject {
	files := harness.ReadFiles(t, harness.Fleet(t, "repo"))
	files["root.yaml"] = harness.ReadFile(t, harness.Fleet(t, "integration.yaml"))
	s := newSubject(t, files)
	s.flags = slices.Concat(s.flags, []string{"-R", "-f", "root.yaml"}, harness.FleetSkips())
	for _, app := range harness.ParseObjects(t, harness.Run(t, s.command(t, "generate", "--applications"))) {
		s.parts = append(s.parts, app.Name())
	}
	s.explain = func(app string) []string { return []string{"explain", app} }
	s.generate = func(app string) []string { return []string{"generate", "--app", app} }
	return s
}

const helmfile = "helmfile.yaml.gotmpl"

func newCorpus(t *testing.T) *subject {
	files := harness.ReadFiles(t, harness.Corpus(t, "platform"))
	s := newSubject(t, files)
	s.env = []string{"CHART_REPO=" + harness.ServeCorpus(t)}
	_, releases, _ := strings.Cut(files[helmfile], "releases:")
	for _, match := range regexp.MustCompile(`(?m)^  - \{?name: ([\w-]+)`).FindAllStringSubmatch(releases, -1) {
		s.parts = append(s.parts, match[1])
	}
	s.explain = func(string) []string { return []string{"explain", "."} }
	s.generate = func(release string) []string { return []string{"generate", "-l", "name=" + release} }
	return s
}

func (s *subject) command(t *testing.T, args ...string) harness.Command {
	return harness.Command{Program: harness.Bowline(t), Dir: s.dir, Env: s.env, Args: slices.Concat(args, s.flags)}
}

func (s *subject) render(t *testing.T, part string) ([]harness.Object, error) {
	result := harness.Try(t, s.command(t, s.generate(part)...))
	if result.ExitCode != 0 {
		return nil, errors.New(result.Stderr)
	}
	return harness.ParseObjects(t, result.Stdout), nil
}

// renderEdited renders a part with a small edit at a place, and then undoes it.
func (s *subject) renderEdited(t *testing.T, part string, c cause) ([]harness.Object, error) {
	repo := &harness.Repo{Dir: s.dir}
	defer repo.Git(t, "clean", "--force", "-d", "--quiet")
	defer repo.Git(t, "checkout", "--quiet", ".")
	file, unpacked := c.File, ""
	if chart, isChart := strings.CutPrefix(c.From, "the chart "); isChart {
		unpacked = s.unpack(t, chart)
		file = filepath.Join(unpacked, file)
	} else if c.From != "" {
		t.Fatalf("the place is in %s, and in no file", c.From)
	}
	lines := strings.SplitAfter(harness.ReadFile(t, filepath.Join(s.dir, file)), "\n")
	before, after := strings.Join(lines[:c.Line-1], "")+lines[c.Line-1][:c.Column-1],
		lines[c.Line-1][c.Column-1:]+strings.Join(lines[c.Line:], "")
	edited := edit(after, c.Value)
	harness.WriteFiles(t, s.dir, harness.Files{file: before + edited})
	if unpacked != "" {
		// Bowline would fetch the dependencies of a directory whose vendored ones have other versions.
		harness.Run(t, harness.Command{Program: "tar", Dir: s.dir, Args: []string{"czf", "edited.tgz", unpacked}})
	}
	if c.Value != "" && strings.HasPrefix(after, c.Value) && edited == "x"+after {
		s.follow(t, c.Value, "x"+c.Value)
	}
	objects, err := s.render(t, part)
	if err != nil && c.Value == part {
		return s.render(t, "x"+part)
	}
	return objects, err
}

// follow does what must go with a new name. The fleet finds an image's tag by the names of its environment and its
// Application. A helmfile's needs name releases and namespaces, and yield no object, so they go.
func (s *subject) follow(t *testing.T, name, renamed string) {
	const environment, tags = "integration", "charts/app-config/image-tags/"
	dir := filepath.Join(s.dir, tags, environment)
	if tag, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
		harness.WriteFiles(t, dir, harness.Files{renamed: string(tag)})
	} else if _, err := os.Stat(dir); err == nil && name == environment {
		harness.WriteFiles(t, filepath.Join(s.dir, tags, renamed), harness.ReadFiles(t, dir))
	}
	text, _ := os.ReadFile(filepath.Join(s.dir, helmfile))
	if kept := needs.ReplaceAll(text, nil); len(kept) < len(text) {
		harness.WriteFiles(t, s.dir, harness.Files{helmfile: string(kept)})
	}
}

var needs = regexp.MustCompile(`(?m)^ *needs: \[.*]\n|, needs: \[.*?]`)

// edit changes the value that a text starts with.
func edit(text, value string) string {
	number, err := strconv.Atoi(value)
	replacement := map[string]string{"true": "false", "false": "true", "{}": "{a: b}", "[]": "[a]"}[value]
	switch {
	case err == nil:
		return strings.Replace(text, value, strconv.Itoa(number+1), 1)
	case replacement != "":
		return strings.Replace(text, value, replacement, 1)
	case text[0] == '|' || text[0] == '>':
		header, body, _ := strings.Cut(text, "\n")
		indent := len(body) - len(strings.TrimLeft(body, " \n"))
		return header + "\n" + body[:indent] + "x" + body[indent:]
	case value != "" && text[0] >= '0' && text[0] <= '9':
		return "1" + text
	}
	return "x" + text
}

// unpack takes a chart of the corpus, as "NAME VERSION", and has the helmfile use edited.tgz in its place. It leaves
// out what yields no object and only refuses values.
func (s *subject) unpack(t *testing.T, chart string) (dir string) {
	dir, _, _ = strings.Cut(chart, " ")
	archive := harness.Corpus(t, "charts", strings.ReplaceAll(chart, " ", "-")+".tgz")
	harness.Run(t, harness.Command{Program: "tar", Dir: s.dir, Args: []string{"xzf", archive}})
	for name := range harness.ReadFiles(t, filepath.Join(s.dir, dir)) {
		if base := filepath.Base(name); base == "NOTES.txt" || base == "values.schema.json" {
			if err := os.Remove(filepath.Join(s.dir, dir, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	text := harness.ReadFile(t, filepath.Join(s.dir, helmfile))
	text = regexp.MustCompile(`corpus/`+dir+`([,\n])`).ReplaceAllString(text, "./edited.tgz$1")
	harness.WriteFiles(t, s.dir, harness.Files{helmfile: text})
	return dir
}
