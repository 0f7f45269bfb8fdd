package helmfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/helmfile/helmfile/pkg/state"
	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// Most placeholders among environment values wait until a template looks at them. This file is those that cannot:
// Helmfile merges maps, lists and nulls as it loads them, and reads its own switches as bools at once.

// unresolved is a placeholder that stands for nothing. That matters only if it is used, or merged with a map.
type unresolved struct {
	path []string
	err  error
}

// readEnvironment marks the files that Helmfile reads, until done is called, as environment values.
func (r *run) readEnvironment() (done func()) {
	was := r.inEnvironment
	r.inEnvironment = true
	return func() { r.inEnvironment = was }
}

func (r *run) checkMerges(merged manifest.Map) error {
	for _, u := range r.unresolved {
		if manifest.Child(merged, u.path...) != nil {
			return fmt.Errorf("%w\n  in the environment value %s, which is merged with a map", u.err,
				strings.Join(u.path, "."))
		}
	}
	return nil
}

// editYAML returns text as it is unless edit changes a document. Helmfile reports text that is not YAML.
func editYAML(text []byte, edit func(doc *yaml.Node, changed *bool) error) ([]byte, error) {
	if !placeholder.InFile(text) {
		return text, nil
	}
	var out bytes.Buffer
	decoder, encoder, changed := yaml.NewDecoder(bytes.NewReader(text)), yaml.NewEncoder(&out), false
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) && changed {
			err := encoder.Close()
			return out.Bytes(), err
		} else if err != nil {
			return text, nil
		}
		if err := edit(doc.Content[0], &changed); err != nil {
			return nil, err
		}
		// The library would write the tag of a merge key, and then not know the key.
		untagMergeKeys(&doc)
		if err := encoder.Encode(&doc); err != nil {
			return nil, err
		}
	}
}

func untagMergeKeys(node *yaml.Node) {
	if node.Tag == "!!merge" {
		node.Tag = ""
	}
	for _, child := range node.Content {
		untagMergeKeys(child)
	}
}

func (r *run) unfoldEnvironmentFile(text string) (string, error) {
	edited, err := editYAML([]byte(text), func(doc *yaml.Node, changed *bool) error {
		if placeholder.Whole(doc.Value) != nil {
			return fmt.Errorf("%s cannot be a whole values file; put it under a key", doc.Value)
		}
		return (&unfolder{run: r, changed: changed}).values(doc, nil)
	})
	return string(edited), err
}

// unfoldEntries is for the values that a caller gives a state file, which are parsed already.
func (r *run) unfoldEntries(entries []any) ([]any, error) {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		var node yaml.Node
		u := unfolder{run: r, changed: new(false)}
		if _, isPath := entry.(string); isPath || node.Encode(entry) != nil {
			continue
		}
		if err := u.values(&node, nil); err != nil {
			return nil, err
		}
		if *u.changed {
			entries[i] = nil
			if err := node.Decode(&entries[i]); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// fillBeforeParsing is for one part of a state file.
func (r *run) fillBeforeParsing(part []byte) ([]byte, error) {
	return editYAML(part, func(doc *yaml.Node, changed *bool) error {
		return (&unfolder{run: r, changed: changed}).state(doc, reflect.TypeFor[state.ReleaseSetSpec](), "")
	})
}

type unfolder struct {
	*run
	changed *bool
	// seen holds the anchors that have been followed, or aliases of aliases would take for ever.
	seen map[*yaml.Node]bool
}

// target follows an alias. It is nil for an anchor that has been followed before.
func (u *unfolder) target(node *yaml.Node) *yaml.Node {
	if node.Kind != yaml.AliasNode {
		return node
	}
	if u.seen[node.Alias] {
		return nil
	}
	if u.seen == nil {
		u.seen = map[*yaml.Node]bool{}
	}
	u.seen[node.Alias] = true
	return node.Alias
}

func (u *unfolder) set(node *yaml.Node, value any) error {
	anchor := node.Anchor
	err := node.Encode(value)
	node.Anchor, *u.changed = anchor, true
	return err
}

// values writes out each placeholder that is a key, or stands for a map, a list or null.
func (u *unfolder) values(node *yaml.Node, path []string) error {
	if node = u.target(node); node == nil {
		return nil
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, below := node.Content[i], path
		if filled, _ := u.in.Inject.ShowKey(key.Value); filled != key.Value {
			if err := u.set(key, filled); err != nil {
				return err
			}
		}
		if key.Tag != "!!merge" {
			below = append(slices.Clip(path), key.Value)
		}
		if err := u.values(node.Content[i+1], below); err != nil {
			return err
		}
	}
	p := placeholder.Whole(node.Value)
	if p == nil || len(path) == 0 {
		return nil
	}
	isCollection, err := u.in.Inject.IsCollection(p)
	if err != nil {
		u.unresolved = append(u.unresolved, unresolved{path, err})
	}
	if !isCollection {
		return nil
	}
	shown, err := u.in.Inject.Show(path[len(path)-1], node.Value)
	if err != nil {
		return err
	}
	return u.set(node, shown)
}

// state walks a state file beside the Go type that Helmfile will decode it into.
func (u *unfolder) state(node *yaml.Node, goType reflect.Type, place string) error {
	isValues := place == ".values[]" || place == ".environments."+u.opts.Environment+".values[]"
	if isValues {
		return u.values(node, nil)
	}
	if node = u.target(node); node == nil || goType == nil {
		return nil
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	kind := goType.Kind()
	for i, child := range node.Content {
		var err error
		switch {
		case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
			err = u.state(child, goType.Elem(), place+"[]")
		case node.Kind == yaml.SequenceNode, i%2 == 1 && node.Content[i-1].Tag == "!!merge":
			err = u.state(child, goType, place)
		case i%2 == 1 && kind == reflect.Map:
			err = u.state(child, goType.Elem(), place+"."+node.Content[i-1].Value)
		case i%2 == 1 && kind == reflect.Struct:
			err = u.state(child, yamlField(goType, node.Content[i-1].Value), place+"."+node.Content[i-1].Value)
		}
		if err != nil {
			return err
		}
	}
	if !placeholder.In(node.Value) || kind == reflect.String || kind == reflect.Interface {
		return nil
	}
	return u.setting(node, kind, place[1:])
}

// setting fills a field that is not text, such as installed or needs.
func (u *unfolder) setting(node *yaml.Node, kind reflect.Kind, place string) error {
	if kind == reflect.Bool || kind == reflect.Int {
		// Helmfile decides whether the text is a bool or a number.
		*node = yaml.Node{Kind: yaml.ScalarNode, Anchor: node.Anchor,
			Value: u.in.Inject.Scope().Text(place, node.Value, false)}
		*u.changed = true
		return u.in.Inject.Err()
	}
	if p := placeholder.Whole(node.Value); p == nil {
		return nil
	} else if isCollection, err := u.in.Inject.IsCollection(p); err != nil || !isCollection {
		return err
	}
	return u.set(node, u.in.Inject.Unfold(place, node.Value))
}

func yamlField(structure reflect.Type, key string) reflect.Type {
	for field := range structure.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == key {
			return field.Type
		}
		if option == "inline" && field.Type.Kind() == reflect.Struct {
			if found := yamlField(field.Type, key); found != nil {
				return found
			}
		}
	}
	return nil
}

// refuseComputedHCL refuses a file in which a function or an operator could meet a placeholder's text. HCL is
// evaluated inside Helmfile, where nothing can step in.
func refuseComputedHCL(name string, data []byte) error {
	if !placeholder.InFile(data) {
		return nil
	}
	file, invalid := hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	if invalid.HasErrors() {
		return nil // Helmfile reports it.
	}
	var tainted []string
	var computed []hclsyntax.Expression
	_ = hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.Attribute:
			if placeholder.InFile(node.Expr.Range().SliceBytes(data)) || len(node.Expr.Variables()) > 0 {
				tainted = append(tainted, node.Name)
			}
		case *hclsyntax.FunctionCallExpr, *hclsyntax.BinaryOpExpr, *hclsyntax.ConditionalExpr, *hclsyntax.ForExpr:
			computed = append(computed, node.(hclsyntax.Expression))
		}
		return nil
	})
	for _, expression := range computed {
		usesOne := slices.ContainsFunc(expression.Variables(), func(path hcl.Traversal) bool {
			attribute, _ := path[min(1, len(path)-1)].(hcl.TraverseAttr)
			return slices.Contains(tainted, attribute.Name)
		})
		if usesOne || placeholder.InFile(expression.Range().SliceBytes(data)) {
			_, first, _ := bytes.Cut(data, []byte(`"<`))
			first, _, _ = bytes.Cut(first, []byte(">"))
			return fmt.Errorf("%s computes with a value that may be a placeholder, such as <%.80s>, "+
				"which HCL cannot do; do that in a .gotmpl file", expression.Range(), first)
		}
	}
	return nil
}
