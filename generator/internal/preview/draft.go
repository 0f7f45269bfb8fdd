package preview

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/record"
)

// A draft is what a pull request should show. It is made from the record and the cluster alone, so
// every replica agrees on it.
type draft struct {
	// text is the one comment of all ApplicationSets, or empty to leave the comment alone.
	text     string
	statuses []forge.Status
	// last is set once the pull request is closed or its ApplicationSet is gone.
	last bool
}

// A drafter gathers the drafts of one repository.
type drafter struct {
	comments  record.Comments
	inCluster bool

	open     map[int]bool
	sections map[int][]string
	statuses map[int][]forge.Status
}

func (e *Engine) drafts(ctx context.Context, forgeName, repo string, comments record.Comments) (map[int]draft, error) {
	index, err := record.Load[record.Index](ctx, e.Store, record.IndexName)
	if err != nil {
		return nil, err
	}
	var applications []Application
	if e.Cluster != nil {
		if applications, err = e.Cluster.Applications(ctx); err != nil {
			return nil, err
		}
	}
	d := drafter{comments, e.Cluster != nil, map[int]bool{}, map[int][]string{}, map[int][]forge.Status{}}
	for _, name := range slices.Sorted(maps.Keys(index)) {
		entry := index[name]
		if entry.Forge != forgeName || !strings.EqualFold(entry.Repo, repo) {
			continue
		}
		set, err := record.Load[record.Set](ctx, e.Store, name)
		if err != nil {
			return nil, err
		}
		d.addSet(entry.ApplicationSet, set, indexApplications(applications, entry))
	}
	return d.finish(), nil
}

func (d *drafter) addSet(applicationSet string, set record.Set, owned applicationIndex) {
	// The inputs of one ApplicationSet that deploy different things each have a status of their own.
	identities := map[string]bool{}
	for _, variant := range set {
		if variant.Status && !variant.Replaced() {
			identities[variant.Identity] = true
		}
	}
	for _, digest := range slices.Sorted(maps.Keys(set)) {
		variant, name := set[digest], statusName(applicationSet)
		if variant.Replaced() {
			continue
		}
		if len(identities) > 1 {
			name += "-" + short(variant.Identity, 6)
		}
		for number, pull := range variant.Pulls {
			if d.open[number] = true; !variant.Comment && !variant.Status {
				continue
			}
			applications := owned.of(number, pull)
			if variant.Comment && (!pull.LeftOut || d.commented(number) && pull.Reason != "") {
				d.sections[number] = append(d.sections[number], section(applicationSet, pull, applications))
			}
			named := func(s forge.Status) bool { return s.Name == name }
			if variant.Status && pull.Running() && !slices.ContainsFunc(d.statuses[number], named) {
				d.statuses[number] = append(d.statuses[number], statusFor(name, pull, applications, d.inCluster))
			}
		}
	}
}

func (d *drafter) commented(number int) bool {
	comment, exists := d.comments[number]
	return exists && !comment.StatusOnly
}

func (d *drafter) finish() map[int]draft {
	drafts := make(map[int]draft, len(d.open))
	for number := range d.open {
		sections := slices.Compact(slices.Sorted(slices.Values(d.sections[number])))
		drafts[number] = draft{text: strings.Join(sections, "\n\n"), statuses: d.statuses[number]}
	}
	for number := range d.comments {
		switch {
		case d.open[number]:
		case d.commented(number):
			drafts[number] = draft{text: "**Preview removed.**", last: true}
		default:
			drafts[number] = draft{last: true}
		}
	}
	return drafts
}
