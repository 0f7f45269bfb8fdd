package harness

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// AppSpec describes an Application. With only RepoURL set, it names the plugin "bowline" and syncs
// the repository's root by itself, with pruning and self-healing, into a namespace of its own.
type AppSpec struct {
	// Name is by default a UniqueName, and Namespace, the destination, is by default the Name.
	Name, Namespace, Project string
	RepoURL, Path, Revision  string

	Plugin string
	// Discover leaves the plugin out of the Application, so that Argo CD has to find one.
	Discover   bool
	Env        map[string]string
	Parameters []Parameter

	// Manual turns automated sync off, and NoSelfHeal only its self-healing.
	Manual, NoSelfHeal bool
}

// Parameter is one of an Application's plugin parameters.
type Parameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

// App is an Application in the cluster.
type App struct {
	Name string
	// Namespace is the destination. Only CreateApp sets it.
	Namespace string

	argo *Argo
}

var (
	lastName atomic.Int64
	notDNS   = regexp.MustCompile(`[^a-z0-9]+`)
)

// UniqueName returns a DNS label, made from the test's name, that no other call returns.
func UniqueName(t testing.TB) string {
	name := notDNS.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return fmt.Sprintf("%s-%d", strings.Trim(name[:min(len(name), 24)], "-"), lastName.Add(1))
}

// CreateApp creates an Application. It is deleted when the test ends; its objects are left.
func (a *Argo) CreateApp(t testing.TB, spec AppSpec) *App {
	t.Helper()
	spec.Name = cmp.Or(spec.Name, UniqueName(t))
	spec.Namespace = cmp.Or(spec.Namespace, spec.Name)
	a.Apply(t, spec.object().String())
	t.Cleanup(func() { a.Delete(t, "Application", ArgoNamespace, spec.Name) })
	return &App{Name: spec.Name, Namespace: spec.Namespace, argo: a}
}

// App names an Application that something else creates, such as an ApplicationSet.
func (a *Argo) App(name string) *App { return &App{Name: name, argo: a} }

func (s AppSpec) object() Object {
	source := Object{"repoURL": s.RepoURL, "path": cmp.Or(s.Path, "."), "targetRevision": cmp.Or(s.Revision, "HEAD")}
	if !s.Discover {
		// Empty lists are left out: Argo CD would see a change in them on every pass, and refresh for ever.
		plugin := Object{"name": cmp.Or(s.Plugin, "bowline")}
		var env []Object
		for name, value := range s.Env {
			env = append(env, Object{"name": name, "value": value})
			plugin["env"] = env
		}
		if len(s.Parameters) > 0 {
			plugin["parameters"] = s.Parameters
		}
		source["plugin"] = plugin
	}
	policy := Object{"syncOptions": []string{"CreateNamespace=true"}}
	if !s.Manual {
		policy["automated"] = Object{"prune": true, "selfHeal": !s.NoSelfHeal}
	}
	return Object{
		"apiVersion": "argoproj.io/v1alpha1",
		"kind":       "Application",
		"metadata":   Object{"name": s.Name},
		"spec": Object{
			"project":     cmp.Or(s.Project, "default"),
			"source":      source,
			"destination": Object{"server": "https://kubernetes.default.svc", "namespace": s.Namespace},
			"syncPolicy":  policy,
		},
	}
}

// Get returns the Application as it is now, waiting for it to exist.
func (a *App) Get(t testing.TB) Object {
	t.Helper()
	return a.argo.WaitFor(t, "Application", ArgoNamespace, a.Name)
}

// Wait waits until the Application meets a condition, and returns it. A failure shows its status.
func (a *App) Wait(t testing.TB, what string, condition func(Object) bool) (app Object) {
	t.Helper()
	Eventually(t, "Application "+a.Name+" "+what, func() (err error) {
		if app, err = a.argo.Get("Application", ArgoNamespace, a.Name); err != nil || condition(app) {
			return err
		}
		return fmt.Errorf("it is %q at %q; last operation: %q; conditions: %q", app.String("status", "sync", "status"),
			app.String("status", "sync", "revision"),
			app.String("status", "operationState", "message"), conditions(app))
	})
	return app
}

// WaitSynced waits until the cluster matches the render of a commit, or of any commit if revision is empty.
func (a *App) WaitSynced(t testing.TB, revision string) Object {
	t.Helper()
	return a.Wait(t, "to be synced "+revision, func(app Object) bool {
		return app.String("status", "sync", "status") == "Synced" && app.String("operation") == "" &&
			app.String("status", "operationState", "phase") != "Running" &&
			(revision == "" || app.String("status", "sync", "revision") == revision)
	})
}

// WaitOutOfSync waits until the render differs from the cluster.
func (a *App) WaitOutOfSync(t testing.TB) Object {
	t.Helper()
	return a.Wait(t, "to be out of sync", func(app Object) bool {
		return app.String("status", "sync", "status") == "OutOfSync"
	})
}

// WaitError waits until the Application's conditions, which Argo CD's UI shows, hold text. It returns them whole.
func (a *App) WaitError(t testing.TB, text string) string {
	t.Helper()
	return conditions(a.Wait(t, fmt.Sprintf("to report %q", text), func(app Object) bool {
		return conditions(app) != "" && strings.Contains(conditions(app), text)
	}))
}

func conditions(app Object) string {
	var messages []string
	for _, condition := range app.Objects("status", "conditions") {
		messages = append(messages, condition.String("message"))
	}
	return strings.Join(messages, "\n")
}

// Refresh makes Argo CD look for a new commit, and waits until it has. Without it that takes minutes.
func (a *App) Refresh(t testing.TB) {
	t.Helper()
	a.refresh(t, "normal")
}

// HardRefresh makes Argo CD render again, and waits until it has.
func (a *App) HardRefresh(t testing.TB) {
	t.Helper()
	a.refresh(t, "hard")
}

func (a *App) refresh(t testing.TB, kind string) {
	t.Helper()
	const annotation = "argocd.argoproj.io/refresh"
	a.argo.Patch(t, "Application", ArgoNamespace, a.Name,
		fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, annotation, kind))
	a.Wait(t, "to be refreshed", func(app Object) bool {
		return app.String("metadata", "annotations", annotation) == ""
	})
}

// Sync starts a sync with pruning, as a person does in the UI.
func (a *App) Sync(t testing.TB) {
	t.Helper()
	a.argo.Patch(t, "Application", ArgoNamespace, a.Name,
		`{"operation": {"sync": {"prune": true, "syncOptions": ["CreateNamespace=true"]}}}`)
}
