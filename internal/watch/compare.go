package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/report"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// maxNamed is how many changed outputs of one source an Event names.
const maxNamed = 12

// comparison is how the outputs that are there now differ from those that renders used.
type comparison struct {
	changes []string
	// now describes the changed targets as they are, so that one difference can be told from the next.
	now []string
	// unread holds an error for each target that a render could read and the watcher cannot.
	unread map[string]error
}

func compare(ctx context.Context, round *sources.Round, key report.Key, renders []report.Report) comparison {
	c := comparison{unread: map[string]error{}}
	for _, rendered := range renders {
		for _, used := range rendered.Uses {
			set, err := round.Read(ctx, callerOf(rendered), used.Target)
			now := key.Observe(used.Target, set, err, used.All || used.Failure != "",
				slices.Collect(maps.Keys(used.Outputs)))
			if now.Failure == report.Failed && used.Failure != report.Failed {
				// A refresh could only turn a working Application into a failing one.
				c.unread[used.String()] = err
			}
			if change := describe(used, now); change != "" && !slices.Contains(c.changes, change) {
				state, _ := json.Marshal(now) // It holds only strings and bools.
				c.changes, c.now = append(c.changes, change), append(c.now, string(state))
			}
		}
	}
	return c
}

func callerOf(r report.Report) config.Caller {
	return config.Caller{
		App: r.App, Project: r.Project, Repo: r.Repo,
		Destination: r.Destination, Revision: r.TargetRevision, Path: r.Path,
	}
}

// describe names what changed, or returns "" if a new render would get the same or fail.
func describe(used, now report.Use) string {
	switch {
	case now.Failure == report.Failed, now.Failure != "" && used.Failure != "":
		return ""
	case now.Failure == report.NoState:
		return fmt.Sprintf("The state of %s is gone.", used.Target)
	case used.Failure == report.NoState:
		return fmt.Sprintf("There is now state for %s.", used.Target)
	case used.Failure != "":
		return fmt.Sprintf("The last render could not read %s, which can now be read.", used.Target)
	}
	either := maps.Clone(now.Outputs)
	maps.Copy(either, used.Outputs)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		switch before, after := cmp.Or(used.Outputs[name], report.Missing), cmp.Or(now.Outputs[name], report.Missing); {
		case before == after:
		case either["*"] != "":
			return fmt.Sprintf("Outputs of %s changed.", used.Target)
		case before == report.Missing:
			names = append(names, name+" (new)")
		case after == report.Missing:
			names = append(names, name+" (removed)")
		default:
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	return fmt.Sprintf("Outputs of %s changed: %s.", used.Target, strings.Join(names, ", "))
}
