package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/manifest"
)

// A rename is a removal and an addition to Argo CD, and the findings say what that deletes. Here the two are put
// together, so that a reader sees what differs between them.

// These start the marks of such a pair.
const (
	newHash = "changed, new hash"
	renamed = "renamed from "
	moved   = "moved from "
)

// pairApplications makes one Application of a removed one and an added one that have most of their objects in common.
func pairApplications(apps []Application) []Application {
	owners, added := map[fleet.Place]int{}, map[application.Destination][]int{}
	for i, app := range apps {
		if app.Action == predict.Added && app.To != nil {
			added[*app.To] = append(added[*app.To], i)
			for _, c := range app.Changes {
				owners[c.predicted.Place] = i
			}
		}
	}
	apps, gone := slices.Clone(apps), map[int]bool{}
	for i, old := range apps {
		if old.Action != predict.Removed || old.From == nil {
			continue
		}
		// Its objects may be named after it, and then only the destination tells.
		heirs := added[*old.From]
		for _, c := range old.Changes {
			if owner, found := owners[c.predicted.Place]; found {
				heirs = []int{owner}
			}
		}
		if len(heirs) != 1 || apps[heirs[0]].Action != predict.Added {
			continue
		}
		both := apps[heirs[0]]
		most := max(len(old.Changes), len(both.Changes))
		both.Action, both.was, both.From = predict.Changed, old.Name, old.From
		both.Moved, both.secrets.Mask = *old.From != *both.To, both.secrets.With(old.secrets.Mask...)
		both.Changes = slices.Concat(old.Changes, both.Changes)
		if pairs, _ := pairObjects(both.Changes); 2*len(pairs) > most {
			apps[heirs[0]], gone[i] = both, true
		}
	}
	// Masked names may be alike, so only the index tells which one is gone.
	var rest []Application
	for i, app := range apps {
		if !gone[i] {
			rest = append(rest, app)
		}
	}
	return rest
}

// generatedName has the hash that Kustomize gives a ConfigMap or a Secret.
var generatedName = regexp.MustCompile(`^(.+)-[245-9bcdfghkmt]{10}$`)

func withoutHash(kind, name string) string {
	if kind != "ConfigMap" && kind != "Secret" {
		return name
	}
	return generatedName.ReplaceAllString(name, "$1")
}

// pairObjects gives the indexes of each removed object and of the added one that takes its place.
func pairObjects(changes []Change) (pairs [][2]int, paired map[int]bool) {
	paired = map[int]bool{}
	actions := map[predict.Action]bool{}
	for _, c := range changes {
		actions[c.Action] = true
	}
	if !actions[predict.Removed] || !actions[predict.Added] {
		return nil, paired
	}
	pairBy := func(key func(predict.Change) string, accept func(old, now predict.Change) bool) {
		candidates := map[string][2][]int{}
		for i, c := range changes {
			side := slices.Index([]predict.Action{predict.Removed, predict.Added}, c.Action)
			if side >= 0 && !paired[i] {
				id := digest(c.predicted.Place.GroupKind, c.When, key(c.predicted))
				sides := candidates[id]
				sides[side] = append(sides[side], i)
				candidates[id] = sides
			}
		}
		for _, sides := range candidates {
			if len(sides[0]) == 1 && len(sides[1]) == 1 &&
				accept(changes[sides[0][0]].predicted, changes[sides[1][0]].predicted) {
				pairs = append(pairs, [2]int{sides[0][0], sides[1][0]})
				paired[sides[0][0]], paired[sides[1][0]] = true, true
			}
		}
	}
	always := func(_, _ predict.Change) bool { return true }
	stem := func(c predict.Change) string { return withoutHash(cmp.Or(c.Now, c.Old).Kind, c.Place.Name) }
	pairBy(func(c predict.Change) string { return fmt.Sprint(c.Place) }, always)
	pairBy(func(c predict.Change) string { return c.Place.Namespace + "/" + stem(c) }, always)
	pairBy(stem, always)
	pairBy(func(c predict.Change) string { return fmt.Sprint(leaves(c)) }, areAlike)
	pairBy(func(predict.Change) string { return "" }, areAlike)
	return pairs, paired
}

// leaves are the lines of an added or removed object that hold values, apart from its metadata and its own name.
func leaves(c predict.Change) map[string]bool {
	found, doc := map[string]bool{}, documentOf(cmp.Or(c.Now, c.Old))
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(doc, key)
	}
	for line := range strings.Lines(string(yamlOf(doc))) {
		if !strings.HasSuffix(line, ":\n") {
			found[strings.Replace(line, " "+c.Place.Name+"\n", "", 1)] = true
		}
	}
	return found
}

func areAlike(old, now predict.Change) bool {
	before, after, common := leaves(old), leaves(now), 0
	for leaf := range before {
		if after[leaf] {
			common++
		}
	}
	return 2*common > max(len(before), len(after))
}

// withRenames shows each pair of objects as one change. It returns how many objects follow a generated name's new hash.
func (a Application) withRenames() (_ Application, followers int) {
	pairs, paired := pairObjects(a.Changes)
	if len(pairs) == 0 {
		return a, 0
	}
	formers, hashes := map[int]Change{}, map[string]string{}
	for _, pair := range pairs {
		old, now := a.Changes[pair[0]], a.Changes[pair[1]]
		was, is := old.predicted.Place.Name, now.predicted.Place.Name
		if formers[pair[1]] = old; was != is && withoutHash(old.Kind, was) == withoutHash(now.Kind, is) {
			hashes[was] = is
		}
	}
	all := a.Changes
	a.Changes = nil
	for i, c := range all {
		former, isHeir := formers[i]
		if paired[i] && !isHeir {
			continue
		}
		p := c.predicted
		if isHeir {
			p.Action, p.Old = predict.Changed, former.predicted.Old
		}
		rehashed := p.Action == predict.Changed && followHashes(&p, hashes)
		if isHeir || rehashed {
			name := c.Object
			c = newChange(p, a.secrets)
			c.Object = name
		}
		switch {
		case isHeir && hashes[former.predicted.Place.Name] != "":
			c.Name, c.Object, c.renamed = withoutHash(c.Kind, c.Name), withoutHash(c.Kind, c.Object), newHash
		case isHeir && former.Name != c.Name:
			c.renamed = renamed + former.Name
		case isHeir && former.Namespace != c.Namespace:
			c.renamed = moved + former.Namespace
		case isHeir && former.predicted.Place != c.predicted.Place:
			c.renamed = moved + "another cluster"
		case rehashed:
			followers++
		}
		a.Changes = append(a.Changes, c)
	}
	return a, followers
}

// followHashes gives the old object the new generated names, if the new one has no use for the old names.
func followHashes(p *predict.Change, hashes map[string]string) (followed bool) {
	if len(hashes) == 0 {
		return false
	}
	doc, _ := manifest.MapScalars(documentOf(p.Old), func(value any) any {
		name, _ := value.(string)
		if now := hashes[name]; now != "" && !bytes.Contains(p.Now.JSON, []byte(name)) {
			followed = true
			return now
		}
		return value
	}).(manifest.Map)
	if followed {
		p.Old = new(*p.Old)
		_ = p.Old.Replace(doc) // It is still an object.
	}
	return followed
}
