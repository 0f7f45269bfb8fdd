package diff

import (
	"fmt"
	"strings"
)

// groups puts together the Applications that have the same change, apart from their own names and namespaces.
func (r *Report) groups() (groups [][]Application) {
	index := map[string]int{}
	for _, app := range r.Applications {
		key := app.signature()
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], app)
	}
	return groups
}

func (a Application) signature() string {
	var out strings.Builder
	fmt.Fprintln(&out, a.Action, a.destination())
	for _, c := range a.Changes {
		fmt.Fprintln(&out, c.Action, c.Kind, strings.ReplaceAll(c.Name, a.Name, "\x00"), c.fields, c.marks())
		for line := range strings.Lines(c.Hunks) {
			if line[0] == '+' || line[0] == '-' {
				out.WriteString(line)
			}
		}
	}
	return out.String()
}
