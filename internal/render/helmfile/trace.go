package helmfile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inject"
	"github.com/bowline/bowline/internal/render/placeholder"
)

// traceTemplate reports where a template would test or compute with a placeholder that is still in
// its values, and so get a wrong result with no error. It follows every branch, without running any.
func (r *run) traceTemplate(file string, text []byte) {
	if len(placeholdersIn(r.visible)) == 0 {
		return
	}
	top := parse.New(r.in.Rel(r.path(file)))
	top.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	if _, err := top.Parse(string(text), "", "", trees); err != nil {
		return // Helmfile reports it.
	}
	root := []any{manifest.Map{"Values": r.visible, "StateValues": r.visible, "Environment": manifest.Map{"Values": r.visible}}}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tracer{trees[name], r.in.Inject, map[string][]any{"$": root}}.walk(trees[name].Root, root)
	}
}

// tracer works out the values that each expression may have. It knows only those that come from .Values.
type tracer struct {
	tree      *parse.Tree
	inject    *inject.Injector
	variables map[string][]any
}

// embedded is a placeholder somewhere inside a longer text, such as toYaml makes.
type embedded string

func (t tracer) walk(list *parse.ListNode, dot []any) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			t.value(node.Pipe, dot)
		case *parse.IfNode:
			t.test(node.Pipe, t.value(node.Pipe, dot))
			t.walk(node.List, dot)
			t.walk(node.ElseList, dot)
		case *parse.WithNode:
			inner := t.value(node.Pipe, dot)
			t.test(node.Pipe, inner)
			t.walk(node.List, inner)
			t.walk(node.ElseList, dot)
		case *parse.RangeNode:
			ranged := t.value(node.Pipe, dot)
			t.compute(node.Pipe, ranged)
			inner := items(ranged)
			for i, variable := range node.Pipe.Decl {
				if t.variables[variable.Ident[0]] = nil; i == len(node.Pipe.Decl)-1 {
					t.variables[variable.Ident[0]] = inner
				}
			}
			t.walk(node.List, inner)
			t.walk(node.ElseList, dot)
		}
	}
}

func (t tracer) value(node parse.Node, dot []any) (values []any) {
	switch node := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return t.below(node, dot, node.Ident)
	case *parse.VariableNode:
		return t.below(node, t.variables[node.Ident[0]], node.Ident[1:])
	case *parse.ChainNode:
		return t.below(node, t.value(node.Node, dot), node.Field)
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			values = t.command(command, values, dot)
		}
		for _, variable := range node.Decl {
			name := variable.Ident[0]
			if !node.IsAssign {
				t.variables[name] = nil
			}
			t.variables[name] = slices.Concat(t.variables[name], values)
		}
	}
	return values
}

// textVerbs matches a format that only puts its arguments into text.
var textVerbs = regexp.MustCompile(`^([^%]|%[svq%])*$`)

func (t tracer) command(node *parse.CommandNode, piped, dot []any) []any {
	function, ok := node.Args[0].(*parse.IdentifierNode)
	if !ok {
		return t.value(node.Args[0], dot)
	}
	var args []any
	for _, arg := range node.Args[1:] {
		args = append(args, t.value(arg, dot)...)
	}
	args = append(args, piped...)
	switch name := function.Ident; name {
	case "get", "getOrNil":
		return t.below(node, args, strings.Split(strings.Join(literals(node.Args[1:min(len(node.Args), 2)]), ""), "."))
	case "index":
		return t.below(node, args, literals(node.Args[min(len(node.Args), 2):]))
	case "dig":
		// Its last two arguments are the default and the map, which may come by the pipe.
		return t.below(node, args, literals(node.Args[1:max(len(node.Args)-2+min(len(piped), 1), 1)]))
	case "not", "empty":
		t.test(node, args)
		return nil
	case "and", "or", "default", "required", "coalesce", "ternary":
		t.test(node, args)
		return args
	case "list", "dict", "set", "append", "prepend", "setValueAtPath":
		return []any{args}
	case "include", "tpl", "fromYaml", "fromJson", "kindIs":
		return nil
	case "printf", "print", "println", "cat", "join", "quote", "squote", "indent", "nindent", "toString", "toYaml", "toJson", "toRawJson", "toPrettyJson":
		if name == "printf" && len(node.Args) > 1 && !textVerbs.MatchString(literals(node.Args[1:2])[0]) {
			break
		}
		return placeholdersIn(args)
	case "trim", "trimSuffix", "trimPrefix", "trimAll":
		t.compute(node, slices.DeleteFunc(slices.Clone(args), func(arg any) bool { _, inside := arg.(embedded); return inside }))
		return args
	}
	t.compute(node, args)
	// What is left are lists and maps, of which functions such as merge and pick return parts.
	return slices.DeleteFunc(args, func(arg any) bool { return written(arg) != "" })
}

func (t tracer) below(node parse.Node, values []any, path []string) []any {
	for _, key := range path {
		// Go's own error would not say that an output is missing.
		t.test(node, values)
		var next []any
		for _, value := range values {
			if fields, ok := value.(manifest.Map); ok {
				next = append(next, fields[key])
			} else if list, ok := value.([]any); ok {
				if i, err := strconv.ParseUint(key, 10, 31); err == nil && int(i) < len(list) {
					next = append(next, list[i])
				}
			}
		}
		values = next
	}
	return values
}

func (t tracer) test(node parse.Node, values []any) {
	for _, value := range values {
		if text, ok := value.(string); ok && placeholder.In(text) {
			t.inject.CheckTest(t.place(node), text)
		}
	}
}

func (t tracer) compute(node parse.Node, values []any) {
	for _, value := range values {
		if text := written(value); text != "" {
			t.inject.CheckComputation(t.place(node), text)
		}
	}
}

func (t tracer) place(node parse.Node) string {
	location, _ := t.tree.ErrorContext(node)
	return location
}

// literals gives "", which is no key, for an argument that is worked out when the template runs.
func literals(args []parse.Node) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case *parse.StringNode:
			texts[i] = arg.Text
		case *parse.NumberNode:
			texts[i] = arg.Text
		}
	}
	return texts
}

// written is the text of a value that holds a placeholder, and otherwise empty.
func written(value any) string {
	if text, ok := value.(string); ok && placeholder.In(text) {
		return text
	}
	text, _ := value.(embedded)
	return string(text)
}

func items(containers []any) (all []any) {
	for _, container := range containers {
		switch container := container.(type) {
		case []any:
			all = append(all, container...)
		case manifest.Map:
			all = slices.AppendSeq(all, maps.Values(container))
		}
	}
	return all
}

func placeholdersIn(value any) (found []any) {
	if text := written(value); text != "" {
		return []any{embedded(text)}
	}
	for _, item := range items([]any{value}) {
		found = append(found, placeholdersIn(item)...)
	}
	return found
}
