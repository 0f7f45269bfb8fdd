package predict

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/support/redact"
)

// checkApplication finds what keeps Argo CD from syncing the Application at all.
func (p *planner) checkApplication() {
	p.ignored, _ = p.policy.Ignored(p.sandbox) // It is among the objections.
	if p.spec.Name == "" || p.spec.ByHand {
		return
	}
	changes := p.changes()
	var edited *fleet.Application
	if changes {
		edited = p.old
	}
	all := p.after.objections(p.spec, p.now, edited)
	var standing []controller.Objection
	if p.old != nil && len(all) > 0 {
		standing = p.before.objections(p.old, p.old, nil)
	}
	for _, objection := range all {
		switch {
		case holdsUnknown([]byte(objection.Message)):
		case !slices.Contains(standing, objection):
			p.refuseUnless(p.doubtOf(objection), objection)
		case changes && objection.Field != destinationField:
			p.remark(check.NeverArrives, objection.Field, p.doubtOf(objection),
				clauses(refusedBefore+objection.Message, objection.Fix))
		}
	}
	p.checkNeeds()
	p.checkBuildOptions()
}

const (
	destinationField = "spec.destination.server"
	refusedBefore    = "Argo CD refused the Application before the change too: "
)

// objections are Argo CD's to an Application with the manifest of spec and the sources of app. Edited is the same
// Application before a change that alters its objects, or nil.
func (s *side) objections(spec, app, edited *fleet.Application) (all []controller.Objection) {
	object := func(result apiserver.Result, prefix string) {
		for _, problem := range result.Refused {
			if problem.Unless == "" && !problem.NotServed {
				all = append(all,
					controller.Objection{Field: problem.Path, Message: prefix + problem.Message, Fix: problem.Fix})
			}
		}
	}
	// A parent's sync checks the Applications that it renders.
	if holderOf(spec.Ancestors).Kind != fleet.ApplicationKind {
		object(s.create(spec.Manifest), "")
	}
	if policy := s.policy(spec); policy.Namespace != nil && policy.Has(createNamespace) &&
		spec.Spec.Destination.Namespace != "" && s.owners[destinationOf(spec)].app != app {
		namespace := namespaceFor(spec, policy.Namespace.Labels)
		doc, _ := namespace.Document() // An Object holds valid JSON.
		object(s.server(spec.Cluster).Write(nil, doc, apiserver.Replace), "the namespace failed to apply: ")
		if objection := s.project(spec).ObjectionTo(namespace, s.destination(spec), ""); objection != nil {
			objection.Field = "spec.syncPolicy.managedNamespaceMetadata"
			all = append(all, *objection)
		}
	}
	to := spec.Spec.Destination
	if to.Server != "" && to.Name != "" {
		message := fmt.Sprintf("application destination can't have both name and server defined: %s %s", to.Name,
			to.Server)
		all = append(all, controller.Objection{Field: destinationField, Message: message, Fix: "remove one"})
	}
	all = slices.Concat(all, sourceObjections(spec), s.projectObjections(spec))
	if _, err := s.policy(spec).Ignored(nil); err != nil {
		all = append(all, controller.Objection{
			Field: "spec.ignoreDifferences", Message: "Failed to compare desired state to live state: " + err.Error(),
			Fix: "mend the jqPathExpressions",
		})
	}
	options, known := s.settings.BuildOptions()
	for i, source := range app.Sources {
		all = append(all, check.RepoServer(source, sourceAt(edited, i))...)
		if known {
			all = append(all, check.BuildOptions(source, options)...)
		}
	}
	return all
}

// sourceObjections are to a source that lacks what Argo CD requires, and that can be rendered all the same.
func sourceObjections(app *fleet.Application) (all []controller.Objection) {
	for _, source := range app.Application.Sources() {
		switch {
		case source.Chart != "" && source.TargetRevision == "":
			all = append(all, controller.Objection{
				Field: "spec.source.targetRevision", Fix: "name a version of the chart",
				Message: "spec.source.targetRevision is required if the manifest source is a helm chart",
			})
		case source.RepoURL != "" && source.Path+source.Chart+source.Ref == "":
			all = append(all, controller.Objection{
				Field: "spec.source.path", Fix: `the top of a repository is "."`,
				Message: "spec.source.repoURL and either spec.source.path or spec.source.chart are required",
			})
		}
	}
	return all
}

func (s *side) projectObjections(app *fleet.Application) []controller.Objection {
	return redacted(s.project(app).Objections(s.use(app)))
}

func redacted(all []controller.Objection) []controller.Objection {
	for i := range all {
		all[i].Message = redact.URLs(all[i].Message)
	}
	return all
}

func (s *side) use(app *fleet.Application) controller.Use {
	use := controller.Use{
		Name: app.Manifest.Name, Namespace: app.Manifest.Namespace, Cluster: s.destination(app),
		Destination: app.Spec.Destination.Namespace,
	}
	for _, source := range app.Application.Sources() {
		use.Repositories = append(use.Repositories, source.RepoURL)
	}
	return use
}

func sourceAt(app *fleet.Application, i int) *fleet.Source {
	if app == nil || i >= len(app.Sources) {
		return nil
	}
	return app.Sources[i]
}

// checkBuildOptions warns of a kustomization that starts to need options, where Argo CD's are not known.
func (p *planner) checkBuildOptions() {
	if _, known := p.after.settings.BuildOptions(); known {
		return
	}
	for i, source := range p.now.Sources {
		for _, needs := range check.BuildOptions(source, "") {
			if old := sourceAt(p.old, i); old == nil || !slices.Contains(check.BuildOptions(old, ""), needs) {
				p.remark(unsure, "", "", "a stock Argo CD would refuse it: "+clauses(needs.Message, needs.Fix))
			}
		}
	}
}

// unsure is the rule of a warning that something may be refused.
const unsure = "unsure"

// checkObject finds what Argo CD refuses before the API server sees the object.
func (p *planner) checkObject(t *task, target *controller.Resource, how controller.Method) {
	if !t.differs && !p.newTerms {
		return
	}
	refuse := func(step controller.Step, update bool, field, message, fix string) {
		objection := controller.Objection{Field: field, Message: message, Fix: fix}
		t.refusals = append(t.refusals, refusal{Objection: objection, step: step, update: update})
	}
	namespaced, known := p.after.server(t.Place.Cluster).Namespaced(*t.Now)
	if t.Place.Namespace == "" && namespaced && known && p.spec.Cluster != "" && !p.spec.ByHand && t.Old == nil {
		refuse(controller.Planning, false, "metadata.namespace",
			fmt.Sprintf("Namespace for %s %s, Kind=%s is missing.", t.Now.Name, t.Now.APIVersion, t.Now.Kind),
			"Set it there, or in the Application's destination")
	} else if objection, global := p.objectionTo(t); objection != nil {
		r := refusal{Objection: *objection, step: controller.Planning}
		if global != "" {
			r.unless = "unless " + inherits(global)
		} else if p.after.mayLackNamespace(p.spec, *t.Now, t.Place) && p.project.MayPermitWithoutNamespace(*t.Now) {
			r.unless = unlessClusterScoped(*t.Now)
		}
		t.refusals = append(t.refusals, r)
	}
	if t.Now.Name == "" && t.Old == nil && !t.routine && !how.Replace &&
		bytes.Contains(t.Now.JSON, []byte(`"generateName"`)) {
		refuse(controller.Planning, false, "metadata.name", "cannot use generate name with apply",
			"give it a name, or make it a hook")
	}
	if how.Force && how.ServerSide && (t.differs || t.live == nil || how != p.lastMethod(t)) {
		refuse(target.Step(), false, "", "--force cannot be used with --server-side",
			"add Replace=true or ServerSideApply=false to its sync options")
	}
	if t.owner != nil && t.owner != p.old && t.live.Tracked() && p.policy.Has("FailOnSharedResource=true") {
		message := fmt.Sprintf("Shared resource found: %s/%s is part of applications %s and %s",
			t.Now.Kind, t.Now.Name, p.name, p.names[t.owner])
		refuse(controller.Planning, true, "", message, "first delete it, or remove FailOnSharedResource=true")
	}
}

// objectionTo is what forbids returns, if the objection is new.
func (p *planner) objectionTo(t *task) (_ *controller.Objection, global string) {
	objection, global := p.after.forbids(p.spec, *t.Now, t.Place.Namespace)
	switch {
	case objection == nil || holdsUnknown([]byte(objection.Message)):
		return nil, ""
	case objection.Field == "metadata.namespace" && t.Place.Namespace == p.spec.Spec.Destination.Namespace:
		// That is said of the Application.
		return nil, ""
	case t.Old != nil &&
		p.before.project(p.old).ObjectionTo(*t.Old, p.before.destination(p.old), t.Place.Namespace) != nil:
		return nil, ""
	}
	return objection, global
}

// refuseTracking is for an object on which the repo-server cannot put its mark.
func (p *planner) refuseTracking(t *task, err error) {
	if t.Old != nil {
		if _, standing := p.before.prepare(p.old, *t.Old, t.Place); standing != nil && standing.Error() == err.Error() {
			t.drifts = t.differs
			return
		}
	}
	t.drifts = true
	t.refusals = append(t.refusals, refusal{step: controller.Planning, Objection: controller.Objection{
		Field: "metadata", Message: "failed to set app instance tracking info on manifest: " + err.Error(),
		Fix: "put quotes around the value",
	}})
}

// holds returns what keeps Argo CD from syncing a change when it comes.
func (p *planner) holds() conditions {
	all := p.checkGeneratePaths()
	if p.project.HasWindows(p.after.use(p.spec)) {
		all = append(all, condition{waiting, "when the sync windows", p.name, " allow it"})
	}
	if p.policy.Paused {
		all = append(all, condition{waiting, "once the annotation skip-reconcile", p.name, " is removed"})
		if !p.standing && p.changes() {
			p.remark(check.NeverArrives, "metadata.annotations", "",
				"Argo CD leaves the Application alone; remove its annotation argocd.argoproj.io/skip-reconcile")
		}
	}
	return all
}

// checkGeneratePaths returns the condition on which a change arrives that Argo CD does not render.
func (p *planner) checkGeneratePaths() conditions {
	if p.old == nil || !p.changes() {
		return nil
	}
	files := check.Overlooked(p.old, p.now)
	if len(files) == 0 {
		return nil
	}
	p.remark(check.NeverArrives, "", "until a hard refresh, or a commit to one of its paths",
		"Argo CD does not render the change to "+check.Some(files)+"; "+check.ListIt)
	return conditions{{doubt: waiting, start: "once Argo CD renders the change"}}
}

// checkPlaceholders finds those that the change brings into a source which Argo CD renders by itself.
func (p *planner) checkPlaceholders() {
	for i := 0; i < len(p.tasks) && !p.standing; i++ {
		t := &p.tasks[i]
		if t.Now == nil || !t.differs && !p.newTerms {
			continue
		}
		if message := check.Placeholder(p.now, *t.Now, p.old, t.Old); message != "" {
			t.remark(check.NeverArrives, "", "", message)
		}
	}
}
