package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// pageBlocks returns the code blocks of a page that are in a language.
func pageBlocks(t *testing.T, page, language string) (blocks []string) {
	pattern := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```")
	for _, match := range pattern.FindAllStringSubmatch(harness.ReadFile(t, harness.Checkout(page)), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// ciJob is a clone of the example fleet, with a server that CI downloads Bowline from.
type ciJob struct {
	*harness.Repo
	base, server string
	mux          *http.ServeMux
}

func exampleFleet(t *testing.T) harness.Files {
	return harness.ReadFiles(t, harness.Checkout("examples", "fleet"))
}

func newJob(t *testing.T, repo *harness.Repo) ciJob {
	job, dir := ciJob{Repo: repo, base: repo.Head(t), mux: http.NewServeMux()}, harness.TempDir(t)
	// The programs themselves would take seconds to pack.
	for _, name := range []string{"bowline", "bowline-worker"} {
		script := "#!/bin/sh\nexec '" + filepath.Join(filepath.Dir(harness.Bowline(t)), name) + `' "$@"`
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	harness.Run(t, harness.Command{Program: "sh", Dir: dir, Args: []string{"-ec",
		"tar -czf bowline.tar.gz bowline*; for os in linux darwin; do for cpu in amd64 arm64; do " +
			"cp bowline.tar.gz bowline_1.2.3_${os}_$cpu.tar.gz; done; done; sha256sum *_* >checksums.txt"}})
	job.mux.Handle("GET /acme/bowline/releases/download/v1.2.3/",
		http.StripPrefix("/acme/bowline/releases/download/v1.2.3", http.FileServer(http.Dir(dir))))
	server := httptest.NewServer(job.mux)
	t.Cleanup(server.Close)
	job.server = server.URL
	return job
}

func (j ciJob) archive() string {
	return j.server + "/acme/bowline/releases/download/v1.2.3/bowline.tar.gz"
}

func (j ciJob) run(t *testing.T, script string, env ...string) harness.Result {
	return harness.Try(t, harness.Command{
		Program: "bash", Args: []string{"-eo", "pipefail", "-c", script}, Dir: j.Dir, Env: env,
	})
}

var guardedLog = regexp.MustCompile(`(?s)\A::stop-commands::\w+\n.*::\w+::\n\z`)

// runAction runs the scripts of action.yml. Values has those of its expressions. The result's output is the summary,
// and its error stream is the last step's log.
func (j ciJob) runAction(t *testing.T, values map[string]string, env ...string) (result harness.Result) {
	action, temp := harness.ParseObjects(t, harness.ReadFile(t, harness.Checkout("action.yml")))[0], harness.TempDir(t)
	harness.WriteFiles(t, temp, harness.Files{"summary": ""})
	for _, step := range action.Objects("runs", "steps") {
		own := append([]string{"RUNNER_TEMP=" + temp, "GITHUB_STEP_SUMMARY=" + temp + "/summary"}, env...)
		for name := range step.Object("env") {
			expression := strings.Trim(step.String("env", name), "${} ")
			fallback := action.String("inputs", strings.TrimPrefix(expression, "inputs."), "default")
			own = append(own, name+"="+cmp.Or(values[expression], fallback))
		}
		if result = j.run(t, step.String("run"), own...); result.ExitCode != 0 {
			break
		}
	}
	summary := harness.ReadFile(t, temp+"/summary")
	if !strings.Contains(result.Stdout, summary) {
		t.Errorf("the log lacks the summary: %s", result.Stdout)
	}
	if result.Stderr != "" || !guardedLog.MatchString(result.Stdout) {
		t.Errorf("the runner could take a line for a command: %+v", result)
	}
	result.Stdout, result.Stderr = summary, result.Stdout
	return result
}

func TestTheManualsGitLabJob(t *testing.T) {
	t.Parallel()
	job := newJob(t, harness.NewRepo(t, exampleFleet(t)))
	script := harness.ParseObjects(t, pageBlocks(t, "docs/report.md", "yaml")[2])[0].Strings("bowline", "script")
	posted := make(chan string, 1)
	const notes = "/api/v4/projects/acme%2Ffleet/merge_requests/7/notes"
	job.mux.HandleFunc(notes, func(w http.ResponseWriter, r *http.Request) {
		var note struct{ Body string }
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if json.NewDecoder(r.Body).Decode(&note) != nil {
			fmt.Fprint(w, "[]")
		} else {
			posted <- note.Body
			fmt.Fprint(w, `{"id": 1}`)
		}
	})
	// With merged results, HEAD also has what the target has gained since the branch left it.
	target := job.Commit(t, harness.Files{"web/values.yaml": "{image: 'nginx:1.29.2', service: true}"})
	for _, c := range []struct {
		values, want string
		exitCode     int
	}{
		{"{service: true, image: 'nginx:1.29.2'}", "**No changes.**", 0},
		{"{image: 'nginx:1.29.2', service: false}", "### Would be pruned (2)", 0},
		{"{image: ", "### Not checked (2)", 1},
	} {
		job.Commit(t, harness.Files{"web/values.yaml": c.values})
		got := job.run(t, strings.Join(script, "\n"), "BOWLINE_URL="+job.archive(), "GITLAB_TOKEN=token",
			"CI_MERGE_REQUEST_DIFF_BASE_SHA="+job.base, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA="+target,
			"CI_API_V4_URL="+job.server+"/api/v4", "CI_MERGE_REQUEST_PROJECT_PATH=acme/fleet", "CI_MERGE_REQUEST_IID=7")
		if len(posted) == 0 {
			t.Fatalf("nothing was posted: %+v", got)
		} else if comment := <-posted; got.ExitCode != c.exitCode || !strings.Contains(comment, c.want) {
			t.Errorf("%s gave %+v, and posted\n%s", c.values, got, comment)
		}
	}
}

func TestTheReadmesReportIsReal(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, exampleFleet(t))
	var script, want string
	for line := range strings.Lines(pageBlocks(t, "README.md", "console")[0]) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			script += command
		} else {
			want += line
		}
	}
	got := harness.Try(t, harness.Command{Program: "sh", Args: []string{"-c", script}, Dir: repo.Dir,
		Env: []string{"PATH=" + filepath.Dir(harness.Bowline(t)) + ":" + os.Getenv("PATH")}})
	// The README leaves lines out where it has dots.
	pattern := strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`+"\n", `(?s:.*)`)
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(got.Stdout) {
		t.Errorf("got\n%s%s", got.Stdout, got.Stderr)
	}
}
