package module

import (
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// arguments gathers a block's settings; later ones replace earlier ones.
type arguments struct {
	settings backend.Settings
	// unresolved is as in backend.Block.
	unresolved map[string]string
}

func newArguments() *arguments {
	return &arguments{settings: backend.Settings{}, unresolved: map[string]string{}}
}

// set replaces a setting, and whatever was nested in it.
func (a *arguments) set(name string, v backend.Value) {
	if len(a.settings[name].Block) > 0 {
		maps.DeleteFunc(a.unresolved, func(other, _ string) bool { return strings.HasPrefix(other, name+".") })
	}
	delete(a.unresolved, name)
	if outer, inner, nested := strings.Cut(name, "."); nested {
		name, v = outer, backend.Value{Block: a.settings[outer].Block.WithValue(inner, v)}
	}
	a.settings[name] = v
}

func (a *arguments) setUnresolved(name, where string) {
	a.set(name, backend.Value{})
	a.unresolved[name] = where
}

func (a *arguments) setNested(name string, inner *arguments) {
	a.set(name, backend.Value{Block: inner.settings})
	for innerName, where := range inner.unresolved {
		a.unresolved[name+"."+innerName] = where
	}
}

func (a *arguments) addBody(body hcl.Body) {
	// With blocks in the body this complains, but still returns the attributes.
	attributes, _ := body.JustAttributes()
	for name, attribute := range attributes {
		a.addExpression(name, attribute.Expr)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			inner := newArguments()
			inner.addBody(block.Body)
			a.setNested(block.Type, inner)
		}
	}
}

func (a *arguments) addExpression(name string, expr hcl.Expression) {
	if v, ok := literal(expr); ok {
		a.set(name, v)
		if written, _ := expr.Value(nil); written.IsNull() {
			delete(a.settings, name)
		}
	} else if inner, ok := objectFields(expr); ok {
		a.setNested(name, inner)
	} else {
		a.setUnresolved(name, position(expr))
	}
}

// objectFields reads an object one field at a time, so that a variable in one leaves the others known.
func objectFields(expr hcl.Expression) (*arguments, bool) {
	fields, problems := hcl.ExprMap(expr)
	inner := newArguments()
	for _, field := range fields {
		key, ok := literal(field.Key)
		if !ok {
			return nil, false
		}
		if inner.settings[key.Text], ok = literal(field.Value); !ok {
			inner.unresolved[key.Text] = position(field.Value)
		}
	}
	return inner, !problems.HasErrors()
}

// addAssignment takes a NAME=VALUE. As in Terraform, the value is HCL for a collection, and otherwise text.
func (a *arguments) addAssignment(kind backend.Kind, name, text string) {
	trimmed := strings.TrimSpace(text)
	if !kind.IsCollection(name) || trimmed != "null" && strings.IndexAny(trimmed, "[{") != 0 {
		a.set(name, backend.Value{Text: text})
		return
	}
	if nesting([]byte(text), false) <= maxNesting {
		expr, problems := hclsyntax.ParseExpression([]byte(text), "backendConfig", hcl.InitialPos)
		if !problems.HasErrors() {
			a.addExpression(name, expr)
			return
		}
	}
	a.setUnresolved(name, "backendConfig")
}

func position(expr hcl.Expression) string {
	return fmt.Sprintf("%s:%d", expr.Range().Filename, expr.Range().Start.Line)
}
