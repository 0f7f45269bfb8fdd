package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	link      = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
	usage     = regexp.MustCompile("(?m)(?:^|[ `/])bowline ([a-z]+)((?: [^\\s`|>#&]+)*)")
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md", "test/*.md"} {
		paths, _ := filepath.Glob(filepath.Join("../..", pattern))
		if len(paths) == 0 {
			t.Fatalf("no page is %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	texts := pages(t)
	for page, text := range texts {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			named := slices.ContainsFunc(heading.FindAllStringSubmatch(texts[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			})
			if _, err := os.Stat(target); err != nil || anchor != "" && !named {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	texts := pages(t)
	for page := range texts {
		name, inManual := strings.CutPrefix(page, "../../docs/")
		if inManual && name != "README.md" && !strings.Contains(texts["../../docs/README.md"], "]("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}

func TestFlagsInTheDocsAndTheHelpExist(t *testing.T) {
	root, texts := newRoot(&globals{}), pages(t)
	for _, cmd := range root.Commands() {
		if texts[cmd.Name()] = cmd.Example; cmd.Example == "" && cmd.Name() != "version" {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
	for page, text := range texts {
		for _, match := range usage.FindAllStringSubmatch(text, -1) {
			cmd, _, err := root.Find(match[1:2])
			for word := range strings.FieldsSeq(match[2]) {
				if name, isFlag := strings.CutPrefix(word, "--"); err == nil && isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s gives %s the flag %s, which it lacks", page, cmd.Name(), word)
				}
			}
		}
	}
}

// shell runs a script from the docs. TestMain has put this program on PATH.
func shell(t *testing.T, dir, script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func TestTheReadmesRender(t *testing.T) {
	const command = "bowline generate examples/helmfile"
	found := strings.Contains(pages(t)["../../README.md"], "`"+command+"`")
	if printed, err := shell(t, "../..", command); !found || err != nil ||
		!strings.Contains(printed, "DB_HOST: shop.") {
		t.Errorf("%s: %v\n%s", command, err, printed)
	}
}

// blocksOf returns the code blocks of a page of the manual.
func blocksOf(t *testing.T, page string) (blocks []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(pages(t)["../../docs/"+page], -1) {
		blocks = append(blocks, match[2])
	}
	return blocks
}

// save is a script that writes a file.
func save(name, text string) string {
	return "mkdir -p " + filepath.Dir(name) + "; cat >" + name + " <<'END'\n" + text + "END\n"
}

func TestThePlaceholdersExample(t *testing.T) {
	blocks := blocksOf(t, "placeholders.md")
	checkout, _ := filepath.Abs("../..")
	script := "ln -s '" + checkout + "/examples' .\n" + save("deploy/settings.yaml", blocks[0]) + blocks[1]
	want := "example.com:5432/shop\n  SUBNETS: subnet-0a1,subnet-0b2\n  VERSION: \"1.4.2\"\n"
	if printed, err := shell(t, t.TempDir(), script); err != nil || !strings.Contains(printed, want) {
		t.Errorf("%v\n%s", err, printed)
	}
}

func TestTheSecurityExample(t *testing.T) {
	var script, want string
	for line := range strings.Lines(blocksOf(t, "security.md")[0]) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			script += command
		} else {
			want += line
		}
	}
	if printed, err := shell(t, t.TempDir(), script); err == nil || want == "" || !strings.Contains(printed, want) {
		t.Errorf("want the error\n%sgot %v\n%s", want, err, printed)
	}
}

func TestGettingStarted(t *testing.T) {
	blocks := blocksOf(t, "getting-started.md")
	manifest, commands, report := blocks[0], blocks[1], blocks[2]
	// The later steps use the local backend that the page offers in place of a cloud's.
	config := regexp.MustCompile(`backend: s3(\s+)config: .*`).
		ReplaceAllString(blocks[3], "backend: local${1}config: {path: outputs.json}")
	config += "confinement: best-effort\n" // The test's kernel may lack Landlock.
	script := "git init -q\n" + save("deploy/settings.yaml", manifest) + commands + save("config.yaml", config) +
		blocks[4] + save("deploy/settings.yaml", strings.ReplaceAll(manifest, "db-1.internal  # bowline: ", "")) +
		save("application.yaml", blocks[5]) + blocks[6]
	printed, err := shell(t, t.TempDir(), script)
	if err != nil || !strings.HasPrefix(printed, report) || !strings.Contains(printed, "DB_HOST: db-2.internal\n") ||
		!strings.Contains(printed, " deploy/settings.yaml:6\n") {
		t.Errorf("%v\n%s", err, printed)
	}
}

// The commands start in Bowline's own checkout, whose top is not the example's.
func TestTheEnvironmentsExample(t *testing.T) {
	readme := codeBlock.FindStringSubmatch(pages(t)["../../examples/environments/README.md"])[2]
	for _, script := range []string{blocksOf(t, "environments.md")[0], readme} {
		printed, err := shell(t, "../..", script)
		if err != nil || !strings.Contains(printed, "DB_HOST: db-1.production.internal\n") {
			t.Errorf("%s%v\n%s", script, err, printed)
		}
	}
}
