package drift

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Result is what an apply would do. It holds names and never values. Its JSON is public.
type Result struct {
	Module    string   `json:"module"`
	Workspace string   `json:"workspace"`
	Drifted   bool     `json:"drifted"`
	Changes   []Change `json:"changes"`
}

// Change is one resource or output.
type Change struct {
	Address string `json:"address"`
	// Action is create, update, replace, delete, forget, import or move.
	Action string `json:"action"`
	// Attributes are the top-level ones that an update or replacement is known to change.
	Attributes []string `json:"attributes,omitempty"`
	// Outside is set when the resource was changed behind Terraform's back.
	Outside bool `json:"outside,omitempty"`
}

func summarise(plan *tfjson.Plan) *Result {
	result := &Result{Changes: []Change{}}
	outside := map[string]bool{}
	for _, resource := range plan.ResourceDrift {
		outside[resource.Address] = true
	}
	for _, resource := range plan.ResourceChanges {
		change := Change{Address: resource.Address, Action: action(resource.Change), Outside: outside[resource.Address]}
		switch {
		case change.Action == "update" || change.Action == "replace":
			change.Attributes = attributes(resource.Change)
		case change.Action != "":
		case resource.Change != nil && resource.Change.Importing != nil:
			change.Action = "import"
		case resource.PreviousAddress != "" && resource.PreviousAddress != resource.Address:
			change.Action = "move"
		default:
			continue
		}
		result.Changes = append(result.Changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if what := action(plan.OutputChanges[name]); what != "" {
			result.Changes = append(result.Changes, Change{Address: "output." + name, Action: what})
		}
	}
	return result
}

func action(change *tfjson.Change) string {
	switch {
	case change == nil || len(change.Actions) == 0 || change.Actions.NoOp() || change.Actions.Read():
		return ""
	case len(change.Actions) > 1:
		return "replace"
	}
	return string(change.Actions[0])
}

// attributes stops at the top level, since the keys of a sensitive map are sensitive too.
func attributes(change *tfjson.Change) []string {
	before, _ := change.Before.(map[string]any)
	after, _ := change.After.(map[string]any)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if !reflect.DeepEqual(before[name], after[name]) {
			names = append(names, name)
		}
	}
	return names
}

// String is the result for people: a headline, then a line for each change.
func (r *Result) String() string {
	subject := fmt.Sprintf("%s (workspace %s)", r.Module, r.Workspace)
	if !r.Drifted {
		return subject + " has not drifted.\n"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s has drifted. An apply would:\n", subject)
	for _, c := range r.Changes {
		fmt.Fprintf(&text, "  %-7s %s", c.Action, c.Address)
		if len(c.Attributes) > 0 {
			fmt.Fprintf(&text, " (%s)", strings.Join(c.Attributes, ", "))
		}
		if c.Outside {
			text.WriteString(", which was changed outside Terraform")
		}
		text.WriteString("\n")
	}
	return text.String()
}
