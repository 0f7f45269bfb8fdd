package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// heldState serves a state, and can keep a render waiting for it.
type heldState struct {
	gate    sync.RWMutex
	waiting atomic.Int64
}

func (s *heldState) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.waiting.Add(1)
	s.gate.RLock()
	defer s.gate.RUnlock()
	s.waiting.Add(-1)
	_, _ = fmt.Fprint(w, `{"version": 4, "serial": 1, "lineage": "x",
		"outputs": {"host": {"type": "string", "value": "db"}}}`)
}

func TestRepoServerStoppedInMidRenderGivesAWholeAnswerOrAnError(t *testing.T) {
	argo, source, state := harness.ArgoCD(t), harness.UniqueName(t), &heldState{}
	server := httptest.NewServer(state)
	t.Cleanup(server.Close)
	// Only the last release needs the state, so an answer of what was ready would lack it.
	repo := harness.NewRepo(t, withSettingsChart(harness.Files{"helmfile.yaml": `releases:
  - {name: first, chart: ./chart, values: [{data: {host: none}}]}
  - {name: last, chart: ./chart, values: [{data: {host: '<tf:` + source + `.host>'}}]}
`}))
	argo.Configure(t, fmt.Sprintf("sources: {%s: {backend: http, config: {address: %q}, allow: {repos: [%q]}}}",
		source, server.URL, repo.URL))
	app := argo.CreateApp(t, harness.AppSpec{RepoURL: repo.URL})
	app.WaitSynced(t, repo.Head(t))
	versions := func() (text string) {
		for _, name := range []string{"first", "last"} {
			configMap, err := argo.Get("ConfigMap", app.Namespace, name)
			text += fmt.Sprint(configMap.String("metadata", "resourceVersion"), " ", err, " ")
		}
		return text
	}
	before := versions()

	// interrupt calls stop while a render waits for the state, and returns the Application after that render.
	interrupt := func(stop func()) harness.Object {
		const refresh = "argocd.argoproj.io/refresh"
		func() {
			state.gate.Lock()
			defer state.gate.Unlock()
			argo.Patch(t, "Application", harness.ArgoNamespace, app.Name,
				`{"metadata": {"annotations": {"`+refresh+`": "hard"}}}`)
			harness.Eventually(t, "the render to ask for the state", func() error {
				if state.waiting.Load() == 0 {
					return harness.ErrNotFound
				}
				return nil
			})
			stop()
		}()
		return app.Wait(t, "to be refreshed", func(app harness.Object) bool {
			return app.String("metadata", "annotations", refresh) == ""
		})
	}
	t.Cleanup(func() {
		if !argo.RepoServerProcess().Running() || !argo.PluginProcess().Running() {
			argo.ReplaceRepoServer(t)
		}
	})

	t.Log("within the grace period, the render ends")
	after := interrupt(func() {
		// Kubernetes would signal the sidecar only after the repo-server has ended. Both at once is the harder case.
		for _, process := range []*harness.Process{argo.RepoServerProcess(), argo.PluginProcess()} {
			known := len(process.Log())
			process.Terminate()
			// The stock cmp-server logs nothing about a signal.
			if process == argo.PluginProcess() && !harness.Native() {
				continue
			}
			process.WaitUntil(t, "the signal to be taken", func() error {
				log := process.Log()[known:]
				if !strings.Contains(log, "shutdown") && !strings.Contains(log, "stopping") {
					return harness.ErrNotFound
				}
				return nil
			})
		}
	})
	if after.String("status", "sync", "status") != "Synced" || len(after.Objects("status", "resources")) != 2 ||
		after.String("status", "conditions") != "" {
		t.Errorf("the status is %s", after.String("status"))
	}
	argo.ReplaceRepoServer(t)

	for _, killed := range []func() *harness.Process{argo.PluginProcess, argo.RepoServerProcess} {
		t.Log("after it, a container is killed")
		after = interrupt(killed().Kill)
		if after.String("status", "conditions", "0", "type") != "ComparisonError" {
			t.Errorf("the status is %s", after.String("status"))
		}
		argo.ReplaceRepoServer(t)
		app.HardRefresh(t)
		app.WaitSynced(t, repo.Head(t))
	}
	if versions() != before {
		t.Errorf("the objects' versions were %s, and are %s", before, versions())
	}
}

func (r *previewRig) oneReplicaKilled(t *testing.T) {
	const keys, rounds = "repo: acme/killed, ports: 31101-31120", 3
	repo := r.gitea.NewRepo(t, "killed", harness.Files{"README": "killed"})
	set, victim := r.name+"-killed", r.replica(t)
	var opened, answers atomic.Int64
	var ports, holders sync.Map
	ask := func(replica *harness.Replica) error {
		least := opened.Load()
		previews, err := r.ask(replica, set, keys)
		if err != nil {
			return err
		}
		if answers.Add(1); int64(len(previews)) < least {
			t.Errorf("an answer has %d previews of %d", len(previews), least)
		}
		for _, preview := range previews {
			number, port := preview.String("number"), preview.String("port")
			known, _ := ports.LoadOrStore(number, port)
			if holder, _ := holders.LoadOrStore(port, number); known != port || holder != number {
				t.Errorf("pull request %s has port %s: it had %s, and %s had that one", number, port, known, holder)
			}
		}
		return nil
	}
	for round := range rounds {
		var done atomic.Bool
		var callers sync.WaitGroup
		for _, replica := range []*harness.Replica{r.generator, victim, victim} {
			callers.Go(func() {
				for !done.Load() && replica.Running() {
					// An error does no harm, and the replica that is killed gives some.
					_ = ask(replica)
				}
			})
		}
		func() {
			defer callers.Wait()
			defer done.Store(true)
			branch := fmt.Sprint("b", round)
			pushBranch(t, repo, branch, "file")
			r.openPull(t, "killed", branch, "Change")
			// The replicas are now racing to give the new pull request a port.
			victim.Kill()
		}()
		// A listing that began before the pull request was opened may rightly lack it.
		harness.Eventually(t, "the new preview", func() error {
			if err := ask(r.generator); err != nil {
				return err
			}
			if _, known := ports.Load(fmt.Sprint(round + 1)); !known {
				return harness.ErrNotFound
			}
			return nil
		})
		opened.Add(1)
		victim.Restart(t)
		victim.WaitHealthy(t, victim.URL+"/readyz")
		if err := ask(victim); err != nil {
			t.Errorf("the replica that was restarted: %v", err)
		}
	}
	t.Logf("%d answers", answers.Load())
}
