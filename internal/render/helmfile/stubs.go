package helmfile

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/helmfile/helmfile/pkg/state"
	"github.com/helmfile/helmfile/pkg/yaml"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helmfile/templates"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// Helmfile runs most templates itself, and gives no say in how. So it is handed a stub in place of each. The stub
// passes its data to expandSecretRefs, which leads to run.Eval, and prints what the engine makes of the real text.

const stubKey = "bowline/template"

type stub struct {
	templates.Template
	// finish, if set, changes what was printed.
	finish func(printed string) (string, error)
}

func (r *run) template(file, dir, text string) templates.Template {
	return templates.Template{Text: text, Dir: dir, Origin: r.in.Rel(r.path(file)), Destination: r.opts.Destination}
}

func (r *run) stub(t templates.Template, finish func(string) (string, error)) string {
	r.stubs = append(r.stubs, stub{t, finish})
	return fmt.Sprintf("{{(expandSecretRefs (dict `%s` %d `data` .)).text}}", stubKey, len(r.stubs)-1)
}

func (r *run) runStub(index int, data any) (string, error) {
	if index < 0 || index >= len(r.stubs) {
		return "", fmt.Errorf("the key %s is Bowline's own", stubKey)
	}
	s := r.stubs[index]
	printed, err := r.engine.Execute(s.Template, data)
	if err != nil || s.finish == nil {
		return printed, err
	}
	return s.finish(printed)
}

var (
	stubCall  = `expandSecretRefs\s+\(dict\s+.` + stubKey + `.\s+(\d+)\s+.data.\s+\.\)`
	stubText  = regexp.MustCompile(`\{\{\(` + stubCall + `\)\.text\}\}`)
	stubError = regexp.MustCompile(`template: \S+ executing "\w+" at <` + stubCall +
		`>: error calling expandSecretRefs: `)
)

// withoutStubs makes an error read as if Helmfile had run the real template.
func (r *run) withoutStubs(message string) string {
	return stubText.ReplaceAllStringFunc(stubError.ReplaceAllString(message, ""), func(text string) string {
		if index, err := strconv.Atoi(stubText.FindStringSubmatch(text)[1]); err == nil && index < len(r.stubs) {
			return r.stubs[index].Text
		}
		return text
	})
}

// readForHelmfile reads a file that Helmfile is about to run or parse.
func (r *run) readForHelmfile(name string) ([]byte, error) {
	data, err := r.readFile(name)
	kind := filepath.Ext(name)
	if err != nil || kind == ".tpl" {
		return data, err
	}
	if kind == ".hcl" {
		// Its functions may read variables, files and the clock.
		r.in.Reads.Unobserved()
		return data, refuseComputedHCL(r.in.Rel(r.path(name)), data)
	}
	t := r.template(name, filepath.Dir(name), string(data))
	finish := func(text string) (string, error) {
		r.origins[text] = t.Origin
		return text, nil
	}
	if r.inEnvironment {
		// Helmfile leaves .Namespace empty there, whatever its flags.
		t.Destination, finish = "", r.unfoldEnvironmentFile
	}
	if kind == ".gotmpl" && strings.Contains(t.Text, "{{") {
		return []byte(r.stub(t, finish)), nil
	}
	text, err := finish(t.Text)
	return []byte(text), err
}

// commandArguments readies the templates that Helmfile makes a command line of. Nothing fills that later.
func (r *run) commandArguments(arguments []string, dir string) []string {
	arguments = slices.Clone(arguments)
	for i, text := range arguments {
		if !strings.Contains(text, "{{") && !placeholder.In(text) {
			continue
		}
		command := templates.Template{Text: text, Dir: dir, Origin: "a command"}
		arguments[i] = r.stub(command, func(printed string) (string, error) {
			filled := r.in.Inject.Scope().Text("a command's arguments", printed, false)
			return filled, r.in.Inject.Err()
		})
	}
	return arguments
}

// stubber puts stubs in the fields of a release that Helmfile runs as templates.
type stubber struct {
	*run
	file, dir string
}

func (s stubber) text(text string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return s.stub(s.template(s.file, s.dir, text), nil)
}

func (s stubber) labels(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	for key, text := range labels {
		labels[key] = s.in.Inject.ShowSetting(s.text(text))
	}
	return labels
}

func (s stubber) release(r state.ReleaseSpec) state.ReleaseSpec {
	r.Labels, r.Needs, r.PostRendererArgs = s.labels(r.Labels), slices.Clone(r.Needs), slices.Clone(r.PostRendererArgs)
	r.Values, r.Secrets = s.entries(r.Values, false), s.entries(r.Secrets, false)
	r.ValuesTemplate, r.SetValuesTemplate = s.entries(r.ValuesTemplate, true), slices.Clone(r.SetValuesTemplate)
	texts := []*string{&r.Name, &r.Chart, &r.Namespace, &r.Version}
	for _, list := range [][]string{r.Needs, r.PostRendererArgs} {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	for i := range r.SetValuesTemplate {
		set := &r.SetValuesTemplate[i]
		texts, set.Values = append(texts, &set.Name, &set.Value, &set.File), s.entries(set.Values, false)
	}
	for _, text := range texts {
		*text = s.text(*text)
	}
	// The other templates of the release see these.
	r.Name, r.Namespace = s.in.Inject.ShowSetting(r.Name), s.in.Inject.ShowSetting(r.Namespace)
	// Helmfile reads each of these as a bool at once.
	asBool := func(printed string) (string, error) {
		return s.in.Inject.Scope().Text("the release "+r.Name, printed, false), nil
	}
	for _, field := range []**string{&r.InstalledTemplate, &r.ConditionTemplate, &r.WaitTemplate, &r.VerifyTemplate} {
		if *field != nil {
			*field = new(s.stub(s.template(s.file, s.dir, **field), asBool))
		}
	}
	return r
}

// entries takes paths and, for a valuesTemplate, maps. Helmfile writes such a map as YAML and runs that. The stub
// is the value of stubKey, and prints the map after it.
func (s stubber) entries(entries []any, withMaps bool) []any {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if path, ok := entry.(string); ok {
			entries[i] = s.text(path)
		} else if withMaps {
			if text, err := yaml.Marshal(entry); err == nil && strings.Contains(string(text), "{{") {
				entries[i] = manifest.Map{stubKey: "x" + s.text("\n"+string(text))}
			}
		}
	}
	return entries
}
