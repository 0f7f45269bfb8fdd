package preview

import (
	"fmt"
	"testing"
	"time"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/forges"
	ft "github.com/bowline/bowline/generator/internal/forgetest"
	"github.com/bowline/bowline/generator/internal/record"
)

func TestPreviewHoldsItsLastBuiltCommit(t *testing.T) {
	for forgeType := range forges.Drivers {
		t.Run(forgeType, func(t *testing.T) {
			w := newWorld(t, forgeType)
			w.store = record.Files(t.TempDir())
			const keys = `ready: {image: "r.example.com/vote:{head_sha}", checks: [build]}`
			w.Open(1)
			contains(t, w.expect(keys).Verdicts[0].Reason, "the image `r.example.com/vote:"+sha("1a")+"` is not in the registry", "`build` has not started")
			w.build("1a")
			w.report("1a", "build", forge.Pending)
			contains(t, w.expect(keys).Verdicts[0].Reason, "`build` is running")
			w.report("1a", "build", forge.Passed)
			equal(t, "head_sha", sets(w.expect(keys, "1a"))[0].HeadSHA, sha("1a"))

			// Neither a forced push, a failed build, a restart nor a cleaned registry removes it.
			w.Change(1, forcePush("1b"))
			w.report("1b", "build", forge.Failed)
			clear(w.images)
			w.restart()
			answer := w.expect(keys, "1a")
			contains(t, answer.Verdicts[0].Reason, "`build` did not pass")
			equal(t, "latest_sha", sets(answer)[0].LatestSHA[:12], sha("1b")[:12])

			w.Change(1, ft.Push("1c"))
			w.expect(keys, "1a")
			w.build("1b")
			w.report("1b", "build", forge.Passed)
			w.expect(keys, "1b")
			w.build("1c")
			w.report("1c", "build", forge.Passed)
			equal(t, "reason", w.expect(keys, "1c").Verdicts[0].Reason, "")
			w.Change(1, ft.Close)
			w.expect(keys)
		})
	}
}

func TestNewPreviewStartsAtTheNewestBuiltCommitAndNeverGoesBack(t *testing.T) {
	w := newWorld(t, "github")
	w.Open(1, ft.Push("1b"), ft.Push("1c"))
	w.build("1a", "1b")
	w.expect(gated, "1b")
	w.Change(1, func(p *ft.Pull) { p.SHA, p.Commits = sha("1d"), []string{sha("1d"), sha("1a")} })
	w.expect(gated, "1b")
}

func TestImageOfTheMergeCommit(t *testing.T) {
	w := newWorld(t, "github")
	const keys = `ready: {image: "r.example.com/vote:{merge_sha}"}`
	merge := func(name string) func(*ft.Pull) { return func(p *ft.Pull) { p.MergeSHA = sha(name) } }
	runs := func(commit, merge string) {
		t.Helper()
		set := sets(w.expect(keys, commit))[0]
		equal(t, "merge_sha and image", [2]string{set.MergeSHA, set.Image}, [2]string{sha(merge), "r.example.com/vote:" + sha(merge)})
	}
	w.Open(1)
	contains(t, w.expect(keys).Verdicts[0].Reason, "no merge commit")
	w.Change(1, merge("m1"))
	contains(t, w.expect(keys).Verdicts[0].Reason, "vote:"+sha("m1"))
	// The target moves while CI is building the first merge.
	w.Change(1, merge("m2"))
	w.expect(keys)
	w.build("m1")
	runs("1a", "m1")
	// The forge names the old merge for a moment after a push, and then none.
	w.Change(1, ft.Push("1b"))
	runs("1a", "m1")
	w.Change(1, merge("m3"))
	w.build("m3")
	runs("1b", "m3")
}

func TestOutputsOfAPullRequestsWorkspace(t *testing.T) {
	w := newWorld(t, "github")
	const keys = `outputs: [infra, {source: shop, workspace: "pr-{number}"}], ready: {outputs: true}`
	w.states["infra/"] = `{"id": {"value": 12345678901234567890}, "net": {"value": {"on": true, "ids": [1.50, null]}}, "password": {"value": "hunter2", "sensitive": true}}`
	w.Open(1)
	w.Open(2)
	w.states["shop/pr-2"] = `{}`
	answer := w.expect(keys)
	contains(t, answer.Verdicts[0].Reason+answer.Verdicts[1].Reason, "`pr-1` of the source `shop` has no state yet", "`pr-2` of the source `shop` has no outputs yet")

	w.states["shop/pr-1"] = `{"db": {"value": "a"}}`
	answer = w.expect(keys, "1a")
	contains(t, string(answer.Parameters), `"tf":{"infra":{"id":"12345678901234567890","net":{"ids":["1.50",""],"on":"true"}},"shop":{"db":"a"}},"tf_digest":"`)
	first := sets(answer)[0].TFDigest

	for _, state := range []string{"{}", ""} {
		w.states["shop/pr-1"] = state
		w.restart()
		equal(t, "the digest while the workspace is gone", sets(w.expect(keys, "1a"))[0].TFDigest, first)
	}
	w.states["shop/pr-1"] = `{"db": {"value": "b"}}`
	equal(t, "the digest changed", sets(w.expect(keys, "1a"))[0].TFDigest != first, true)

	delete(w.states, "infra/")
	_, err := w.try(keys)
	contains(t, fmt.Sprint(err), "source infra: no state yet")
}

func TestOutputsWithoutAForge(t *testing.T) {
	w := newWorld(t, "github")
	w.states["infra/"] = `{"clusters": {"value": {"EU west": {"nodes": 3}, "us": {"nodes": 1000000}}}}`
	w.states["lists/"] = `{"zones": {"value": ["b", "a"]}, "none": {"value": []}, "twice": {"value": ["a", "a"]}, "null": {"value": null},
		"items": {"value": [{"a": 1}]}, "key": {"value": ["hunter2"], "sensitive": true}}`
	for keys, want := range map[string][]string{
		"outputs: [infra]":                       {`[{"tf":{"infra":{"clusters":{"EU west":{"nodes":"3"},"us":{"nodes":"1000000"}}}},"tf_digest":"`},
		"forEach: infra.clusters":                {`[{"key":"EU west","value":{"nodes":"3"},"name":"eu-west-`, `{"key":"us","value":{"nodes":"1000000"},"name":"us-`},
		"forEach: lists.zones, outputs: [infra]": {`[{"key":"a","value":"a",`, `{"key":"b","value":"b",`, `"tf":{"infra":{"clusters"`},
		"forEach: lists.items":                   {`[{"key":"0","value":{"a":"1"},`},
		"forEach: lists.none":                    {`answer [] `},
		"forEach: lists.twice":                   {`has "a" twice`},
		"forEach: lists.null":                    {"is not a list or a map"},
		"forEach: lists.key":                     {"is sensitive"},
		"forEach: lists.zone":                    {"has no output zone (did you mean", "zones?"},
		"forEach: absent.zones":                  {"no state yet"},
	} {
		answer, err := w.engine.Answer(t.Context(), w.request(keys))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("answer %s ", answer.Parameters)
		}
		contains(t, got, want...)
	}
}

func TestPortsAreStableNeverSharedAndReleased(t *testing.T) {
	w := newWorld(t, "github")
	const keys = "ports: 30001-30003"
	w.Open(1)
	w.Open(2)
	equal(t, "ports", ports(w.ask(keys)), []string{"30001", "30002"})
	w.set = "other"
	answer := w.expect(keys, "1a")
	equal(t, "another ApplicationSet's ports", ports(answer), []string{"30003"})
	contains(t, answer.Verdicts[1].Reason, "every port in 30001-30003 is taken")

	w.set = "vote"
	w.Change(1, ft.Close)
	w.restart()
	equal(t, "ports after a close and an edit", ports(w.ask(keys+", drafts: true")), []string{"30002"})
	w.set = "other"
	equal(t, "the port released longest ago", ports(w.expect(keys, "2a")), []string{"30001"})

	check(t, record.Update(t.Context(), w.store, record.PortsName, func(p *record.Ports) error { *p = nil; return nil }))
	w.set = "third"
	equal(t, "ports once their list is lost", ports(w.ask(keys)), []string{"30003"})
}

func TestEditedInputKeepsPreviewsAndPorts(t *testing.T) {
	w := newWorld(t, "github")
	w.joinCluster()
	w.Open(1)
	w.Open(2)
	w.build("2a")
	w.expect(gated+"ports: 30001-30002", "2a")
	w.build("1a")
	w.expect(gated+"ports: 30001-30002", "1a", "2a")
	w.Change(1, forcePush("1b"))
	for _, keys := range []string{`ready: {image: "r.example.com/mistyped:{head_sha}"}, `, gated, gated + "paths: [vote], "} {
		w.generations[w.set]++
		equal(t, "ports", ports(w.expect(keys+"ports: 30001-30002", "1a", "2a")), []string{"30002", "30001"})
	}
}

func TestTwoInputsOfOneMatrixDoNotMix(t *testing.T) {
	w := newWorld(t, "github")
	w.joinCluster()
	const vote, result = gated + "ports: 30001-30009", `ready: {image: "r.example.com/result:{head_sha}"}, ports: 30001-30009`
	w.Open(1)
	w.build("1a")
	for range 2 {
		w.expect(vote, "1a")
		w.expect(result)
		w.generations[w.set]++
	}
	w.images["r.example.com/result:"+sha("1a")] = true
	for range 3 {
		equal(t, "ports", append(ports(w.ask(vote)), ports(w.ask(result))...), []string{"30001", "30002"})
		w.Pass(2 * day)
	}
}

func TestInputAddedToAMatrixLeavesTheOthersAlone(t *testing.T) {
	w := newWorld(t, "github")
	w.joinCluster()
	service := func(name string) string { return `ready: {image: "r.example.com/` + name + `:{head_sha}"}` }
	w.Open(1, ft.Push("1b"))
	for name, commit := range map[string]string{"a": "1a", "b": "1b"} {
		w.images["r.example.com/"+name+":"+sha(commit)] = true
		w.expect(service(name), commit)
	}
	for name, commit := range map[string]string{"a": "1a", "b": "1b"} {
		w.applications = append(w.applications, Application{Name: name + "-pr-1", Owner: w.set, Spec: "r.example.com/" + name + ":" + sha(commit)})
	}
	clear(w.images)
	others := func() {
		t.Helper()
		w.expect(service("a"), "1a")
		w.expect(service("b"), "1b")
	}
	w.generations[w.set]++
	others()
	w.expect(service("last"))
	w.generations[w.set]++
	w.ask(service("first"))
	others()
	w.loseRecord()
	others()
}

func TestLostRecordKeepsPreviews(t *testing.T) {
	t.Run("by their builds", func(t *testing.T) {
		w := newWorld(t, "github")
		w.Open(1)
		w.build("1a")
		w.expect(gated, "1a")
		w.Change(1, ft.Push("1b"))
		w.loseRecord()
		w.expect(gated, "1a")
	})
	t.Run("by their Applications", func(t *testing.T) {
		w := newWorld(t, "github")
		w.joinCluster()
		running := func(name, commit string, port int) Application {
			return Application{Name: name, Owner: w.set, Spec: fmt.Sprintf(`{"targetRevision":%q,"port":"%d"}`, sha(commit), port)}
		}
		w.Open(1)
		w.Open(2, forcePush("2b"))
		w.Open(3, ft.Push("3b"))
		w.Open(4, fork, ft.Label("ok"))
		w.Change(4, ft.Push("4b"))
		w.Open(5, ft.Push("5b"))
		w.build("1a")
		w.applications = []Application{
			running("vote-v1-pr-2", "2a", 30005), running(previewName("forge", w.Repo, 3), "3a", 30004), running("vote-4", "4a", 30003),
			running("vote-change-5", "5a", 30002), {Name: "shop-pr-1", Owner: "shop", Spec: `{"port":"30001"}`},
		}
		const keys = gated + "forks: {label: ok}, ports: 30001-30009, "
		equal(t, "ports", ports(w.expect(keys+"limit: 4", "2a", "3a", "4a", "5a")), []string{"30005", "30004", "30003", "30002"})
		equal(t, "a new port", ports(w.ask(keys + "limit: 5"))[0], "30006")
	})
}

func TestDeletedApplicationSetIsForgotten(t *testing.T) {
	w := newWorld(t, "github")
	w.joinCluster()
	const keys = "ports: 30001, comment: true"
	sweep := func() int {
		removed, err := w.engine.Sweep(t.Context())
		check(t, err)
		return len(removed)
	}
	w.Open(1)
	w.expect(keys, "1a")
	w.comment()
	w.Pass(90 * day)
	equal(t, "sets forgotten while it exists", sweep(), 0)
	delete(w.generations, w.set)
	equal(t, "sets forgotten", sweep(), 1)
	w.comment()
	contains(t, w.Pulls[1].Comments[0].Body, "Preview removed")

	// One that the cluster does not show has only its silence to go by.
	w.set = "elsewhere"
	w.expect(keys, "1a")
	w.Pass(time.Hour)
	equal(t, "sets forgotten after an hour", sweep(), 0)
	w.Pass(abandonedAfter)
	equal(t, "sets forgotten after a month", sweep(), 1)
}
