package find

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/render/settings"
)

// A program is a file whose Applications come from running it. Bowline runs Jsonnet and helmfiles, and can only name
// the others.

// ProgramTool returns the tool that runs a file, or "".
func ProgramTool(name string) argocd.Tool {
	switch {
	case path.Ext(name) == ".jsonnet":
		return argocd.DirectoryTool
	case path.Ext(name) != ".d" && slices.Contains(settings.HelmfileNames, path.Base(name)):
		return argocd.PluginTool
	}
	return ""
}

// IsProgram reports whether the candidate is one file that its Tool runs.
func (c Candidate) IsProgram() bool {
	return c.Tool == argocd.DirectoryTool || c.Tool == argocd.PluginTool
}

func isProgram(name string) bool {
	languages := []string{".jsonnet", ".libsonnet", ".tf", ".tofu", ".tftpl", ".gotmpl", ".j2", ".cue", ".k", ".nix"}
	return slices.Contains(languages, path.Ext(name)) || ProgramTool(name) != "" ||
		path.Base(path.Dir(name)) == "helmfile.d"
}

var (
	quotedKind     = regexp.MustCompile(`["']Application(Set)?["']`)
	argoCDResource = regexp.MustCompile(`\bresource\s+"argocd_application(_set)?"`)
	chartField     = regexp.MustCompile(`\bchart["']?\s*[:=]\s*["']?([\w:./-]+)`)
	importedFile   = regexp.MustCompile(`\bimport\s*["']([^"']+)["']`)
)

// mayDeclare reports whether a program mentions an Application, or installs a published chart that makes some.
func mayDeclare(text []byte) bool {
	return mentionsApplication(text) || bytes.Contains(text, []byte("argoproj.io/v")) && quotedKind.Match(text) ||
		argoCDResource.Match(text) || slices.ContainsFunc(firstGroups(chartField, text), appsChart.MatchString)
}

func firstGroups(pattern *regexp.Regexp, text []byte) (all []string) {
	for _, match := range pattern.FindAllSubmatch(text, -1) {
		all = append(all, string(match[1]))
	}
	return all
}

// programs returns those that may declare Applications, by themselves or through a file or a chart that they name.
func (s *scan) programs(charts []Candidate) []string {
	leads, users := map[string]bool{}, map[string][]string{}
	for _, chart := range charts {
		leads[chart.Path] = true
	}
	for _, name := range s.files {
		if !isProgram(name) || s.isTemplate(name) {
			continue
		}
		text, _ := s.text(name) // What cannot be read declares nothing.
		if mayDeclare(text) {
			leads[name] = true
		}
		for _, used := range slices.Concat(firstGroups(importedFile, text), firstGroups(chartField, text)) {
			used = path.Join(path.Dir(name), used)
			users[used] = append(users[used], name)
		}
	}
	spread(leads, users)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(leads)), func(name string) bool { return s.charts[name] })
}

func (s *scan) programCandidates(charts []Candidate) (all []Candidate) {
	if !s.guessing {
		return nil
	}
	for _, name := range s.programs(charts) {
		if tool := ProgramTool(name); tool != "" {
			all = append(all, Candidate{Root: Root{Path: name}, Tool: tool})
		}
	}
	return all
}

// Programs lists those of the whole tree that may declare Applications, apart from libraries and fixtures.
func (s Search) Programs() []string {
	whole := &scan{Search: s, dir: ".", guessing: true}
	_ = whole.list() // The search for roots reports the error.
	return slices.DeleteFunc(whole.programs(nil), func(name string) bool {
		return IsFixture(name) || strings.HasSuffix(name, ".libsonnet")
	})
}
