package helmfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
)

const (
	waveAnnotation   = "argocd.argoproj.io/sync-wave"
	hookAnnotation   = "argocd.argoproj.io/hook"
	weightAnnotation = "helm.sh/hook-weight"

	// wavesPerDepth leaves room, so that a new wave in one release does not renumber those after it.
	wavesPerDepth = 100
)

// phase is when, in a sync, Argo CD applies an object.
type phase int

const (
	preSync phase = iota
	duringSync
	postSync
	// otherwise is a hook of a deletion, a failure or a test.
	otherwise
)

// slot is an object's place within its release.
type slot struct {
	phase phase
	wave  int
}

func (s slot) compare(other slot) int {
	return cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(s.wave, other.wave))
}

// assignWaves gives each release later sync waves than those it needs. Argo CD orders by phase
// before wave, so a hook that would run on the wrong side of another release becomes a Sync hook.
func assignWaves(releases []*release) error {
	deepest := 0
	for _, r := range releases {
		deepest = max(deepest, r.depth)
	}
	if deepest == 0 {
		return nil
	}
	first := 0
	for depth := range deepest + 1 {
		type member struct {
			object *manifest.Object
			doc    manifest.Map
			slot   slot
		}
		var members []member
		var slots []slot
		for _, r := range releases {
			for i := 0; r.depth == depth && i < len(r.objects); i++ {
				doc, err := r.objects[i].Document()
				if err != nil {
					return err
				}
				s := slotOf(doc)
				if s.phase == otherwise || s.phase == preSync && depth == 0 || s.phase == postSync && depth == deepest {
					continue
				}
				members, slots = append(members, member{&r.objects[i], doc, s}), append(slots, s)
			}
		}
		slices.SortFunc(slots, slot.compare)
		slots = slices.Compact(slots)
		first = max(first, depth*wavesPerDepth)
		for _, m := range members {
			annotations := manifest.Ensure(m.doc, "metadata", "annotations")
			annotations[waveAnnotation] = strconv.Itoa(first + slices.Index(slots, m.slot))
			if m.slot.phase != duringSync {
				annotations[hookAnnotation] = asSyncHook(m.doc)
			}
			if err := m.object.Replace(m.doc); err != nil {
				return err
			}
		}
		first += len(slots)
	}
	return nil
}

var helmHooks = map[string]string{
	"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync",
	"pre-delete": "PreDelete", "post-delete": "PostDelete",
}

// hookTypes lists an object's hook types as Argo CD reads them: its own annotation beats Helm's.
func hookTypes(doc manifest.Map) (types []string, isHook bool) {
	if own := manifest.String(doc, "metadata", "annotations", hookAnnotation); own != "" {
		return strings.Split(strings.ReplaceAll(own, " ", ""), ","), true
	}
	events := helm.HookEvents(doc)
	for _, event := range events {
		if name, ok := helmHooks[event]; ok && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return types, events != nil
}

func slotOf(doc manifest.Map) slot {
	annotations := manifest.Child(doc, "metadata", "annotations")
	wave, err := strconv.Atoi(manifest.String(annotations, waveAnnotation))
	if err != nil {
		wave, _ = strconv.Atoi(manifest.String(annotations, weightAnnotation))
	}
	switch types, isHook := hookTypes(doc); {
	case slices.Contains(types, "PreSync"):
		return slot{preSync, wave}
	case slices.Contains(types, "PostSync"):
		return slot{postSync, wave}
	case !isHook || slices.Contains(types, "Sync"):
		return slot{duringSync, wave}
	}
	return slot{phase: otherwise}
}

func asSyncHook(doc manifest.Map) string {
	types, _ := hookTypes(doc)
	types = slices.DeleteFunc(types, func(name string) bool {
		return name == "PreSync" || name == "PostSync" || name == "Sync"
	})
	return strings.Join(append([]string{"Sync"}, types...), ",")
}
