// Package watch refreshes the Applications whose Terraform outputs changed. Argo CD keeps a render
// for a day without asking the plugin, so each render reports what it used, and the watcher compares
// that with what is there now. Having no memory of its own polls, it misses nothing while it is down.
// It reads state with the operator's credentials, and runs nothing from a repository.
package watch

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/report"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// The reasons of the Events that the watcher leaves.
const (
	OutputsChanged = "OutputsChanged"
	OutputsUnknown = "OutputsUnknown"
	OutputsPending = "OutputsPending"
)

const (
	// A refresh that did not help is repeated after firstPause, and then half as often each time.
	firstPause = 15 * time.Second
	maxPause   = time.Hour
	// reportGrace is how long a report may be under way before it counts as lost.
	reportGrace = 10 * time.Second
	// forgetAfter keeps the record of an Application that is too new to be listed yet.
	forgetAfter = 10 * time.Minute
)

// Options are what a Watcher works with.
type Options struct {
	Operator     func() *config.Operator
	Reader       *sources.Reader
	Applications Applications
	Store        Store
	// Token authenticates reports and keys their digests. Without a WebhookToken there is no webhook.
	Token, WebhookToken func() (string, error)
	Interval            time.Duration
	// Rate is the number of refreshes a second.
	Rate float64
	// Plugins are patterns for the names under which Bowline is installed.
	Plugins []string
	Log     *slog.Logger
}

// Watcher takes reports in every replica, and polls in the one that leads.
type Watcher struct {
	Options
	metrics *metrics
	inbox   chan report.Report
	// Refreshes for changes and for missing reports are paced apart, so that a first start never holds up a change.
	changes, unreported *rate.Limiter
	now                 func() time.Time

	mu     sync.Mutex
	checks map[string]*progress
	// unread holds when each target that cannot be read was last logged.
	unread map[string]time.Time
}

// progress is what the leader holds in memory about one Application.
type progress struct {
	busy bool
	// gap is a digest of the sources that have no report, and gapSince when that was first seen.
	gap      string
	gapSince time.Time
}

// New returns a Watcher that has not started.
func New(o Options) *Watcher {
	return &Watcher{
		Options: o, metrics: newMetrics(), inbox: make(chan report.Report, 4096), now: time.Now,
		changes:    rate.NewLimiter(rate.Limit(o.Rate), 10),
		unreported: rate.NewLimiter(rate.Limit(o.Rate/4), max(1, int(o.Rate/4*min(o.Interval.Seconds(), 20)))),
		checks:     map[string]*progress{}, unread: map[string]time.Time{},
	}
}

// Lead polls until ctx ends. Only one replica may lead at a time.
func (w *Watcher) Lead(ctx context.Context) {
	w.Log.Info("watching", "interval", w.Interval.String())
	w.metrics.leader.Set(1)
	defer w.metrics.leader.Set(0)
	defer w.metrics.pending.Reset()
	var running sync.WaitGroup
	defer running.Wait()
	polls, signals := time.Tick(w.Interval), time.Tick(time.Second)
	handled, _ := w.Store.LastSignal(ctx)
	w.poll(ctx, &running)
	for {
		select {
		case <-ctx.Done():
			return
		case <-polls:
			w.poll(ctx, &running)
		case <-signals:
			if signal, err := w.Store.LastSignal(ctx); err == nil && signal != handled {
				handled = signal
				w.poll(ctx, &running)
			}
		}
	}
}

// poll starts a check of each Application, so that a slow source holds up only those that use it.
func (w *Watcher) poll(ctx context.Context, running *sync.WaitGroup) {
	token, err := w.Token()
	var records map[string]json.RawMessage
	if err == nil {
		records, err = w.Store.Load(ctx)
	}
	if err != nil {
		w.fail(ctx, "records", "cannot poll", err)
		return
	}
	// The round starts after the records are loaded, so what it reads is never older than they are.
	round := w.Reader.Round(w.Operator())
	listed := map[string]bool{}
	w.mu.Lock()
	for _, app := range w.Applications.List() {
		if len(app.Sources) == 0 {
			continue
		}
		if listed[app.ID] = true; w.checks[app.ID] == nil {
			w.checks[app.ID] = &progress{}
		}
		// A refresh under way may have read the old value, and asking again now would be lost.
		if p := w.checks[app.ID]; !p.busy && !app.Refreshing {
			p.busy = true
			running.Go(func() {
				w.check(ctx, round, report.Key(token), app, decodeRecord(records[app.ID]), p)
				w.mu.Lock()
				defer w.mu.Unlock()
				p.busy = false
			})
		}
	}
	for id, p := range w.checks {
		// A check that is under way may still set the gauge.
		if !listed[id] && !p.busy {
			delete(w.checks, id)
			w.metrics.pending.DeleteLabelValues(id)
		}
	}
	w.mu.Unlock()
	w.metrics.applications.Set(float64(len(listed)))
	w.metrics.lastPoll.SetToCurrentTime()
	for id, raw := range records {
		if !listed[id] {
			w.forget(ctx, id, raw)
		}
	}
}

func (w *Watcher) forget(ctx context.Context, id string, raw json.RawMessage) {
	old := func(raw json.RawMessage) bool {
		record := decodeRecord(raw)
		return record.Format == RecordFormat && w.now().Sub(record.newest()) > forgetAfter
	}
	if !old(raw) {
		return
	}
	err := w.Store.Update(ctx, id, func(raw json.RawMessage) json.RawMessage {
		if old(raw) {
			return nil
		}
		return raw
	})
	w.fail(ctx, "records", "cannot remove the record of "+id, err)
}

func (w *Watcher) check(
	ctx context.Context, round *sources.Round, key report.Key, app Application, record Record, p *progress,
) {
	if record.Format > RecordFormat {
		return
	}
	renders, unreported := record.live(app, key)
	found := compare(ctx, round, key, renders)
	for target, err := range found.unread {
		w.cannotRead(ctx, target, err)
	}
	switch {
	case len(found.changes) > 0:
		w.refreshChanged(ctx, app, record, key.Digest(found.now...), found.changes)
	case len(unreported) > 0 && record.Asked != key.Digest(unreported...):
		w.refreshUnreported(ctx, app, len(renders) > 0, key.Digest(unreported...), p)
	case record.Pending != nil && len(found.unread) == 0:
		w.amend(ctx, app, func(r *Record) { r.Pending = nil })
	}
	w.checkLocks(ctx, round, key, app, record, renders)
}

func (w *Watcher) refreshChanged(
	ctx context.Context, app Application, record Record, difference string, changes []string,
) {
	attempt := Attempt{For: difference, Count: 1}
	if last := record.Pending; last != nil && last.For == difference {
		if w.now().Sub(last.Time) < min(firstPause<<min(max(last.Count-1, 0), 10), maxPause) {
			return
		}
		attempt.Count = last.Count + 1
		w.Log.Warn("a refresh did not bring the Application up to date; "+
			"the plugin and the watcher may differ in configuration or credentials", "application", app.ID)
	}
	if w.changes.Wait(ctx) != nil {
		return
	}
	claimed := false
	stored := w.amend(ctx, app, func(r *Record) {
		// A render since the record was loaded may have the new values already.
		if claimed = r.newest().Equal(record.newest()); claimed {
			attempt.Time = w.now()
			r.Pending = &attempt
		}
	})
	// Records that cannot be written are no reason to leave an Application stale.
	if stored && !claimed {
		return
	}
	w.refresh(ctx, app, OutputsChanged, app.syncAdvice()+" "+strings.Join(changes, " "))
}

// refreshUnreported spends one refresh on learning what an Application uses.
func (w *Watcher) refreshUnreported(ctx context.Context, app Application, known bool, gap string, p *progress) {
	if p.gap != gap || !app.Reconciled {
		p.gap, p.gapSince = gap, w.now()
	}
	if w.now().Sub(p.gapSince) < reportGrace || !known && !app.mayUse(w.Plugins) || !w.unreported.AllowN(w.now(), 1) {
		return
	}
	if !w.amend(ctx, app, func(r *Record) { r.Asked = gap }) {
		return
	}
	if !w.refresh(ctx, app, OutputsUnknown, "Rendering again, once, to learn which Terraform outputs it uses.") {
		w.amend(ctx, app, func(r *Record) { r.Asked = "" })
	}
}

// amend changes an Application's record, and reports whether it could.
func (w *Watcher) amend(ctx context.Context, app Application, change func(*Record)) bool {
	err := update(ctx, w.Store, app.ID, change)
	w.fail(ctx, "records", "cannot update the record of "+app.ID, err)
	return err == nil
}

func (w *Watcher) refresh(ctx context.Context, app Application, reason, message string) bool {
	if err := w.Applications.Refresh(ctx, app, reason, message); err != nil {
		w.fail(ctx, "refresh", "cannot refresh "+app.ID, err)
		return false
	}
	w.metrics.refreshes.WithLabelValues(reason).Inc()
	w.Log.Info("refreshed", "application", app.ID, "reason", reason, "message", message)
	return true
}

// cannotRead logs once a minute for a target, however many Applications use it.
func (w *Watcher) cannotRead(ctx context.Context, target string, err error) {
	w.mu.Lock()
	maps.DeleteFunc(w.unread, func(_ string, logged time.Time) bool { return w.now().Sub(logged) > time.Minute })
	_, recent := w.unread[target]
	if !recent {
		w.unread[target] = w.now()
	}
	w.mu.Unlock()
	if !recent {
		w.fail(ctx, "read", "cannot read "+target+", so a change there would go unnoticed", err)
	}
}

func (w *Watcher) fail(ctx context.Context, step, message string, err error) {
	if err != nil && ctx.Err() == nil {
		w.metrics.errors.WithLabelValues(step).Inc()
		w.Log.Error(message, "error", err)
	}
}
