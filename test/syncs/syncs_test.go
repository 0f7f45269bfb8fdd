// Package syncs has real Argo CD judge what `bowline diff` says of a sync. Argo CD syncs many small fleets at once, and
// then a change to each. The UIDs of their objects tell which were deleted, created again and kept.
package syncs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// quickSeeds are those that run unless SYNC_SEEDS names others.
const quickSeeds = "1-13"

// batchSize is how many scenarios Argo CD has at once.
const batchSize = 75

func TestMain(m *testing.M) {
	harness.Isolate()
	harness.Main(m)
}

func TestDiffSaysWhatTheSyncDoes(t *testing.T) {
	seeds := harness.Seeds(t, cmp.Or(os.Getenv("SYNC_SEEDS"), quickSeeds))
	argo := harness.ArgoCD(t)
	settings := doc{"globalProjects": globalProjects}
	// No pod runs and no volume is bound here, and a sync waits for each wave to be healthy.
	for _, kind := range []string{"PersistentVolumeClaim", "apps_Deployment", "apps_StatefulSet", "batch_Job"} {
		settings["resource.customizations.health."+kind] = `return {status = "Healthy"}`
	}
	argo.Patch(t, "ConfigMap", harness.ArgoNamespace, "argocd-cm", doc{"data": settings}.String())
	argo.Apply(t, widgets)
	argo.WaitFor(t, "Widget", "default", "")

	counts := map[string]int{}
	for batch := range slices.Chunk(seeds, batchSize) {
		var scenarios []scenario
		for _, seed := range batch {
			scenarios = append(scenarios, drawScenario(seed))
		}
		try(t, argo, scenarios, counts)
		counts["scenarios"] += len(batch)
		t.Log(counts)
	}
}

var widgets = definition("example.com", "Widget").String()

const noOtherClusters = "# Argo CD has only the clusters that the fleet renders.\n"

// try puts the scenarios in one repository, so that one commit has all their changes.
func try(t *testing.T, argo *harness.Argo, scenarios []scenario, counts map[string]int) {
	repo := harness.NewRepo(t, harness.Files{"definitions/widgets.json": widgets, "clusters.yaml": noOtherClusters})
	var files [2]harness.Files
	var roots strings.Builder
	var ids []string
	files[0], files[1] = harness.Files{}, harness.Files{}
	for _, s := range scenarios {
		if s.before.cluster != nil {
			s.before.cluster.api = argo.Cluster
		}
		if s.after.cluster != nil {
			s.after.cluster.api = argo.Cluster
		}
		before, root := s.before.files(repo.URL)
		after, _ := s.after.files(repo.URL)
		maps.Copy(files[0], before)
		maps.Copy(files[1], after)
		roots.WriteString(root)
		ids = append(ids, strings.TrimSuffix(s.before.id, "-"))
		for _, name := range []string{"a", "b", "c"} {
			argo.Apply(t, doc{"apiVersion": "v1", "kind": "Namespace",
				"metadata": doc{"name": s.before.id + name}}.String())
		}
	}
	// It tells Bowline of the definition, and gives Argo CD nothing to do.
	sentinel := &fleet{id: "definitions"}
	idle := argoObject("Application", doc{"name": "idle-" + ids[0]}, sentinel.spec(repo.URL, &app{}))
	fmt.Fprintf(&roots, "---\n%s\n---\n%s\n", idle.String(), globalProject.String())
	settings := doc{"apiVersion": "v1", "kind": "ConfigMap", "metadata": doc{"name": "argocd-cm"},
		"data": doc{"globalProjects": globalProjects}}
	files[0]["roots.yaml"] = roots.String() + "---\n" + settings.String() + "\n"
	repo.Commit(t, files[0])
	l := &live{argo, t, scenarioLabel + " in (" + strings.Join(ids, ",") + ")", argo.App("idle-" + ids[0])}

	argo.Apply(t, roots.String())
	var h history
	h.before = l.finish(l.settle())
	for _, app := range h.before.ofKind("Application") {
		if app.String("status", "operationState", "phase") != "Succeeded" {
			t.Fatalf("%s did not sync before the change: %s", app.Name(), app.String("status"))
		}
	}

	harness.WriteFiles(t, repo.Dir, files[1])
	r := diff(t, repo)
	repo.Commit(t, nil)
	// Which Application sees a commit first is left to chance, as it is in a cluster.
	apps := h.before.ofKind("Application")
	rand.New(rand.NewPCG(uint64(len(apps)), 0)).Shuffle(len(apps), func(i, j int) {
		apps[i], apps[j] = apps[j], apps[i]
	})
	for _, app := range apps {
		l.refresh(app)
	}
	h.unasked = l.settle()
	h.last = l.finish(h.unasked)
	l.abandon(h.last)

	for _, s := range scenarios {
		if faults := h.judge(s, r, counts); len(faults) > 0 {
			counts["wrong scenarios"]++
			t.Errorf("%s %s:\n  %s\n%s", s.before.id, s.edit, strings.Join(faults, "\n  "), s.describe(repo.URL, r))
		}
	}
}

func diff(t *testing.T, repo *harness.Repo) *report {
	result := harness.Try(t, harness.Command{Program: harness.Bowline(t), Dir: repo.Dir, Args: []string{
		"diff", "-R", "-f", "roots.yaml", "--kube-version", "1.34.3", "--argocd-version", harness.ArgoVersion(),
		"--clusters", "clusters.yaml", "-o", "json",
	}})
	r := &report{}
	if err := json.Unmarshal([]byte(result.Stdout), r); err != nil || len(r.Unseen) > 0 {
		t.Fatalf("bowline diff: %v %v\n%s", err, r.Unseen, result.Stderr)
	}
	isRefused := slices.ContainsFunc(r.Findings, func(f finding) bool { return f.Rule == refused && f.When == "" })
	if isRefused != (result.ExitCode == 2) {
		t.Errorf("the exit status is %d, and that something is refused is %t", result.ExitCode, isRefused)
	}
	return r
}

// describe shows the files before the change, the lines that the change adds, and the findings.
func (s scenario) describe(url string, r *report) string {
	before, root := s.before.files(url)
	after, _ := s.after.files(url)
	var text strings.Builder
	text.WriteString(root)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		for line := range strings.Lines(before[name] + after[name]) {
			mark := map[[2]bool]string{{true, false}: "-", {false, true}: "+", {true, true}: " "}[[2]bool{
				strings.Contains(before[name], line), strings.Contains(after[name], line),
			}]
			if shown := mark + name + " " + line; strings.HasPrefix(line, "{") &&
				!strings.Contains(text.String(), shown) {
				text.WriteString(shown)
			}
		}
	}
	for _, f := range r.findings(s.before.id) {
		fmt.Fprintf(&text, "%v\n", f)
	}
	return text.String()
}
