package predict

import "github.com/bowline/bowline/internal/fleet/check"

// Add adds the findings of another way in which the change may turn out. When gives the condition for an Application,
// or "" to leave it out.
func (p *Prediction) Add(findings []check.Finding, when func(application string) string) {
	known := indexOf(p.Findings)
	for _, f := range findings {
		if condition := when(f.Application); condition != "" && check.IsRule(f.Rule) && !known[unconditional(f)] {
			f.When = clauses(f.When, condition)
			p.Findings = append(p.Findings, f)
		}
	}
}

// Qualify gives a condition to those of the first count findings that are not among the findings of another way.
func (p *Prediction) Qualify(count int, others []check.Finding, when string) {
	known := indexOf(others)
	doubted, certain := map[[2]string]bool{}, map[[2]string]bool{}
	for i, f := range p.Findings[:count] {
		object := [2]string{f.Application, f.Object}
		if check.IsRule(f.Rule) && !known[unconditional(f)] {
			p.Findings[i].When = clauses(f.When, when)
			doubted[object] = doubted[object] || f.Rule == check.Refused
		} else if f.Rule == check.Refused && f.When == "" {
			certain[object] = true
		}
	}
	for _, app := range p.Applications {
		for i, c := range app.Changes {
			// A change that has the same condition is refused whenever it happens.
			if object := [2]string{app.Name, Object(c.Place)}; doubted[object] && !certain[object] && c.When != when {
				app.Changes[i].Refused, app.Changes[i].MayPass = "", c.Immutable != nil
			}
		}
	}
}

func unconditional(f check.Finding) check.Finding {
	if f.When = ""; f.Rule == check.Restart {
		// It names only the first of the fields that differ.
		f.Field = ""
	}
	return f
}

func indexOf(findings []check.Finding) map[check.Finding]bool {
	set := map[check.Finding]bool{}
	for _, f := range findings {
		set[unconditional(f)] = true
	}
	return set
}
