package plugin

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bowline/bowline/internal/argocd/cmptest"
	"github.com/bowline/bowline/internal/engine/confine"
	"github.com/bowline/bowline/internal/support/waittest"
)

func TestTwentyColdRendersShareOneDownload(t *testing.T) {
	sidecar, charts := start(t, ""), serveChart(t, "cold")
	root := charts.helmfile().write(t)
	var renders sync.WaitGroup
	for i := range 20 {
		renders.Go(func() { wantValue(t, request(root, fmt.Sprint("app", i)), fmt.Sprint("cold-app", i)) })
	}
	renders.Wait()
	if n := charts.downloads.Load(); n != 1 {
		t.Errorf("the chart was downloaded %d times", n)
	}
	wantValue(t, request(root, "app0"), "cold-app0")
	for _, line := range []string{
		`bowline_renders_total{result="ok"} 21`,
		`bowline_render_step_duration_seconds_count{step="queue"} 21`,
		`bowline_cache_requests_total{cache="render",result="miss"} 20`,
		`bowline_cache_requests_total{cache="render",result="hit"} 1`,
	} {
		if !sidecar.hasMetric(line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
}

func TestOneRepositoryNameForTwoURLs(t *testing.T) {
	start(t, "")
	roots := map[string]string{
		"red": serveChart(t, "red").helmfile().write(t), "blue": serveChart(t, "blue").helmfile().write(t),
	}
	var renders sync.WaitGroup
	for mark, root := range roots {
		renders.Go(func() { wantValue(t, request(root, mark), mark+"-"+mark) })
	}
	renders.Wait()
	// The same holds for one Application that moves to the other URL, with everything cached.
	wantValue(t, request(roots["blue"], "red"), "blue-red")
}

func TestCorruptCachesAreMended(t *testing.T) {
	sidecar := start(t, "")
	r := request(serveChart(t, "whole").helmfile().write(t), "shop")
	wantValue(t, r, "whole-shop")
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { data[len(data)*9/10] ^= 1; return data },
	} {
		damaged := 0
		must(t, filepath.WalkDir(sidecar.CacheDir, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); len(data) > 0 {
				damaged++
				return os.WriteFile(path, damage(data), 0o600)
			}
			return err
		}))
		if damaged < 2 {
			t.Fatalf("found %d files in the cache; want at least a chart and a release", damaged)
		}
		wantValue(t, r, "whole-shop")
	}
}

const endlessLoop = "{{ range until 100000 }}{{ range $.Values.many }}{{ range $.Values.many }}{{ end " +
	"}}{{ end }}{{ end }}"

func endlessChart() files {
	repo := helmfileWith("x")
	repo["chart/values.yaml"] = "many: [" + strings.Repeat("1,", 5000) + "1]"
	repo["chart/templates/cm.yaml"] = endlessLoop
	return repo
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s*a%d]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8), i-1)
	}
	return bomb
}

func TestEndlessTemplateFailsAloneAndNamesItsStep(t *testing.T) {
	sidecar := start(t, "limits: {workers: 2}")
	endless, modest := request(endlessChart().write(t), "endless"), request(helmfileWith("fine").write(t), "shop")
	// On a busy machine the first deadlines may come before the release is reached.
	for deadline := time.Second; ; deadline *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), deadline)
		var other sync.WaitGroup
		other.Go(func() { wantValue(t, modest, "fine") })
		_, err := cmptest.Generate(ctx, endless)
		cancel()
		other.Wait()
		if deadline > 30*time.Second || strings.Contains(fmt.Sprint(err), "web") {
			wantError(t, err, "ran out of time", "it was at step", "web")
			break
		}
	}
	waittest.Until(t, "the worker is gone", func() bool { return sidecar.hasMetric("bowline_renders_running 0") })
}

func TestFullQueueRefusesAndTimeoutNeedsNoDeadline(t *testing.T) {
	sidecar := start(t, "limits: {workers: 1, queue: 1}")
	endless := request(endlessChart().write(t), "endless")
	ctx, hangUp := context.WithCancel(t.Context())
	var renders sync.WaitGroup
	for range 2 {
		renders.Go(func() { _, _ = cmptest.Generate(ctx, endless) })
	}
	waittest.Until(t, "one render waits", func() bool { return sidecar.hasMetric("bowline_renders_queued 1") })
	_, err := cmptest.Generate(ctx, endless)
	wantError(t, err, "too many renders at once", "limits.queue")

	must(t,
		os.WriteFile(sidecar.Config, []byte("{confinement: best-effort, limits: {workers: 1, timeout: 200ms}}"), 0o600))
	// This one is still being sent when its time runs out.
	_, err = cmptest.Generate(ctx, request(files{"noise": noise(2 << 20)}.write(t), "late"))
	wantError(t, err, "ran out of time", "step queue")
	hangUp()
	renders.Wait()
	waittest.Until(t, "the worker is gone", func() bool { return sidecar.hasMetric("bowline_renders_running 0") })
}

func TestBombsFailAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is limited only on Linux")
	}
	start(t, "limits: {memory: 256Mi, workers: 2}")
	with := func(name, text string) files {
		repo := helmfileWith("x")
		repo[name] = text
		return repo
	}
	const refusal = "alias|too much memory"
	var renders sync.WaitGroup
	for name, repo := range map[string]files{
		"manifest": {"cm.yaml": configMap("a", "b") + aliasBomb()},
		"helmfile": with("helmfile.yaml.gotmpl",
			"values:\n- "+strings.ReplaceAll(aliasBomb(), "\n", "\n  ")+"\nreleases: [{name: web, chart: ./chart}]"),
		"chart's values": with("chart/values.yaml", aliasBomb()),
		"chart's output": with("chart/templates/cm.yaml", configMap("a", "b")+aliasBomb()),
		"template": with("chart/templates/cm.yaml",
			`{{ $s := "x" }}{{ range until 34 }}{{ $s = cat $s $s }}{{ end }}`),
	} {
		bomb, modest := request(repo.write(t), "bomb"), request(helmfileWith("fine").write(t), "shop")
		renders.Go(func() { wantValue(t, modest, "fine") })
		_, err := cmptest.Generate(t.Context(), bomb)
		if !regexp.MustCompile(refusal).MatchString(fmt.Sprint(err)) {
			t.Errorf("a bomb in the %s gave %v", name, err)
		}
	}
	renders.Wait()
}

func TestPlantedCredentialStaysOutOfReach(t *testing.T) {
	if err := confine.Check(); err != nil {
		t.Skip(err)
	}
	const secret = "planted-credential"
	t.Setenv("PLANTED", secret)
	mounted := files{"token": secret, "values.yaml": "value: " + secret, "cm.yaml": configMap("a", secret)}.write(t)
	sidecar := start(t,
		"# "+secret+"\ngrants: [{env: [PLANTED], vals: ['*'], commands: true, allow: {projects: [trusted]}}]")
	token, up := mounted+"/token", strings.Repeat("../", 20)
	with := func(value string, more files) files {
		repo := helmfileWith(value)
		maps.Copy(repo, more)
		return repo
	}
	release := func(rest string) files {
		return with("x", files{"helmfile.yaml.gotmpl": "releases: [{name: web, chart: ./chart, " + rest + "}]"})
	}
	// Those that a trusted repository manages show that the attempts are real ones.
	for name, c := range map[string]struct {
		repo    files
		trusted bool
	}{
		"readFile":         {helmfileWith(`{{ readFile "` + token + `" }}`), false},
		"readFile upwards": {helmfileWith(`{{ readFile "` + up + token + `" }}`), false},
		"operator's file":  {helmfileWith(`{{ readFile "` + sidecar.Config + `" | quote }}`), false},
		"parent's /proc":   {helmfileWith(fmt.Sprintf(`{{ readFile "/proc/%d/root%s" }}`, os.Getpid(), token)), false},
		"exec":             {helmfileWith(`{{ exec "cat" (list "` + token + `") }}`), true},
		"env":              {helmfileWith(`{{ env "PLANTED" | quote }}`), true},
		"ref+file":         {helmfileWith("ref+file://" + token), false},
		"ref+envsubst":     {helmfileWith("ref+envsubst://$PLANTED"), true},
		"ref+exec":         {helmfileWith("ref+exec://cat?args=" + token), false},
		"symlink":          {with(`{{ readFile "link" }}`, files{"link": "-> " + token}), false},
		"values file":      {release("values: ['" + mounted + "/values.yaml']"), false},
		"set file":         {release("set: [{name: value, file: '" + token + "'}]"), false},
		"kustomize":        {files{"kustomization.yaml": "resources: ['" + up + mounted + "/cm.yaml']"}, false},
	} {
		root := c.repo.write(t)
		manifests, err := cmptest.Generate(t.Context(), request(root, "shop"))
		if strings.Contains(fmt.Sprint(manifests, err, sidecar.logged()), secret) {
			t.Errorf("%s gave the credential", name)
		}
		if err == nil && !strings.Contains(name, "env") {
			t.Errorf("%s gave no error", name)
		}
		if c.trusted {
			wantValue(t, request(root, "trusted"), secret)
		}
	}
}
