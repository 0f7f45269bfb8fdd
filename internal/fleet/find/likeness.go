package find

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// appsChart matches the names of published charts that make Applications of their values, such as argocd-apps.
var appsChart = regexp.MustCompile(`argo-?(cd)?-app|apps?-of-app|application-?sets?$`)

// IsAppsChart reports whether a published chart is named like one that makes Applications.
func IsAppsChart(name string) bool { return appsChart.MatchString(name) }

// mentionsArgoCD chooses the files that are worth parsing, and the charts and kustomizations that are worth a render.
func mentionsArgoCD(text []byte) bool {
	return mentionsApplication(text) || bytes.Contains(text, []byte("AppProject")) && declaresProject.Match(text) ||
		bytes.Contains(text, []byte("argocd-cm")) && namesSettings.Match(text)
}

func mentionsApplication(text []byte) bool {
	return bytes.Contains(text, []byte("argoproj.io/v")) && declaresApplication.Match(text)
}

// templateAction matches what makes a text no YAML until a template engine has run.
var templateAction = regexp.MustCompile(`(?m)(^\s*(- +)?|:\s+)(\{\{|\{%|<%|%\{|\$\{)`)

func isPatch(o manifest.Object) bool {
	doc, _ := o.Document() // An Object holds valid JSON.
	return doc["$patch"] != nil
}

// blank matches a place that a script or a person is to fill in.
var blank = regexp.MustCompile(`\{\{|\$[{(A-Z]|<[\w -]+>|^__\w+__$`)

// isFragment reports whether an Application or an ApplicationSet could not be applied as it is.
func (s *scan) isFragment(o manifest.Object) bool {
	doc, _ := o.Document() // An Object holds valid JSON.
	spec := manifest.Child(doc, "spec")
	if doc["$patch"] != nil || blank.MatchString(o.Name) {
		return true
	} else if o.Kind != "Application" {
		return spec["generators"] == nil || spec["template"] == nil
	}
	sources := append(manifest.Items(spec, "sources"),
		manifest.Child(spec, "source"), manifest.Child(spec, "sourceHydrator", "drySource"))
	return !slices.ContainsFunc(sources, func(source manifest.Map) bool {
		url := manifest.String(source, "repoURL")
		if url == "" {
			return !s.guessing && (source["path"] != nil || source["chart"] != nil)
		}
		return !s.guessing || !blank.MatchString(url)
	})
}

var (
	// The second kind of name is also given to Applications and to environments, so it counts only at the top.
	fixtureAnywhere = regexp.MustCompile(
		`(^|/)(testdata|(test[-_]?)?fixtures?|tests|__tests__|examples|scaffold(s|ing)?|skeletons?|node_modules)/|` +
			`[.-](tmpl|tpl|example|sample)\.(ya?ml|json)$`)
	fixtureAtTop = regexp.MustCompile(`^(docs?|example|samples?|hack|test|e2e)/`)
	environment  = regexp.MustCompile(`^(prod|production|live|stage|staging|dev|development)/`)
)

// IsFixture reports whether a path is that of a test, an example, a template or a document.
func IsFixture(name string) bool {
	return fixtureAnywhere.MatchString(name) || fixtureAtTop.MatchString(name) && !strings.HasPrefix(name, "test/")
}

// fixtures returns IsFixture for the searched directory, where test is an environment if others are beside it.
func (s *scan) fixtures() func(name string) bool {
	relative := func(name string) string { return strings.TrimPrefix(name, s.dir+"/") }
	hasEnvironments := slices.ContainsFunc(s.files, func(name string) bool {
		return environment.MatchString(relative(name))
	})
	return func(name string) bool {
		if !s.guessing && s.dir != "." {
			// Someone has said that these are Applications.
			return false
		} else if !isYAMLOrJSON(name) {
			name = path.Clean(name) + "/"
		}
		return IsFixture(name) || !hasEnvironments && strings.HasPrefix(name, "test/")
	}
}
