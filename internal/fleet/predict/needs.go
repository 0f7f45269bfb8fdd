package predict

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
)

// inUse is what a side's Applications rely on. The side before is taken to work, so that is there, in git or not.
type inUse struct {
	projects, clusters map[string]bool
	// homes are the namespaces that the Applications are in, and namespaces those that they deploy to.
	homes      map[string]bool
	namespaces map[fleet.Place]bool
	// unnamed is set if one of them names no project, as in a fleet that is only ever rendered.
	unnamed bool
}

func (s *side) findInUse() inUse {
	used := inUse{
		projects: map[string]bool{}, clusters: map[string]bool{}, homes: map[string]bool{},
		namespaces: map[fleet.Place]bool{},
	}
	for _, app := range s.Applications {
		if app.Name != "" && !app.ByHand {
			used.projects[app.Spec.Project], used.clusters[app.Cluster] = true, true
			used.homes[app.Manifest.Namespace], used.namespaces[destinationOf(app)] = true, true
			used.unnamed = used.unnamed || lacksProject(app)
		}
	}
	return used
}

func lacksProject(app *fleet.Application) bool {
	if app.Spec.Project != defaultProject || bytes.Contains(app.Manifest.JSON, []byte(`"project":"default"`)) {
		return false
	}
	doc, _ := app.Manifest.Document() // An Object holds valid JSON.
	return manifest.Child(doc, "spec")["project"] == nil
}

const defaultProject = "default"

func destinationOf(app *fleet.Application) fleet.Place {
	return fleet.Place{Cluster: app.Cluster, GroupKind: namespaceKind, Name: app.Spec.Destination.Namespace}
}

// checkNeeds finds a cluster, a project or a Namespace that the Application is the first to need, and that Argo CD may
// not have.
func (p *planner) checkNeeds() {
	if holdsUnknown([]byte(p.spec.Cluster + p.spec.Spec.Project + p.spec.Spec.Destination.Namespace)) {
		return
	}
	used := p.before.inUse()
	p.checkCluster(used)
	if len(used.projects) == 0 {
		return
	}
	_, isKnown := p.after.projects[p.spec.Spec.Project]
	switch name := p.spec.Spec.Project; {
	case !used.unnamed && lacksProject(p.spec):
		p.refuse(controller.Objection{
			Field: "spec.project", Message: "spec.project: Required value", Fix: "name a project, such as default",
		})
	case !isKnown && name != defaultProject && !used.projects[name] && len(p.after.projects) > 0:
		p.refuseUnless("Argo CD has that project, which the fleet lacks", noProject(name, "add the AppProject"))
	}
	if objection := p.after.objectionToInCluster(p.spec); objection != nil &&
		(p.old == nil || p.before.objectionToInCluster(p.old) == nil) {
		p.refuseUnless("Argo CD has another name for its own cluster", *objection)
	}
	if home := p.spec.Manifest.Namespace; home != "" && home != p.spec.ControllerNamespace && !used.homes[home] &&
		!p.after.settings.Watches(home) {
		p.remark(check.NeverArrives, "metadata.namespace", "unless Argo CD's application.namespaces has "+home,
			"Argo CD does not look for Applications there; put it in the namespace "+p.spec.ControllerNamespace)
	}
	place := destinationOf(p.spec)
	if p.policy.Has(createNamespace) && p.policy.Namespace == nil && place.Name != "" && !used.namespaces[place] &&
		p.after.owners[place].app == nil {
		if objection := p.project.ObjectionTo(namespaceFor(p.spec, nil), p.cluster, ""); objection != nil {
			p.refuseUnless("the Namespace "+place.Name+" is there already", *objection)
		}
	}
}

// objectionToInCluster is a project's that holds only if Argo CD's own cluster has its usual name.
func (s *side) objectionToInCluster(app *fleet.Application) *controller.Objection {
	use := s.use(app)
	if use.Cluster.Server != argocd.InClusterServer || use.Cluster.Name != "" {
		return nil
	}
	certain := s.project(app).Objections(use)
	use.Cluster.Name = argocd.InClusterName
	for _, objection := range s.project(app).Objections(use) {
		if !slices.Contains(certain, objection) {
			return &objection
		}
	}
	return nil
}

func noProject(name, fix string) controller.Objection {
	message := "Application referencing project " + name + " which does not exist"
	return controller.Objection{Field: "spec.project", Message: message, Fix: fix}
}

func (p *planner) checkCluster(used inUse) {
	name := p.spec.Cluster
	_, is := p.after.clusters[name]
	_, was := p.before.clusters[name]
	// The loss of a cluster that the fleet rendered is told once its Secret's fate is known.
	if lost, _ := p.losesCluster(p.spec); lost != nil {
		return
	} else if is || name == argocd.InClusterServer || used.clusters[name] && !was {
		return
	}
	objection := controller.Objection{
		Field: "spec.destination", Message: fmt.Sprintf("cluster %q not found", redact.URLs(name)),
		Fix: "mend the destination, or first add the cluster to Argo CD",
	}
	switch {
	case name == "" && len(used.clusters) > 0:
		objection.Message, objection.Fix = "server and name missing from app destination", "give it one of them"
		p.refuse(objection)
	case name == "":
	case len(p.after.Facts.Clusters) > 0:
		p.remark(check.Refused, objection.Field, "unless Argo CD has gained that cluster since its facts were read",
			clauses(objection.Message, objection.Fix+readFacts))
	case len(used.clusters) > 0:
		p.refuseUnless("Argo CD has that cluster, which the fleet does not list", objection)
	}
}

const readFacts = " and run bowline setup --context NAME"

func (p *planner) refuse(objection controller.Objection) { p.refuseUnless("", objection) }

func (p *planner) refuseUnless(clause string, objection controller.Objection) {
	p.refusals = append(p.refusals,
		refusal{Objection: objection, step: controller.Planning, unless: unlessClause(clause)})
}
