package predict

import (
	"bytes"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// checkManaged is for a cluster of which Argo CD manages only some namespaces. Hooks that no sync creates count too.
func (p *planner) checkManaged() {
	wasRefused := slices.ContainsFunc(p.tasks, func(t task) bool {
		return p.before.unmanaged(p.old, t.Old, t.Place) != nil
	})
	for i := range p.tasks {
		t := &p.tasks[i]
		switch objection := p.after.unmanaged(p.spec, t.Now, t.Place); {
		case objection == nil:
		case !wasRefused:
			t.refusals = append(t.refusals,
				refusal{Objection: *objection, step: controller.Planning, unless: p.after.operatorDoubt(t.Place)})
		case p.changes():
			p.remark(check.NeverArrives, "", "", clauses(refusedBefore+objection.Message, objection.Fix))
			return
		}
	}
}

// operatorDoubt is for a Namespace with the label by which Argo CD's operator adds it to the cluster's Secret.
func (s *side) operatorDoubt(place fleet.Place) string {
	const label = "argocd.argoproj.io/managed-by"
	for _, o := range s.served[place.Cluster] {
		if o.Name == place.Namespace && bytes.Contains(o.JSON, []byte(`"`+label+`"`)) {
			return "unless an operator adds the namespace, for its label " + label
		}
	}
	return ""
}

// unmanaged is the cluster's objection to an object, which may be nil. A kind of unknown scope must be refused in both.
func (s *side) unmanaged(app *fleet.Application, o *manifest.Object, place fleet.Place) *controller.Objection {
	if o == nil || app.ByHand {
		return nil
	}
	cluster := s.destination(app)
	objection := cluster.ObjectionTo(*o, place.Namespace)
	if objection == nil || holdsUnknown([]byte(place.Namespace+strings.Join(cluster.Namespaces, " "))) {
		return nil
	}
	if excluded, _ := s.excludes(o, place); excluded ||
		s.mayLackNamespace(app, *o, place) && cluster.ObjectionTo(*o, "") == nil {
		return nil
	}
	return objection
}
