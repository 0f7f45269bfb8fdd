package syncs

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// kinds starts with those of Argo CD.
var kinds = []string{
	"Application", "ApplicationSet", "AppProject", "Namespace", "CustomResourceDefinition", "ConfigMap",
	"PersistentVolumeClaim", "Deployment", "StatefulSet", "Job", "RoleBinding", "Widget", "Secret",
}

// snapshot has the objects of some scenarios, named as a finding names them.
type snapshot map[string]doc

func nameOf(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}

func (s snapshot) ofKind(kind string) (all []doc) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if strings.HasPrefix(name, kind+" ") {
			all = append(all, s[name])
		}
	}
	return all
}

// live is Argo CD at work on the scenarios of one repository.
type live struct {
	*harness.Argo
	t        *testing.T
	selector string
	// sentinel is an Application that has nothing to do.
	sentinel *harness.App
}

func (l *live) look(kinds []string) snapshot {
	s := snapshot{}
	for _, kind := range kinds {
		for _, o := range l.Select(l.t, kind, "", l.selector) {
			s[nameOf(kind, o.Namespace(), o.Name())] = o
		}
	}
	return s
}

// patch passes over an object that has gone meanwhile.
func (l *live) patch(plural, name, patch string) {
	err := l.Request(http.MethodPatch, argoPath(plural, name), "application/merge-patch+json", patch)
	if err != nil && !errors.Is(err, harness.ErrNotFound) {
		l.t.Fatal(err)
	}
}

func argoPath(plural, name string) string {
	return "/apis/argoproj.io/v1alpha1/namespaces/" + harness.ArgoNamespace + "/" + plural + "/" + name
}

const refreshAnnotation = "argocd.argoproj.io/refresh"

func annotate(key, value string) string {
	return fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value)
}

func (l *live) refresh(app doc) {
	l.patch("applications", app.Name(), annotate(refreshAnnotation, "normal"))
}

// settle waits until Argo CD has done all that it does unasked. The controllers would take minutes to look again at
// what has failed, or at a project or a cluster, so they are told to.
func (l *live) settle() snapshot {
	s := l.quiet()
	for _, set := range s.ofKind("ApplicationSet") {
		if setError(set) != "" {
			// The annotation stays while the ApplicationSet fails, so only a new value wakes the controller.
			again := annotate("argocd.argoproj.io/application-set-refresh", time.Now().String())
			l.patch("applicationsets", set.Name(), again)
		}
	}
	for _, app := range s.ofKind("Application") {
		if app.String("spec", "project") != "default" || app.String("spec", "destination", "name") != "" {
			l.refresh(app)
		}
	}
	return l.quiet()
}

// quiet waits until nothing is under way, and nothing has changed while the controller went through its queue.
func (l *live) quiet() snapshot {
	const pause, patience = 700 * time.Millisecond, 10 * time.Minute
	var last map[string]string
	for deadline, calm := time.Now().Add(patience), 0; ; time.Sleep(pause) {
		// Listing every kind is dear, and seldom needed while Applications are at work.
		s, versions := l.look(kinds[:3]), map[string]string{}
		if s.busy() == "" {
			maps.Copy(s, l.look(kinds[3:]))
		}
		for name, o := range s {
			// The controller writes the time into an Application every few minutes.
			if versions[name] = o.String("metadata", "resourceVersion"); strings.HasPrefix(name, "Application ") {
				versions[name] = o.String("metadata", "uid") + o.String("spec") + o.String("status", "sync") +
					o.String("status", "operationState", "startedAt") + o.String("status", "operationState", "message")
			}
		}
		busy := s.busy()
		if calm++; busy != "" || !maps.Equal(versions, last) {
			last, calm = versions, 0
		}
		switch {
		case calm == 2:
			return s
		case time.Now().After(deadline):
			l.t.Fatalf("after %s, Argo CD is still at work on %s", patience, busy)
		case busy == "":
			l.sentinel.Refresh(l.t)
		}
	}
}

// busy names something that is under way, and does not wait for a person or for ever.
func (s snapshot) busy() string {
	// A deletion that waits keeps its parent, its ApplicationSet and its Namespace waiting too.
	waits := map[string]bool{}
	for name, o := range s {
		deleting := o.String("metadata", "deletionTimestamp") != ""
		waits[scenarioOf(o)] = waits[scenarioOf(o)] || awaitsConfirmation(o) ||
			deleting && (strings.HasPrefix(name, "AppProject ") ||
				strings.Contains(o.String("status"), "does not exist"))
	}
	for name, o := range s {
		owner := o.Object("metadata", "ownerReferences", "0")
		isApplication := strings.HasPrefix(name, "Application ")
		operation := o.String("status", "operationState", "message")
		waitsForAnother := waits[scenarioOf(o)] && strings.HasPrefix(operation, "waiting for") &&
			(strings.Contains(operation, "deletion of") || strings.Contains(operation, "confirmation"))
		switch deleting := o.String("metadata", "deletionTimestamp") != ""; {
		case deleting && waits[scenarioOf(o)] && strings.HasPrefix(name, "App"):
		case deleting,
			owner != nil && s[nameOf(owner.Kind(), o.Namespace(), owner.String("name"))] == nil,
			strings.HasPrefix(name, "ApplicationSet ") && o.String("status", "conditions") == "",
			isApplication && (o.String("metadata", "annotations", refreshAnnotation) != "" ||
				o.String("status", "sync", "status") == "" || o.String("operation") != "" && !waitsForAnother):
			return name + ": " + o.String()
		}
	}
	return ""
}

func scenarioOf(o doc) string { return o.String("metadata", "labels", scenarioLabel) }

const approval = "argocd.argoproj.io/deletion-approved"

func awaitsConfirmation(app doc) bool {
	if app.String("metadata", "deletionTimestamp") != "" {
		return app.String("metadata", "annotations", approval) == "" &&
			strings.Contains(app.String("status", "resources"), `"requiresDeletionConfirmation":true`)
	}
	return app.String("operation") != "" &&
		strings.Contains(app.String("status", "operationState", "message"), "confirmation")
}

// finish does what a person would, until nothing is left: it confirms every deletion, and syncs and prunes once each
// Application that is not in sync.
func (l *live) finish(s snapshot) snapshot {
	done := map[string]bool{}
	for {
		acted := false
		for _, app := range s.ofKind("Application") {
			// One that has lost its Namespace is worth another try.
			namespace := s[nameOf("Namespace", "", app.String("spec", "destination", "namespace"))]
			key := fmt.Sprint(app.String("metadata", "uid"), app.String("spec"), namespace == nil)
			switch {
			case awaitsConfirmation(app):
				later := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
				l.patch("applications", app.Name(), annotate(approval, later))
			case done[key] || app.String("operation") != "" || app.String("metadata", "deletionTimestamp") != "":
				continue
			case app.String("status", "sync", "status") == "OutOfSync" ||
				strings.Contains(app.String("status", "resources"), `"requiresPruning":true`) && hasExtra(app):
				done[key] = true
				sync := doc{"prune": true, "syncOptions": app.Strings("spec", "syncPolicy", "syncOptions")}
				retry := app.Object("spec", "syncPolicy", "retry")
				// Argo CD's API also clears the last operation, whose results would else count for this one.
				patch := doc{"operation": doc{"sync": sync, "retry": retry}, "status": doc{"operationState": nil}}
				l.patch("applications", app.Name(), patch.String())
			default:
				continue
			}
			acted = true
		}
		if !acted {
			return s
		}
		s = l.settle()
	}
}

func hasExtra(app doc) bool {
	return slices.ContainsFunc(app.Objects("status", "resources"), func(resource doc) bool {
		return resource.String("requiresPruning") == "true" && resource.String("hook") != "true"
	})
}

// refusal is why Argo CD cannot sync an Application, or is empty.
func refusal(app doc) string {
	for _, condition := range app.Objects("status", "conditions") {
		if kind := condition.String("type"); kind == "InvalidSpecError" || kind == "ComparisonError" {
			return condition.String("message")
		}
	}
	if phase := app.String("status", "operationState", "phase"); phase == "Failed" || phase == "Error" {
		return app.String("status", "operationState", "message")
	}
	return ""
}

func setError(set doc) string {
	for _, condition := range set.Objects("status", "conditions") {
		if condition.String("type") == "ErrorOccurred" && condition.String("status") == "True" {
			return condition.String("message")
		}
	}
	return ""
}

// abandon takes the Applications out of Argo CD and leaves their objects, so that they cost the next ones nothing.
func (l *live) abandon(s snapshot) {
	for _, kind := range []string{"ApplicationSet", "Application"} {
		for _, o := range s.ofKind(kind) {
			plural := strings.ToLower(kind) + "s"
			l.patch(plural, o.Name(), `{"metadata": {"finalizers": null}}`)
			_ = l.Request(http.MethodDelete, argoPath(plural, o.Name())+"?propagationPolicy=Orphan", "",
				"") // It may be gone.
		}
	}
}
