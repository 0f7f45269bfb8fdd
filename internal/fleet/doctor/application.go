package doctor

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/textfile"
)

const maxScannedSize = 4 << 20

// ownText is what scan calls the source as the Application has it.
const ownText = "the Application"

var (
	// The character before is matched to tell <tf: from its escape, <<tf:.
	anyPlaceholder = regexp.MustCompile(`(?:^|[^<])<(tf|var):`)
	commentLine    = regexp.MustCompile(`(?m)^\s*#.*$`)
	upwardPath     = regexp.MustCompile(`\.\./[\w./-]*[\w-]`)
	outputsInGo    = regexp.MustCompile(`\.(?:State)?Values\.tf\b`)
)

// Source is one source of an Application, in a checkout.
type Source struct {
	Subject string
	// Root is the top of the checkout, and Dir the source's directory. Dir is empty for a chart
	// that Argo CD fetches itself.
	Root, Dir string
	// Spec is the source as the Application has it, whose values and patches may hold placeholders too.
	Spec []byte
	// Rendered is set if Argo CD gives it to Bowline, and Native names the tool that it asks for instead.
	Rendered  bool
	Native    string
	SelfHeals bool
}

// Check looks for placeholders that nothing fills in, and outputs that nothing applies.
func (s Source) Check() []Finding {
	var holders []string
	usesOutputs := false
	s.scan(func(name string, text []byte) {
		text = bytes.ReplaceAll(commentLine.ReplaceAll(text, nil), []byte(`\u003c`), []byte("<"))
		matches := anyPlaceholder.FindAllSubmatch(text, -1)
		if len(matches) > 0 {
			holders = append(holders, name)
		}
		usesOutputs = usesOutputs || outputsInGo.Match(text) || slices.ContainsFunc(matches, func(m [][]byte) bool { return string(m[1]) == "tf" })
	})
	fix := "set plugin: {name: bowline} on the source"
	if s.Native != "" {
		fix = "replace the source's " + s.Native + " with plugin: {name: bowline}, and a path if it has none"
	}
	switch {
	case !s.Rendered && len(holders) > 0:
		return []Finding{found(Failure, s.Subject, "nothing selects Bowline, so the placeholders in %s would be synced as text; %s", some(holders), fix)}
	case !s.Rendered:
		return []Finding{found(Skipped, s.Subject, "Argo CD renders it without Bowline, and it has no placeholders")}
	case usesOutputs && !s.SelfHeals:
		return []Finding{found(Warning, s.Subject, "it uses outputs without selfHeal, so a changed output shows as OutOfSync and waits for someone to sync; set syncPolicy.automated.selfHeal: true")}
	}
	return []Finding{found(OK, s.Subject, "Argo CD gives it to Bowline")}
}

// scan visits the source's own text, the files under its directory, and those of the checkout that
// they refer to by a relative path, such as a kustomization's base.
func (s Source) scan(visit func(name string, text []byte)) {
	visit(ownText, s.Spec)
	seen := map[string]bool{}
	for queue := []string{s.Dir}; len(queue) > 0 && s.Dir != ""; queue = queue[1:] {
		_ = filepath.WalkDir(queue[0], func(path string, entry fs.DirEntry, err error) error {
			name, _ := filepath.Rel(s.Root, path)
			skip := err != nil || seen[path] || !filepath.IsLocal(name) || path != queue[0] && strings.HasPrefix(entry.Name(), ".") && entry.IsDir()
			if seen[path] = true; skip && entry != nil && entry.IsDir() {
				return fs.SkipDir
			} else if skip || !entry.Type().IsRegular() || filepath.Ext(path) == ".md" {
				return nil
			}
			if text, err := textfile.Read(path, maxScannedSize); err == nil {
				visit(name, text)
				for _, target := range upwardPaths(name, text) {
					queue = append(queue, filepath.Join(filepath.Dir(path), target))
				}
			}
			return nil
		})
	}
}

func upwardPaths(file string, text []byte) (paths []string) {
	name := strings.ToLower(filepath.Base(file))
	if !strings.HasPrefix(name, "kustomization") && !strings.Contains(file, "helmfile") &&
		name != "bowline.yaml" && name != "chart.yaml" {
		return nil
	}
	for _, match := range upwardPath.FindAll(text, -1) {
		paths = append(paths, string(match))
	}
	return paths
}
