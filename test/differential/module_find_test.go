package differential

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

const (
	scriptCases   = "test/integration/test-cases/"
	snapshotData  = "test/e2e/template/helmfile/testdata/"
	snapshotCases = snapshotData + "snapshot/"
	// scriptNamespace is the --namespace that the module's run.sh gives every script.
	scriptNamespace = "helmfile-tests"
)

// moduleFiles reads test/ and examples/ of the Helmfile module that Bowline is built with.
func moduleFiles(t *testing.T) harness.Files {
	dir := strings.TrimSpace(harness.Run(t, harness.Command{
		Program: "go",
		Args:    []string{"list", "-m", "-f", "{{.Dir}}", "github.com/helmfile/helmfile"},
		Dir:     harness.Checkout(),
		Env:     os.Environ(),
	}))
	files := harness.Files{}
	for _, top := range []string{"test", "examples"} {
		for name, text := range harness.ReadFiles(t, filepath.Join(dir, top)) {
			if !strings.Contains(name, ".gnupg/") {
				files[top+"/"+name] = text
			}
		}
	}
	return files
}

// moduleRun is a state file or a helmfile.d, with the flags that its own test gives it.
type moduleRun struct {
	file  string
	flags []string
}

var nameNoise = strings.NewReplacer(scriptCases, "", snapshotCases, "snapshot/", "/input/", "/", "/input.yaml.gotmpl",
	"", "/helmfile.yaml.gotmpl", "", "/helmfile.yaml", "")

func (r moduleRun) name() string {
	return strings.Join(append([]string{nameNoise.Replace(nameNoise.Replace(r.file))}, r.flags...), " ")
}

// caseDir is the directory of the test case that a file belongs to, or "" for a file that cases share.
func caseDir(file string) string {
	for _, cases := range []string{scriptCases, snapshotCases, "examples/deployments/"} {
		if rest, ok := strings.CutPrefix(file, cases); ok {
			name, _, _ := strings.Cut(rest, "/")
			return cases + name
		}
	}
	return ""
}

var stateKey = regexp.MustCompile(`(?m)^(releases|helmfiles):`)

func isState(name, text string) bool {
	isYAML := strings.HasSuffix(strings.TrimSuffix(name, ".gotmpl"), ".yaml")
	return isYAML && !strings.HasSuffix(name, "output.yaml") && stateKey.MatchString(text)
}

// findRuns lists every state file that no other nests, once for each set of flags.
func findRuns(t *testing.T, files harness.Files) []moduleRun {
	states := maps.Clone(files)
	maps.DeleteFunc(states, func(name, text string) bool { return !isState(name, text) })
	runs := map[string]moduleRun{}
	for file := range states {
		if isNested(file, states) {
			continue
		}
		if dir := path.Dir(file); path.Base(dir) == "helmfile.d" {
			file = dir
		}
		for _, command := range commandsFor(t, file, files) {
			run := moduleRun{file, flagsOf(command)}
			runs[run.name()] = run
		}
	}
	return slices.SortedFunc(maps.Values(runs), func(a, b moduleRun) int { return strings.Compare(a.name(), b.name()) })
}

func isNested(file string, states harness.Files) bool {
	for parent, text := range states {
		relative, below := strings.CutPrefix(file, path.Dir(parent)+"/")
		if below && regexp.MustCompile(`(?m)(-|path:) (\./)?`+regexp.QuoteMeta(relative)+`$`).MatchString(text) {
			return true
		}
	}
	return false
}

var (
	assignment = regexp.MustCompile(`^\s*(\w+)="?([^"\s]*)"?\s*$`)
	extraArgs  = regexp.MustCompile(`\$\(cat [^)]*helmfile-extra-args"\)`)
)

// commandsFor returns the command lines that a case's config.yaml or script runs on a file, or one empty line.
func commandsFor(t *testing.T, file string, files harness.Files) []string {
	dir := caseDir(file)
	if config, ok := files[dir+"/config.yaml"]; ok {
		return []string{strings.Join(harness.ParseObjects(t, config)[0].Strings("helmfileArgs"), " ")}
	}
	var commands []string
	variables := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(files[dir+".sh"], "\\\n", " ")) {
		isCommand := strings.Contains(line, "${helmfile}")
		line = extraArgs.ReplaceAllLiteralString(line, strings.TrimSpace(files[dir+"/input/helmfile-extra-args"]))
		line = os.Expand(line, func(name string) string { return variables[name] })
		if match := assignment.FindStringSubmatch(line); match != nil {
			variables[match[1]] = match[2]
		}
		line, _, _ = strings.Cut(strings.ReplaceAll(line, `"`, ""), "|")
		if isCommand && strings.Contains(line, "/"+path.Base(file)+" ") {
			commands = append(commands, line)
		}
	}
	if len(commands) == 0 {
		return []string{""}
	}
	return commands
}

// flagsOf picks the flags that change what `helmfile template` prints without a cluster.
func flagsOf(command string) []string {
	var flags []string
	words := append(strings.Fields(command), "")
	for i, word := range words {
		switch word {
		case "-e":
			flags = append(flags, "--environment="+words[i+1])
		case "-l":
			flags = append(flags, "--selector="+words[i+1])
		case "--post-renderer":
			flags = append(flags, word+"=./"+path.Base(words[i+1]))
		case "--environment", "--selector", "--state-values-set", "--state-values-set-string", "--set", "--values",
			"--post-renderer-args":
			flags = append(flags, word+"="+words[i+1])
		case "--include-needs":
			flags = append(flags, word)
		}
	}
	return flags
}
