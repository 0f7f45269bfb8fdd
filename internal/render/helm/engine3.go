package helm

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"
	"text/template"
	_ "unsafe" // for go:linkname

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"sigs.k8s.io/yaml"
)

// Helm 3's engine parses a chart's templates anew for each release, and offers no way in. These are its own steps,
// so that all that a template sees is still Helm's. A test compares the result with the engine's.

// renderable must be laid out as the engine's type of that name is.
type renderable struct {
	text     string
	values   chartutil.Values
	basePath string
}

//go:linkname allTemplates helm.sh/helm/v3/pkg/engine.allTemplates
func allTemplates(*chart.Chart, chartutil.Values) map[string]renderable

//go:linkname sortTemplates helm.sh/helm/v3/pkg/engine.sortTemplates
func sortTemplates(map[string]renderable) []string

//go:linkname addFunctions helm.sh/helm/v3/pkg/engine.Engine.initFunMap
func addFunctions(engine.Engine, *template.Template)

//go:linkname cleanupParseError helm.sh/helm/v3/pkg/engine.cleanupParseError
func cleanupParseError(filename string, err error) error

//go:linkname cleanupExecError helm.sh/helm/v3/pkg/engine.cleanupExecError
func cleanupExecError(filename string, err error) error

// sharedTemplates holds one chart's parsed templates, for each choice of subcharts that its releases make.
type sharedTemplates struct{ byNames sync.Map }

// render is the engine's Render. It may be called concurrently.
func (s *sharedTemplates) render(c *chart.Chart, top chartutil.Values) (map[string]string, error) {
	files := allTemplates(c, top)
	names := sortTemplates(files)
	parse, _ := s.byNames.LoadOrStore(fmt.Sprintf("%q", names), sync.OnceValues(func() (*template.Template, error) {
		parsed := template.New("gotpl")
		addFunctions(engine.Engine{}, parsed)
		for _, name := range names {
			if _, err := parsed.New(name).Parse(files[name].text); err != nil {
				return nil, cleanupParseError(name, err)
			}
		}
		return parsed, nil
	}))
	parsed, err := parse.(func() (*template.Template, error))()
	if err == nil {
		parsed, err = parsed.Clone()
	}
	if err != nil {
		return nil, err
	}
	// The functions include and tpl belong to one release.
	addFunctions(engine.Engine{}, parsed.Option("missingkey=zero"))
	parsed.Funcs(template.FuncMap{"toYaml": rememberingToYAML()})

	rendered := map[string]string{}
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		var text strings.Builder
		file := files[name]
		file.values["Template"] = chartutil.Values{"Name": name, "BasePath": file.basePath}
		if err := parsed.ExecuteTemplate(&text, name, file.values); err != nil {
			return nil, cleanupExecError(name, err)
		}
		rendered[name] = strings.ReplaceAll(text.String(), "<no value>", "")
	}
	return rendered, nil
}

// rememberingToYAML returns a toYaml that converts each value once. An app-of-apps often prints the same large
// values in every Application. Like Helm's, it gives no text for what it cannot convert.
func rememberingToYAML() func(any) string {
	known := map[string]string{}
	return func(value any) string {
		encoded, err := json.Marshal(value)
		text, seen := known[string(encoded)]
		if err == nil && !seen {
			converted, _ := yaml.JSONToYAML(encoded)
			text = strings.TrimSuffix(string(converted), "\n")
			known[string(encoded)] = text
		}
		return text
	}
}
