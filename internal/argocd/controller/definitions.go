package controller

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bowline/bowline/internal/manifest"
)

// Definitions returns the CustomResourceDefinitions of Argo CD's own kinds, which are made from its types as the real
// ones are. There are none for a version that may have more fields than laterFields.
func (s *Settings) Definitions() []manifest.Object {
	if s.Version.AtLeast(3, 6, 0) {
		return nil
	}
	return definitions()
}

var definitions = sync.OnceValue(func() []manifest.Object {
	return []manifest.Object{
		definition("Application", reflect.TypeFor[v1alpha1.ApplicationSpec]()),
		definition("ApplicationSet", reflect.TypeFor[v1alpha1.ApplicationSetSpec]()),
		definition("AppProject", reflect.TypeFor[v1alpha1.AppProjectSpec]()),
	}
})

var (
	text     = manifest.Map{"type": "string"}
	flag     = manifest.Map{"type": "boolean"}
	anything = manifest.Map{"x-kubernetes-preserve-unknown-fields": true}
)

// laterFields are those that Argo CD has added to a type since the version in go.mod. They pass in every version.
var laterFields = map[string]manifest.Map{
	"ApplicationSource":          {"tagPrefix": text},
	"ApplicationSourceDirectory": {"disableExtensionFilter": flag},
	"ApplicationSourceKustomize": {"ignoreMissingComponents": flag, "labelIncludeTemplates": flag},
	"DrySource":                  {"directory": anything, "helm": anything, "kustomize": anything, "plugin": anything},
	"SyncSource":                 {"repoURL": text},
	"SyncPolicyAutomated":        {"enabled": flag},
	"RetryStrategy":              {"refresh": flag},
	"AppProjectSpec":             {"sourceIntegrity": anything},
	"GroupKind":                  {"name": text},
	"SyncWindow":                 {"andOperator": flag, "description": text, "syncOverrun": flag},
	"ApplicationSetStrategy":     {"deletionOrder": text},
	"GitFileGeneratorItem":       {"exclude": flag},
	"PullRequestGenerator":       {"continueOnRepoNotFoundError": flag, "values": anything},
	"PullRequestGeneratorFilter": {"titleMatch": text},
	"PullRequestGeneratorGitea":  {"labels": anything},
	"SCMProviderGeneratorGitea":  {"excludeArchivedRepos": flag},
	"SCMProviderGeneratorGithub": {"excludeArchivedRepos": flag},
	"SCMProviderGeneratorGitlab": {"includeArchivedRepos": flag},
}

// optionalFields may be left out, though their tags do not say so.
var optionalFields = map[string][]string{
	// Bowline renders an Application that lacks these, as one for no project, cluster or repository in particular.
	"ApplicationSpec":   {"project", "destination"},
	"ApplicationSource": {"repoURL"},
	"ListGenerator":     {"elements"},
}

func definition(kind string, spec reflect.Type) manifest.Object {
	plural := strings.ToLower(kind) + "s"
	fields := manifest.Map{"spec": schemaOf(spec), "status": anything, "operation": anything}
	o, _ := manifest.New(manifest.Map{ // It has all that an object needs.
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": manifest.Map{"name": plural + ".argoproj.io"},
		"spec": manifest.Map{
			"group": "argoproj.io", "scope": "Namespaced", "names": manifest.Map{"kind": kind, "plural": plural},
			"versions": []any{manifest.Map{
				"name": "v1alpha1", "served": true, "storage": true,
				"schema": manifest.Map{"openAPIV3Schema": manifest.Map{"type": "object", "properties": fields}},
			}},
		},
	}, "")
	return o
}

func schemaOf(t reflect.Type) manifest.Map {
	switch t {
	case reflect.TypeFor[extensionsv1.JSON](), reflect.TypeFor[runtime.RawExtension]():
		return anything
	case reflect.TypeFor[intstr.IntOrString]():
		return manifest.Map{"x-kubernetes-int-or-string": true}
	case reflect.TypeFor[metav1.Time]():
		return text
	case reflect.TypeFor[v1alpha1.ApplicationsSyncPolicy]():
		return manifest.Map{"type": "string", "enum": []any{"create-only", "create-update", "create-delete", "sync"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.String:
		return text
	case reflect.Bool:
		return flag
	case reflect.Slice:
		return manifest.Map{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return manifest.Map{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Struct:
		fields := manifest.Map{}
		return manifest.Map{"type": "object", "properties": fields, "required": addFields(fields, t)}
	}
	return manifest.Map{"type": "integer"}
}

// addFields adds the schemas of a struct's fields, and returns the names of those that are required.
func addFields(fields manifest.Map, t reflect.Type) (required []any) {
	maps.Copy(fields, laterFields[t.Name()])
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		optional := strings.Contains(options, "omitempty") || slices.Contains(optionalFields[t.Name()], name)
		switch {
		case name == "-" || !field.IsExported():
		case name == "" && field.Type.Kind() == reflect.Pointer:
			addFields(fields, field.Type.Elem())
		case name == "":
			required = append(required, addFields(fields, field.Type)...)
		case optional && field.Type == reflect.TypeFor[v1alpha1.ApplicationSetTemplate]():
			// Every generator may have a template of its own, and those would be most of the schema.
			fields[name] = anything
		default:
			if fields[name] = schemaOf(field.Type); !optional {
				required = append(required, name)
			}
		}
	}
	return required
}
