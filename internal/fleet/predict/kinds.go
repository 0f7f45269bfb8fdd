package predict

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/support/suggest"
)

// checkKind is for an object that has no known schema. Only the facts list all the kinds of a cluster. Without them, a
// new kind is taken to be there, unless it is a slip of the finger away from one that is in use.
func (p *planner) checkKind(t *task) {
	_, isDefined := p.after.server(t.Place.Cluster).Namespaced(*t.Now)
	isTold := slices.ContainsFunc(t.refusals, func(r refusal) bool { return r.Field == "apiVersion" })
	if isDefined || isTold || t.Old != nil && t.Old.APIVersion == t.Now.APIVersion {
		return
	}
	message := fmt.Sprintf("no matches for kind %q in version %q", t.Now.Kind, t.Now.APIVersion)
	facts := slices.IndexFunc(p.after.Facts.Clusters, func(c find.Cluster) bool {
		return c.Server == t.Place.Cluster && len(c.APIs) > 0
	})
	switch {
	case facts < 0:
		meant := p.before.kindMeantBy(t.Place.GroupKind)
		if meant == "" {
			return
		}
		t.remark(unsure, "kind", "", fmt.Sprintf("it cannot be synced, unless the cluster has that kind: %s; "+
			"did you mean %s?", message, meant))
	case slices.Contains(p.after.Facts.Clusters[facts].APIs, t.Now.APIVersion+"/"+t.Now.Kind):
		return
	default:
		t.remark(check.Refused, "apiVersion", "unless the cluster has gained that kind since its facts were read",
			message+"; mend them, or first install the kind"+readFacts)
	}
	if !p.policy.SkipsDryRun(controller.Read(*t.Now)) {
		p.mayLack = t.Now.Kind
	}
}

// kindMeantBy returns the kind that the side renders and of which another is a misspelling, or "".
func (s *side) kindMeantBy(groupKind string) string {
	kinds := s.kinds()
	if _, isInUse := slices.BinarySearch(kinds, groupKind); isInUse {
		return ""
	}
	for _, kind := range kinds {
		if suggest.IsSlip(groupKind, kind) {
			return kind
		}
	}
	return ""
}

func (s *side) findKinds() []string {
	kinds := map[string]bool{}
	for place := range s.owners {
		kinds[place.GroupKind] = true
	}
	return slices.Sorted(maps.Keys(kinds))
}

// doubtKind is for a sync that deletes nothing if the cluster lacks a kind, since its dry run then fails.
func (r *run) doubtKind() {
	if r.mayLack == "" {
		return
	}
	for i := range r.tasks {
		if t := &r.tasks[i]; t.deletes() {
			t.outcome = t.provided(condition{doubt: unknown, start: "if the cluster has the kind " + r.mayLack})
		}
	}
}
