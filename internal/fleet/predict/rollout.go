package predict

import (
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
)

// rollout returns what a sync waits for if the Application's ApplicationSet rolls its changes out, which takes the
// place of automated sync. Own is what it would wait for otherwise.
func (p *planner) rollout(own conditions, outOfSync bool) conditions {
	at := slices.IndexFunc(p.after.ApplicationSets, func(set fleet.ApplicationSet) bool {
		return holderOf(p.spec.Ancestors) == fleet.Subject{Kind: fleet.SetKind, Name: set.Manifest.Name} &&
			sameNamespace(set.Manifest.Namespace, p.spec.Manifest.Namespace)
	})
	enabled, known := p.after.settings.ProgressiveSyncs()
	if at < 0 || known && !enabled {
		return own
	}
	var wait conditions
	switch p.after.settings.Set(p.after.ApplicationSets[at].Manifest).Rollout(p.spec.Manifest) {
	case controller.NoRollout:
		return own
	case controller.LeftOut:
		outOfSync = false
	}
	if !outOfSync {
		wait = conditions{p.nextSync()}
	}
	switch {
	case known || len(wait) == len(own):
		return wait
	case outOfSync:
		return conditions{{doubt: unknown, start: "if the ApplicationSet controller has progressive syncs enabled"}}
	}
	wait[0].end = ", or at once if the ApplicationSet controller has no progressive syncs"
	return wait
}
