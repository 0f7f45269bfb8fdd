package predict

import (
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/manifest"
)

// knowsScope reports whether it is known if an object's kind has a namespace. Any other kind is taken to have one.
func (s *side) knowsScope(o manifest.Object, place fleet.Place) bool {
	_, known := s.server(place.Cluster).Namespaced(o)
	return known || place.Namespace == "" || o.Group() == "argoproj.io"
}

// mayLackNamespace reports whether nothing shows that an object's kind has one. Charts and kustomizations write the
// Application's namespace on objects of any scope, and Argo CD takes it off again.
func (s *side) mayLackNamespace(app *fleet.Application, o manifest.Object, place fleet.Place) bool {
	return !s.knowsScope(o, place) && place.Namespace == app.Spec.Destination.Namespace
}

func ifNamespaced(o manifest.Object) condition {
	return condition{doubt: unknown, start: "if the kind " + o.Kind + " has a namespace"}
}

func unlessClusterScoped(o manifest.Object) string {
	return "unless the kind " + o.Kind + " has no namespace"
}

// scopeDoubt is for an object that is only taken to be in its Namespace.
func (c *comparison) scopeDoubt(r *run, t *task) conditions {
	if !c.before.mayLackNamespace(r.old, *t.Old, t.Place) {
		return nil
	}
	return conditions{ifNamespaced(*t.Old)}
}

// addsElsewhere reports whether the run adds an object that differs from a place only in its namespace.
func (r *run) addsElsewhere(place fleet.Place) bool {
	if r.added == nil {
		r.added = map[fleet.Place]bool{}
		for i := range r.tasks {
			if added := r.tasks[i].Place; r.tasks[i].Action == Added {
				added.Namespace = ""
				r.added[added] = true
			}
		}
	}
	place.Namespace = ""
	return r.added[place]
}
