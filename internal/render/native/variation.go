package native

import (
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/bowline/bowline/internal/manifest"
)

// varying lists the template functions whose result is not decided by their arguments. The order of keys and
// values is random, and the date functions fall back on the clock.
var varying = func() map[string]Variation {
	all := map[string]Variation{}
	for variation, names := range map[Variation]string{
		AtRandom: `randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4 keys values
			bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey
			genSignedCert genSignedCertWithKey`,
		WithTime: "now ago date dateInZone date_in_zone htmlDate htmlDateInZone durationRound",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = variation
		}
	}
	return all
}()

// calls is what a chart's parsed templates could call. Helm's engine has no hook to see what they do call.
type calls struct {
	varies Variation
	// tpl is set if any text may be run as a template.
	tpl bool
}

func (c *calls) inChart(top *chart.Chart) {
	all := []*chart.Chart{top}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Dependencies()...)
		for _, file := range all[i].Templates {
			c.inText(string(file.Data))
		}
	}
	for i := 0; i < len(all) && c.tpl; i++ {
		c.inValue(all[i].Values)
		for _, file := range all[i].Files {
			c.inText(string(file.Data))
		}
	}
}

// variation judges a release of the chart with these values.
func (c calls) variation(values manifest.Map) Variation {
	if c.tpl {
		c.inValue(values)
	}
	return c.varies
}

func (c *calls) inValue(value any) {
	switch value := value.(type) {
	case string:
		c.inText(value)
	case manifest.Map:
		for key, child := range value {
			c.inText(key)
			c.inValue(child)
		}
	case []any:
		for _, item := range value {
			c.inValue(item)
		}
	}
}

func (c *calls) inText(text string) {
	if c.varies == WithTime || !strings.Contains(text, "{{") {
		return
	}
	tree, defined := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		// It may be a piece of a template that is put together later, so any word of it could be called.
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n(){}|-", r) }) {
			c.inNodes(parse.NewIdentifier(word))
		}
	}
	for _, tree := range defined {
		c.inNodes(tree.Root)
	}
}

func (c *calls) inNodes(nodes ...parse.Node) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *parse.IdentifierNode:
			c.varies, c.tpl = max(c.varies, varying[node.Ident]), c.tpl || node.Ident == "tpl"
		case *parse.StringNode:
			c.inText(node.Text)
		case *parse.ListNode:
			if node != nil {
				c.inNodes(node.Nodes...)
			}
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds); i++ {
				c.inNodes(node.Cmds[i].Args...)
			}
		case *parse.ActionNode:
			c.inNodes(node.Pipe)
		case *parse.TemplateNode:
			c.inNodes(node.Pipe)
		case *parse.ChainNode:
			c.inNodes(node.Node)
		case *parse.IfNode:
			c.inNodes(node.Pipe, node.List, node.ElseList)
		case *parse.RangeNode:
			c.inNodes(node.Pipe, node.List, node.ElseList)
		case *parse.WithNode:
			c.inNodes(node.Pipe, node.List, node.ElseList)
		}
	}
}
