package predict

import "github.com/bowline/bowline/internal/fleet"

// Join adds the prediction for one Argo CD to those for others. The names of its Applications then start with its own.
// The receiver is nil for the first.
func (p *Prediction) Join(argoCD string, other *Prediction) *Prediction {
	if argoCD == "" && p == nil {
		return other
	} else if p == nil {
		p = &Prediction{Assumed: other.Assumed}
	}
	for _, app := range other.Applications {
		app.Name = fleet.Qualified(argoCD, app.Name)
		p.Applications = append(p.Applications, app)
	}
	for _, unseen := range other.Unseen {
		unseen.Subject = unseen.In(argoCD)
		p.Unseen = append(p.Unseen, unseen)
	}
	for _, finding := range other.Findings {
		finding.Application = fleet.Qualified(argoCD, finding.Application)
		p.Findings = append(p.Findings, finding)
	}
	for _, name := range other.Skipped {
		p.Skipped = append(p.Skipped, fleet.Qualified(argoCD, name))
	}
	p.Schemaless += other.Schemaless
	p.Unchanged, p.Mask = p.Unchanged+other.Unchanged, p.Mask.With(other.Mask...)
	return p
}

// Doubt adds what the change reaches, and no side could tell.
func (p *Prediction) Doubt(failures []fleet.Failure) {
	for _, f := range failures {
		p.Unseen = append(p.Unseen, unseenOn(1, f))
	}
}
