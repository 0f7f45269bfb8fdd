package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/provider"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/kustomize"
	"github.com/bowline/bowline/internal/render/settings"
	"github.com/bowline/bowline/internal/support/suggest"
)

// patch is one strategic merge patch, or one list of JSON patch operations. Its placeholders are
// filled for each object that it matches, when the types are known.
type patch struct {
	origin  string
	body    any
	target  settings.Target
	options settings.PatchOptions
}

func readPatch(in *inputs.Inputs, p settings.Patch, origin string) (patches []patch, err error) {
	text := []byte(p.Patch)
	if p.Path != "" {
		origin = p.Path
		if text, err = in.ReadText(inputs.Join(in.Dir, p.Path)); err != nil {
			return nil, fmt.Errorf("cannot read a patch: %w", err)
		}
	}
	docs, err := kustomize.ParsePatch(text)
	if err == nil && len(docs) == 0 {
		err = errors.New("the patch is empty")
	}
	for _, doc := range docs {
		in.Inject.Check(origin, doc)
		fields, isMerge := doc.(manifest.Map)
		_, isOperations := doc.([]any)
		target := p.Target
		switch {
		case !isMerge && !isOperations:
			err = errors.New("a patch must be part of an object, or a list of JSON patch operations")
		case target != nil:
		case manifest.String(fields, "kind") == "" || manifest.String(fields, "metadata", "name") == "":
			err = errors.New("the patch needs a target, or a kind and metadata.name of its own")
		default:
			exactly := func(path ...string) string {
				return regexp.QuoteMeta(in.Inject.Scope().Text(origin, manifest.String(fields, path...), false))
			}
			target = &settings.Target{Kind: exactly("kind"), Name: exactly("metadata", "name"), Namespace: exactly("metadata", "namespace")}
			if group, _, found := strings.Cut(exactly("apiVersion"), "/"); found {
				target.Group = group
			}
		}
		if err == nil {
			patches = append(patches, patch{origin, doc, *target, p.Options})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  in %s", err, origin)
	}
	return patches, nil
}

func (p patch) apply(in *inputs.Inputs, objects []manifest.Object, destination string) ([]manifest.Object, error) {
	var result []manifest.Object
	matched := false
	for _, object := range objects {
		matches, err := p.matches(object, destination)
		kept := true
		if matches {
			matched = true
			kept, err = p.applyTo(in, &object)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot patch %s: %w\n  in %s", object, err, p.origin)
		}
		if kept {
			result = append(result, object)
		}
	}
	if !matched {
		return nil, p.unmatched(objects)
	}
	return result, nil
}

func (p patch) unmatched(objects []manifest.Object) error {
	t := p.target
	var names []string
	for _, object := range objects {
		names = append(names, object.Kind+" "+object.Name)
	}
	wanted := strings.TrimSpace(strings.ReplaceAll(t.Kind+" "+t.Name, `\`, ""))
	hint := suggest.Hint(wanted, names)
	if t.Name == "" || slices.Contains(names, wanted) {
		hint = ""
	}
	for _, field := range [][2]string{{"group", t.Group}, {"version", t.Version}, {"namespace", t.Namespace}, {"labels", t.LabelSelector}, {"annotations", t.AnnotationSelector}} {
		if field[1] != "" {
			wanted += ", " + field[0] + " " + strings.ReplaceAll(field[1], `\`, "")
		}
	}
	if t.Namespace != "" {
		hint += "; patches come before the namespace setting, so leave the namespace out"
	}
	return fmt.Errorf("a patch matches no object: its target is %s%s\n  in %s", strings.TrimPrefix(wanted, ", "), hint, p.origin)
}

func (p patch) matches(object manifest.Object, destination string) (bool, error) {
	t := p.target
	version := object.APIVersion[strings.IndexByte(object.APIVersion, '/')+1:]
	for _, pair := range [][2]string{{t.Group, object.Group()}, {t.Version, version}, {t.Kind, object.Kind}, {t.Name, object.Name}, {t.Namespace, cmp.Or(object.Namespace, destination, "default")}} {
		if pair[0] == "" {
			continue
		}
		if matches, err := regexp.MatchString("^(?:"+pair[0]+")$", pair[1]); !matches {
			return false, err
		}
	}
	for field, text := range map[string]string{"labels": t.LabelSelector, "annotations": t.AnnotationSelector} {
		if text == "" {
			continue
		}
		selector, err := labels.Parse(text)
		if err != nil {
			return false, err
		}
		doc, err := object.Document()
		set := labels.Set{}
		for key, value := range manifest.Child(doc, "metadata", field) {
			set[key] = fmt.Sprint(value)
		}
		if err != nil || !selector.Matches(set) {
			return false, err
		}
	}
	return true, nil
}

// applyTo reports whether the object is kept: a patch may delete it.
func (p patch) applyTo(in *inputs.Inputs, object *manifest.Object) (kept bool, err error) {
	scope := in.Inject.Scope()
	body := scope.Patch(p.origin+", "+object.String(), p.body, object.APIVersion, object.Kind)
	var patched any
	if fields, isMerge := body.(manifest.Map); isMerge {
		patched, err = p.merge(*object, fields)
	} else {
		patched, err = operate(*object, body)
	}
	doc, _ := patched.(manifest.Map)
	if err != nil || len(doc) == 0 {
		return false, err
	}
	wasSecret := object.Kind == "Secret"
	if err := object.Replace(doc); err != nil {
		return false, err
	}
	if wasSecret && object.Kind != "Secret" {
		return false, errors.New("a patch may not turn a Secret into another kind")
	}
	marked := []manifest.Object{*object}
	marked[0].Outputs = slices.Clip(object.Outputs)
	err = scope.Mark(marked)
	*object = marked[0]
	return true, err
}

var secretData = regexp.MustCompile(`^/(data|stringData)(/|$)`)

func operate(object manifest.Object, operations any) (any, error) {
	for _, operation := range manifest.Items(manifest.Map{"": operations}, "") {
		from, takes := operation["from"].(string)
		if takes && object.Kind == "Secret" && (from == "" || secretData.MatchString(from)) && !secretData.MatchString(manifest.String(operation, "path")) {
			return nil, errors.New("a patch may not take a value out of a Secret's data")
		}
	}
	encoded, err := manifest.EncodeJSON(operations)
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	patched, err := decoded.Apply(object.JSON)
	if err != nil {
		return nil, err
	}
	return manifest.ParseJSON(patched)
}

func (p patch) merge(object manifest.Object, fields manifest.Map) (any, error) {
	fields["apiVersion"] = object.APIVersion
	if !p.options.AllowKindChange || fields["kind"] == nil {
		fields["kind"] = object.Kind
	}
	if metadata := manifest.Ensure(fields, "metadata"); !p.options.AllowNameChange || metadata["name"] == nil {
		metadata["name"] = object.Name
	}
	encoded, err := manifest.EncodeJSON(fields)
	if err != nil {
		return nil, err
	}
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	resource, err := factory.FromBytes(object.JSON)
	if err != nil {
		return nil, err
	}
	change, err := factory.FromBytes(encoded)
	if err != nil {
		return nil, err
	}
	kind, name := change.GetKind(), change.GetName()
	change.SetKind(object.Kind)
	if err := resource.ApplySmPatch(change); err != nil || resource.IsNilOrEmpty() {
		return nil, err
	}
	patched, err := manifest.FromNode(resource.YNode())
	if doc, ok := patched.(manifest.Map); ok {
		doc["kind"], manifest.Ensure(doc, "metadata")["name"] = kind, name
	}
	return patched, err
}
