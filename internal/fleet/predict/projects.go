package predict

import (
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

// A project may permit more than its manifest says. This file finds the signs of that.

// doubtOf is that of a project's objection to an Application as a whole, or empty.
func (p *planner) doubtOf(objection controller.Objection) string {
	if objection.Field != "spec.source" && objection.Field != "spec.destination" {
		return ""
	}
	if global := p.after.globalThat(p.spec, func(heir *controller.Project) bool {
		return !slices.Contains(redacted(heir.Objections(p.after.use(p.spec))), objection)
	}); global != "" {
		return "unless " + inherits(global)
	}
	if p.after.hidesScopes || p.before.overruled()[objection] {
		return "unless a Secret that Bowline cannot read scopes that to the project"
	}
	return ""
}

// findOverruled collects the projects' objections to a side's Applications.
func (s *side) findOverruled() map[controller.Objection]bool {
	all := map[controller.Objection]bool{}
	for _, app := range s.Applications {
		for _, objection := range s.projectObjections(app) {
			all[objection] = true
		}
	}
	return all
}

// forbids returns the project's objection to an object, or nil, and a project that lifts it if that is a global one.
func (s *side) forbids(app *fleet.Application, o manifest.Object, namespace string) (*controller.Objection, string) {
	cluster := s.destination(app)
	objection := s.project(app).ObjectionTo(o, cluster, namespace)
	if objection == nil {
		return nil, ""
	}
	return objection, s.globalThat(app, func(heir *controller.Project) bool {
		return heir.ObjectionTo(o, cluster, namespace) == nil
	})
}

// globalThat names a project that may be a global one and that permits something. Only argocd-cm says which are global.
// Where that is not known, a project that no Application uses is likely to be there for that.
func (s *side) globalThat(app *fleet.Application, permits func(heir *controller.Project) bool) string {
	if s.config != nil {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(s.projects)) {
		if name == defaultProject || s.inUse().projects[name] {
			continue
		}
		if heir := s.project(app).Inheriting(s.projects[name]); heir != nil && permits(heir) {
			return name
		}
	}
	return ""
}

func inherits(global string) string { return "argocd-cm makes " + global + " a global project for it" }
