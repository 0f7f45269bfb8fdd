package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/generator/internal/record"
)

// A draft is what a comment should say. It is made from the record alone, so every replica agrees on it.
type draft struct {
	text string
	// last is set once the pull request is closed or its ApplicationSet is gone.
	last bool
}

func (e *Engine) draft(ctx context.Context, forge, repo string, comments record.Comments) (map[int]draft, error) {
	index, err := record.Load[record.Index](ctx, e.Store, record.IndexName)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Collect(maps.Values(index)), func(entry record.Entry) bool {
		return entry.Forge != forge || !strings.EqualFold(entry.Repo, repo)
	})
	slices.SortFunc(entries, func(a, b record.Entry) int { return strings.Compare(a.ApplicationSet, b.ApplicationSet) })
	var applications []Application
	if e.Cluster != nil {
		if applications, err = e.Cluster.Applications(ctx); err != nil {
			return nil, err
		}
	}
	sections, known := map[int][]string{}, map[int]bool{}
	for _, entry := range entries {
		set, err := record.Load[record.Set](ctx, e.Store, setName(entry.ApplicationSet, forge, repo))
		if err != nil {
			return nil, err
		}
		owned := ownedBy(applications, entry.ApplicationSet)
		for _, variant := range slices.SortedFunc(maps.Values(set), func(a, b record.Variant) int { return strings.Compare(a.Identity, b.Identity) }) {
			for number, pull := range variant.Pulls {
				known[number] = known[number] || !variant.Replaced()
				_, commented := comments[number]
				if variant.Replaced() || !variant.Comment || pull.LeftOut && (!commented || pull.Reason == "") {
					continue
				}
				text := section(entry.ApplicationSet, pull, deployedBy(owned, previewName(forge, repo, number), number, pull))
				if !slices.Contains(sections[number], text) {
					sections[number] = append(sections[number], text)
				}
			}
		}
	}
	drafts := map[int]draft{}
	for number, texts := range sections {
		slices.Sort(texts)
		drafts[number] = draft{text: strings.Join(texts, "\n\n")}
	}
	for number := range comments {
		if !known[number] {
			drafts[number] = draft{text: "**Preview removed.**", last: true}
		}
	}
	return drafts, nil
}

// deployedBy finds a preview's Applications. Until one has the commit, its status is that of the last.
func deployedBy(owned []Application, name string, number int, pull record.Pull) (found []Application) {
	if !pull.Running() {
		return nil
	}
	for _, a := range owned {
		if a.isFor(name, number) {
			if !a.mentions(pull.Deployed.SHA) && !a.mentions(pull.Deployed.Merge) && len(a.hashes()) > 0 {
				a.Sync, a.Health = "", ""
			}
			found = append(found, a)
		}
	}
	if found == nil {
		found = slices.DeleteFunc(slices.Clone(owned), func(a Application) bool { return !a.mentions(pull.Deployed.SHA) })
	}
	return found
}

func section(applicationSet string, pull record.Pull, applications []Application) string {
	title := "**Preview** " + code(applicationSet)
	switch {
	case pull.LeftOut:
		return title + " is removed: " + pull.Reason + "."
	case !pull.Running():
		return title + " is waiting: " + pull.Reason + "."
	}
	lines := []string{title + "\n"}
	if pull.URL != "" {
		lines = append(lines, "- URL: <"+pull.URL+">")
	}
	lines = append(lines, "- Commit: "+short(pull.Deployed.SHA, 8))
	for _, a := range applications {
		lines = append(lines, fmt.Sprintf("- Application %s: %s, %s", code(a.Name), cmp.Or(a.Sync, "not yet compared"), cmp.Or(a.Health, "health unknown")))
	}
	if pull.Reason != "" {
		lines = append(lines, "- Waiting: "+pull.Reason)
	}
	return strings.Join(lines, "\n")
}
