package watch

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/report"
)

// renderLocked reports a render that took host, and the absence of cache, from a lock.
func (w *world) renderLocked(id, host string) {
	w.clock = w.clock.Add(time.Millisecond)
	key := report.Key(w.token)
	env := argocd.Env{argocd.AppName: id, argocd.AppRepoURL: "repo", argocd.AppPath: ".", argocd.AppRevision: "r1"}
	rendered := report.New(env, w.clock, key)
	set := &outputs.Set{Outputs: map[string]outputs.Output{"host": {Value: []byte(host)}}}
	rendered.Locked = key.ObserveLocked(report.Target{Source: "infra"}, set, false, []string{"host", "cache"})
	w.storeReport(w.t.Context(), rendered)
}

// expectPending polls, and checks that nothing is refreshed, what the gauge says, and the new Events.
func (w *world) expectPending(gauge float64, want ...string) {
	w.t.Helper()
	w.told = nil
	w.expect(time.Hour)
	if !slices.EqualFunc(w.told, want, strings.Contains) {
		w.t.Fatalf("the Events are %q, want %q", w.told, want)
	}
	families, _ := w.metrics.registry.Gather()
	got := -1.0
	for _, family := range families {
		if family.GetName() == "bowline_watch_pending" {
			got = family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	if got != gauge {
		w.t.Fatalf("the gauge is %v, want %v", got, gauge)
	}
}

func TestALockedApplicationIsSaidToBeBehindAndNeverRefreshed(t *testing.T) {
	w := newWorld(t)
	w.add("prod")
	// The state and the lock spell one value in two ways.
	w.write("infra", `{"host": {"type": ["map", "string"], "value": { "b": "\u003c", "a": "1" }}}`)
	w.renderLocked("prod", outputs.Canonical([]byte(`{"a":"1","b":"<"}`)))
	w.expectPending(0)

	w.apply("infra", "host=b", "unused=1")
	w.expectPending(1, "prod: OutputsPending: bowline.lock is behind: run `bowline lock`, and merge the result. "+
		"Outputs of source infra changed: host.")
	w.apply("infra", "host=b", "unused=2")
	w.expectPending(1)
	w.write("infra", "not a state")
	w.expectPending(1)
	w.apply("infra", "host=c")
	w.expectPending(1, "changed: host.")

	w.renderLocked("prod", `"c"`)
	w.expectPending(0)
	w.apply("infra", "host=c", "cache=x")
	w.expectPending(1, "cache (new)")

	w.apps = nil
	w.expectPending(-1)
}
