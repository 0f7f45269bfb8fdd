package appset

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/valyala/fasttemplate"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/argocd/slugs"
	"github.com/bowline/bowline/internal/manifest"
)

// fillMap returns a copy with every key and string filled in, each on its own and once. That is why
// a parameter cannot add structure.
func (s Set) fillMap(data manifest.Map, parameters Parameters) (manifest.Map, error) {
	filled := manifest.Map{}
	for key, value := range data {
		if value == nil {
			continue
		}
		key, err := s.fill(key, parameters)
		if err != nil {
			return nil, err
		}
		if filled[key], err = s.fillValue(value, parameters); err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (s Set) fillValue(value any, parameters Parameters) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return s.fill(value, parameters)
	case manifest.Map:
		return s.fillMap(value, parameters)
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			if filled[i], err = s.fillValue(item, parameters); err != nil {
				return nil, err
			}
		}
		return filled, nil
	}
	return value, nil
}

var hasTag = regexp.MustCompile(`{{.*}}`)

func (s Set) fill(text string, parameters Parameters) (string, error) {
	if !strings.Contains(text, "{{") || len(parameters) == 0 || !s.Spec.GoTemplate && !hasTag.MatchString(text) {
		return text, nil
	}
	fill := fillTags
	if s.Spec.GoTemplate {
		fill = s.fillGo
	}
	filled, err := fill(text, parameters)
	if err != nil {
		return "", fmt.Errorf("cannot fill in %.80q: %w", text, err)
	}
	return filled, nil
}

// fillTags is the older style, in which an unknown {{name}} stays as it is.
func fillTags(text string, parameters Parameters) (string, error) {
	parsed, err := fasttemplate.NewTemplate(text, "{{", "}}")
	if err != nil {
		return "", err
	}
	return parsed.ExecuteFuncStringWithErr(func(w io.Writer, tag string) (int, error) {
		if value, known := parameters[strings.TrimSpace(tag)].(string); known {
			return io.WriteString(w, value)
		}
		return io.WriteString(w, "{{"+tag+"}}")
	})
}

var templateOptions = []string{"missingkey=error", "missingkey=zero", "missingkey=invalid", "missingkey=default"}

func (s Set) fillGo(text string, parameters Parameters) (string, error) {
	for _, option := range s.Spec.GoTemplateOptions {
		if !slices.Contains(templateOptions, option) {
			return "", fmt.Errorf("goTemplateOptions has %q; the usual one is missingkey=error", option)
		}
	}
	parsed, known := s.templates[text]
	if !known {
		var err error
		if parsed, err = template.New("").Funcs(functions()).Parse(text); err != nil {
			return "", err
		}
		s.templates[text] = parsed
	}
	var filled strings.Builder
	err := parsed.Option("missingkey=default").Option(s.Spec.GoTemplateOptions...).Execute(&filled, parameters)
	return filled.String(), err
}

// functions are the controller's: Sprig without the environment, and five more.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["fromYaml"], all["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	return all
})

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var outsideDNS = regexp.MustCompile(`[^-a-z0-9.]`)

func normalize(name string) string {
	const maxName = 253
	name = outsideDNS.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), maxName)], "-.")
}

func slugify(args ...any) (string, error) {
	length, smart, text, valid := slugs.BranchLength, true, "", len(args) <= 3
	for i := 0; i < len(args) && valid; i++ {
		switch i {
		case len(args) - 1:
			text, valid = args[i].(string)
		case 0:
			length, valid = args[i].(int)
		default:
			smart, valid = args[i].(bool)
		}
	}
	if !valid {
		return "", errors.New("it takes [LENGTH [SMART]] TEXT")
	}
	return slugs.Make(normalize(text), length, smart), nil
}
