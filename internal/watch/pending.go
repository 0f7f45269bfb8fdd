package watch

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/terraform/report"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// checkLocks says when an Application's lock is behind the state, with one Event for each difference. It never
// refreshes: a new render would read the same lock.
func (w *Watcher) checkLocks(
	ctx context.Context, round *sources.Round, key report.Key, app Application, record Record, renders []report.Report,
) {
	var changes, now []string
	locked, unread := false, false
	for _, rendered := range renders {
		for _, used := range rendered.Locked {
			locked = true
			set, err := round.Read(ctx, callerOf(rendered), used.Target)
			live := key.Observe(used.Target, set.AsLocked(), err, used.All, slices.Collect(maps.Keys(used.Outputs)))
			if live.Failure == report.Failed {
				unread = true
				w.cannotRead(ctx, used.String(), err)
			}
			if change := describe(used, live); change != "" && !slices.Contains(changes, change) {
				both, _ := json.Marshal([]report.Use{used, live}) // They hold only strings and bools.
				changes, now = append(changes, change), append(now, string(both))
			}
		}
	}
	behind := ""
	if unread && (record.Behind != "" || changes == nil) {
		// A state that cannot be read has not caught up, nor fallen behind.
		behind = record.Behind
	} else if changes != nil {
		behind = key.Digest(now...)
	}
	switch {
	case !locked:
		w.metrics.pending.DeleteLabelValues(app.ID)
	case behind != "":
		w.metrics.pending.WithLabelValues(app.ID).Set(1)
	default:
		w.metrics.pending.WithLabelValues(app.ID).Set(0)
	}
	if behind == record.Behind {
		return
	}
	if behind != "" && w.changes.Wait(ctx) != nil {
		return
	}
	// The record comes first, or one that cannot be written would cost an Event at every poll.
	if w.amend(ctx, app, func(r *Record) { r.Behind = behind }) && behind != "" {
		message := "bowline.lock is behind: run `bowline lock`, and merge the result. " + strings.Join(changes, " ")
		w.Applications.Tell(ctx, app, OutputsPending, message)
		w.Log.Info("behind", "application", app.ID, "reason", OutputsPending, "message", message)
	}
}
