package predict

import (
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// appliedByHand lists the Applications, ApplicationSets and AppProjects that no sync writes.
func (s *side) appliedByHand() (objects []manifest.Object) {
	for _, app := range s.Applications {
		if app.Name != "" && !app.ByHand && isRoot(app.Ancestors) {
			objects = append(objects, app.Manifest)
		}
	}
	for _, set := range s.ApplicationSets {
		if isRoot(set.Ancestors) {
			objects = append(objects, set.Manifest)
		}
	}
	for _, o := range s.Declared {
		if o.GroupKind() == projectKind {
			objects = append(objects, o)
		}
	}
	return objects
}

func isRoot(ancestors []fleet.Subject) bool {
	kind := holderOf(ancestors).Kind
	return kind != fleet.ApplicationKind && kind != fleet.SetKind
}

// create asks the API server about one of Argo CD's own objects.
func (s *side) create(o manifest.Object) apiserver.Result {
	doc, _ := o.Document() // An Object holds valid JSON.
	setNamespace(doc, "argocd")
	return s.server(argocd.InClusterServer).Write(nil, doc, apiserver.Replace)
}

// checkRoots finds the new faults in what somebody applies by hand. An Application's run has its own refusals.
func (c *comparison) checkRoots() (findings []check.Finding) {
	before := map[string]manifest.Object{}
	for _, o := range c.before.appliedByHand() {
		before[o.String()] = o
	}
	for _, o := range c.after.appliedByHand() {
		old, existed := before[o.String()]
		if slices.Equal(old.JSON, o.JSON) {
			continue
		}
		found := c.after.faultsOf(o)
		if existed && len(found) > 0 {
			standing := c.before.faultsOf(old)
			found = slices.DeleteFunc(found, func(f check.Finding) bool { return slices.Contains(standing, f) })
		}
		findings = append(findings, found...)
	}
	return findings
}

func (s *side) faultsOf(o manifest.Object) (findings []check.Finding) {
	result := s.create(o)
	add := func(rule string, problems []apiserver.Problem) {
		for _, problem := range problems {
			if problem.Unless == "" {
				findings = append(findings, check.Finding{
					Rule: rule, Level: check.Warning, Object: o.String(), Field: problem.Path,
					Message: clauses(problem.Message, problem.Fix),
				})
			}
		}
	}
	if add(check.UnknownField, result.Dropped); o.Kind != fleet.ApplicationKind {
		add(check.Refused, result.Refused)
	}
	return findings
}
