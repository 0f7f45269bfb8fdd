package module

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/bowline/bowline/internal/terraform/backend"
)

// maxNesting keeps HCL's recursive parser from overflowing the stack, which would end the process.
const maxNesting = 2000

func parse(name string, data []byte, isJSON bool) (hcl.Body, error) {
	if nesting(data, isJSON) > maxNesting {
		return nil, fmt.Errorf("%s nests more deeply than the limit of %d", name, maxNesting)
	}
	var file *hcl.File
	var problems hcl.Diagnostics
	if isJSON {
		file, problems = hcljson.Parse(data, name)
	} else {
		file, problems = hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	}
	if err := firstError(name, problems); err != nil {
		return nil, err
	}
	return file.Body, nil
}

// nesting is an upper bound on how deeply the parser would recurse.
func nesting(data []byte, isJSON bool) int {
	depth, deepest := 0, 0
	if isJSON {
		quoted, escaped := false, false
		for _, c := range data {
			switch {
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = c == '\\', c != '"'
			case c == '"':
				quoted = true
			case c == '{' || c == '[':
				depth++
				deepest = max(deepest, depth)
			case c == '}' || c == ']':
				depth = max(0, depth-1)
			}
		}
		return deepest
	}
	tokens, _ := hclsyntax.LexConfig(data, "", hcl.InitialPos)
	// Operators nest without brackets, so they count until the top-level block they are in closes.
	operators := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth, operators = depth+1, operators+1
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			operators++
		case hclsyntax.TokenNewline:
			if depth == 0 {
				operators = 0
			}
		}
		deepest = max(deepest, depth+operators)
	}
	return deepest
}

// firstError leaves out a diagnostic's detail, which may quote a credential.
func firstError(name string, problems hcl.Diagnostics) error {
	for _, p := range problems {
		if p.Severity == hcl.DiagError {
			if p.Subject != nil {
				name = fmt.Sprintf("%s:%d", name, p.Subject.Start.Line)
			}
			return fmt.Errorf("%s is not valid Terraform: %s", name, strings.ToLower(p.Summary))
		}
	}
	return nil
}

// literal evaluates an expression that is written out. Loops and arithmetic are refused, since a
// repository could make either run for ever.
func literal(expr hcl.Expression) (backend.Value, bool) {
	native, isNative := expr.(hclsyntax.Expression)
	if isNative && !isPlain(native) {
		return backend.Value{}, false
	}
	v, problems := expr.Value(nil)
	if problems.HasErrors() {
		return backend.Value{}, false
	}
	return fromCty(v, !isNative)
}

func isPlain(exprs ...hclsyntax.Expression) bool {
	for _, expr := range exprs {
		var plain bool
		switch e := expr.(type) {
		case *hclsyntax.LiteralValueExpr:
			plain = isModest(e.Val)
		case *hclsyntax.TemplateExpr:
			plain = isPlain(e.Parts...)
		case *hclsyntax.TemplateWrapExpr:
			plain = isPlain(e.Wrapped)
		case *hclsyntax.ParenthesesExpr:
			plain = isPlain(e.Expression)
		case *hclsyntax.TupleConsExpr:
			plain = isPlain(e.Exprs...)
		case *hclsyntax.ObjectConsExpr:
			plain = !slices.ContainsFunc(e.Items, func(item hclsyntax.ObjectConsItem) bool {
				return !isPlain(item.KeyExpr, item.ValueExpr)
			})
		case *hclsyntax.ObjectConsKeyExpr:
			_, isName := e.Wrapped.(*hclsyntax.ScopeTraversalExpr)
			plain = isName || isPlain(e.Wrapped)
		}
		if !plain {
			return false
		}
	}
	return true
}

// isModest refuses a number such as 1e999999999, whose digits would fill the memory.
func isModest(v cty.Value) bool {
	if v.IsNull() || v.Type() != cty.Number {
		return true
	}
	exponent := v.AsBigFloat().MantExp(nil)
	return -128 < exponent && exponent < 128
}

func fromCty(v cty.Value, isJSON bool) (backend.Value, bool) {
	var out backend.Value
	switch t := v.Type(); {
	case !v.IsKnown() || !isModest(v):
		return out, false
	case v.IsNull():
	case t.IsPrimitiveType():
		text, err := convert.Convert(v, cty.String)
		if err != nil {
			return out, false
		}
		out.Text = text.AsString()
		return out, !isJSON || !strings.Contains(out.Text, "${")
	case t.IsObjectType():
		out.Block = backend.Settings{}
		for name, inner := range v.AsValueMap() {
			converted, ok := fromCty(inner, isJSON)
			if !ok {
				return out, false
			}
			out.Block[name] = converted
		}
	default:
		for _, inner := range v.AsValueSlice() {
			converted, ok := fromCty(inner, isJSON)
			// JSON may write a block as a list of one object.
			if !ok || converted.Block != nil {
				return converted, ok && v.LengthInt() == 1
			}
			out.List = append(out.List, converted.Text)
		}
	}
	return out, true
}
