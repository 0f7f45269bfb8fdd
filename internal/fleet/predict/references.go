package predict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// brokenReferences finds what names an object or a key that the sync does not leave in the cluster. Of the objects that
// stay as they are, it reads only those that could name something which goes.
func (c *comparison) brokenReferences() (findings []check.Finding) {
	all := c.takeInventory()
	losing := all.losingNamespaces()
	for _, r := range c.runs {
		for i := range r.tasks {
			t := &r.tasks[i]
			// A class is in no namespace, and may be named from any.
			exposed := losing[namespaceOf(t.Place)] || losing[namespaceOf(fleet.Place{Cluster: t.Place.Cluster})] ||
				len(losing) > 0 && reachesOut(t.object().Kind)
			if (exposed || t.happens()) && (mayName(t.Old) || mayName(t.Now)) {
				findings = append(findings, all.brokenIn(r, t)...)
			}
		}
	}
	return findings
}

func (all *inventory) brokenIn(r *run, t *task) (findings []check.Finding) {
	left := all.leftBy(r, t)
	if left == nil || !all.isActive(t, left) {
		return nil
	}
	toldOf, toldAt := map[target]bool{}, map[string]bool{}
	for _, to := range referencesOf(left, t.Place) {
		b := all.breachOf(t, to)
		if b == nil || toldOf[b.missing] || toldAt[to.field+" "+to.key] {
			continue
		}
		toldOf[b.missing], toldAt[to.field+" "+to.key] = true, true
		what := "the " + Object(to.Place)
		if b.missing.key != "" {
			what = fmt.Sprintf("the key %s of %s", to.key, what)
		}
		message := "it names " + what + ", " + b.why + ", or change the reference"
		if t.fate == applied && !slices.ContainsFunc(referencesOf(t.Now, t.Place), to.hasTarget) {
			message += ", which the cluster keeps though the manifest no longer has it"
		}
		findings = append(findings, check.Finding{
			Rule: check.BrokenReference, Level: check.Warning, Application: r.name, Object: Object(t.Place),
			Field: to.field, When: b.when.text(r.name), Message: message,
		})
	}
	return findings
}

// isActive reports whether what a task leaves will still use what it names.
func (c *comparison) isActive(t *task, left *manifest.Object) bool {
	switch {
	case t.live == nil || t.fate == recreated:
		return true
	case controller.Read(*left).Role() != controller.Regular:
		// A hook runs for as long as it is rendered.
		return t.Now != nil
	case t.Place.GroupKind != "batch/Job":
		return true
	case t.Now == nil:
		return false
	}
	// A Job has finished, unless it was held back. It runs again only if something deletes it.
	was, _ := t.live.Document() // An Object holds valid JSON.
	is, _ := left.Document()
	how := c.before.policy(t.owner).Method(t.live, t.live)
	return manifest.Child(was, "spec")["suspend"] == true || how.Replace && how.Force ||
		manifest.Child(is, "spec")["ttlSecondsAfterFinished"] != nil
}

// breach is what a reference does not find.
type breach struct {
	missing target
	// why is a clause about what is missing, followed by a fix.
	why  string
	when conditions
}

// breachOf is nil for a reference that holds, or of which the fleet cannot tell.
func (all *inventory) breachOf(from *task, to reference) *breach {
	const removed = "which the change removes; keep that"
	s, whole := all.stockOf(to.Place), target{Place: to.Place}
	ifSynced := outcome{when: s.when}.provided(from.when...).when
	mayHaveKey := func(place fleet.Place) bool { return !all.stockOf(place).is.lacks(to.key) }
	switch {
	case s.was.exists && !s.is.exists:
		return &breach{whole, removed, s.when}
	case s.expires:
		return &breach{whole, "which nothing renews after the change; keep its Certificate",
			outcome{when: s.when}.provided(condition{doubt: waiting, start: "once the certificate expires"}).when}
	case !s.is.exists && lostItsHash(from, to):
		return &breach{whole, "which is no longer generated for it; keep the generator", ifSynced}
	case to.key == "" || holdsUnknown([]byte(to.key)) || slices.ContainsFunc(to.besides, mayHaveKey):
	case s.loses(to.key):
		return &breach{to.target, removed, s.when}
	case s.is.lacks(to.key) && !all.wasLacking(to.target):
		return &breach{to.target, "which has no such key; add it", ifSynced}
	}
	return nil
}

// withoutHash is the same for all copies of a generated ConfigMap or Secret.
func withoutHash(to target) target {
	if parts := generatedName.FindStringSubmatch(to.Name); parts != nil {
		to.Name = parts[1]
	}
	return to
}

// lostItsHash reports whether a reference was to an object that Kustomize generated. Without the generator, it has the
// name as it is written: with no hash, and no prefix or suffix.
func lostItsHash(from *task, to reference) bool {
	if !from.differs || from.Action != Changed || !hasKeys(to.GroupKind) {
		return false
	}
	const hashLength = 10
	old := referencesOf(from.Old, from.Place)
	wasIt := func(was reference) bool {
		parts := generatedName.FindStringSubmatch(was.Name)
		return parts != nil && len(parts[2]) == hashLength && was.GroupKind == to.GroupKind &&
			strings.Contains("-"+parts[1], "-"+to.Name+"-") &&
			!slices.ContainsFunc(referencesOf(from.Now, from.Place), func(is reference) bool {
				return withoutHash(is.target) == withoutHash(was.target)
			})
	}
	return slices.ContainsFunc(old, wasIt) &&
		!slices.ContainsFunc(old, func(was reference) bool { return was.Place == to.Place })
}

// wasLacking reports whether the side before named a key that it did not render. That side is taken to work, so the key
// comes from elsewhere.
func (all *inventory) wasLacking(to target) bool {
	namespace := namespaceOf(to.Place)
	if all.lacking[namespace] == nil {
		all.lacking[namespace] = map[target]bool{}
		for _, r := range all.runs {
			for i := range r.tasks {
				if t := &r.tasks[i]; namespaceOf(t.Place) == namespace {
					all.noteLacking(t, all.lacking[namespace])
				}
			}
		}
	}
	return all.lacking[namespace][withoutHash(to)]
}

func (all *inventory) noteLacking(t *task, lacking map[target]bool) {
	for _, to := range referencesOf(t.Old, t.Place) {
		if was := all.stockOf(to.Place).was; !was.keys[to.key] && !was.unlisted {
			lacking[withoutHash(to.target)] = true
		}
	}
}
