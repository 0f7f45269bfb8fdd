package watch

import (
	"context"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/support/wildcard"
)

// Application is what the watcher needs of one of Argo CD's Applications.
type Application struct {
	// ID is the name that renders know it by: see report.Report.App.
	ID                   string
	Namespace, Name, UID string
	// Sources holds only those that a plugin renders.
	Sources []Source
	// Automated is set when Argo CD syncs without a person, and SelfHeal when it does so without a commit too.
	Automated, SelfHeal bool
	// SyncFailed is set when the last sync was of the present revision, and failed. Argo CD does not repeat it.
	SyncFailed bool
	// Refreshing is set while a refresh is waiting or running.
	Refreshing bool
	// Reconciled is set once Argo CD has tried to render it, and Rendered if the last try succeeded.
	Reconciled, Rendered bool
	// SkipsCommits is set when manifest-generate-paths lets Argo CD take a commit without a render.
	SkipsCommits bool
}

// Source is one source of an Application.
type Source struct {
	Repo, Path, Revision string
	// Plugin is empty if Argo CD finds the plugin by discovery.
	Plugin string
	// Inputs holds the plugin's variables and parameters, as the Application gives them.
	Inputs argocd.Env
}

// Applications is Argo CD, as far as the watcher goes.
type Applications interface {
	List() []Application
	// Refresh asks for a hard refresh, and leaves an Event that says why.
	Refresh(ctx context.Context, app Application, reason, message string) error
	// Tell only leaves an Event.
	Tell(ctx context.Context, app Application, reason, message string)
}

// syncAdvice says what Argo CD will do with a render that has changed.
func (a Application) syncAdvice() string {
	switch {
	case !a.Automated:
		return "Rendering again, but automated sync is off: a person must sync."
	case a.SyncFailed:
		return "Rendering again, but the last sync of this revision failed: a person must sync, or push a commit."
	case !a.SelfHeal:
		return "Rendering again. selfHeal is off, so the change goes in with the next commit, or at once if " +
			"the last sync was of another revision. To apply it now, a person must sync."
	}
	return "Rendering again."
}

// mayUse reports whether one of the named plugins may be what renders the Application.
func (a Application) mayUse(plugins []string) bool {
	return slices.ContainsFunc(a.Sources, func(source Source) bool {
		return source.Plugin == "" || wildcard.Matches(plugins, source.Plugin)
	})
}
