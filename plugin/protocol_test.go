package plugin

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/argoproj/argo-cd/v2/cmpserver/apiclient"
	repository "github.com/argoproj/argo-cd/v2/reposerver/apiclient"
	"github.com/argoproj/argo-cd/v2/util/cmp"
	"google.golang.org/grpc"

	"github.com/bowline/bowline/internal/argocd/cmptest"
	"github.com/bowline/bowline/internal/support/waittest"
)

func (r *running) client() apiclient.ConfigManagementPluginServiceClient {
	conn, err := apiclient.NewConnection(filepath.Join(r.SocketDir, "bowline.sock"))
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return apiclient.NewConfigManagementPluginServiceClient(conn)
}

func TestDiscoveryClaimsOnlyItsOwnAndServesWhoeverNamesIt(t *testing.T) {
	start(t, "")
	r := request(files{
		"ours/bowline.yaml": "vars: {v: claimed}", "ours/cm.yaml": configMap("a", "<var:v>"),
		"linked":        "-> ours",
		"plain/cm.yaml": "-> ../shared/cm.yaml", "shared/cm.yaml": configMap("a", "named"),
	}.write(t), "shop")

	r.Dir = "plain"
	wantValue(t, r, "named")
	r.Plugin = ""
	for _, r.Dir = range []string{"plain", "."} {
		_, err := cmptest.Generate(t.Context(), r)
		wantError(t, err, "could not find plugin")
	}
	for _, r.Dir = range []string{"ours", "linked"} {
		wantValue(t, r, "claimed")
	}
}

func TestWithoutDiscoveryOnlyWhoeverNamesThePluginIsServed(t *testing.T) {
	options := newOptions(t, "")
	options.NoDiscovery = true
	startWith(t, options)
	r := request(files{"bowline.yaml": "vars: {v: named}", "cm.yaml": configMap("a", "<var:v>")}.write(t), "shop")
	wantValue(t, r, "named")
	r.Plugin = ""
	_, err := cmptest.Generate(t.Context(), r)
	wantError(t, err, "could not find plugin")
}

func TestParametersAreAnnouncedWithTheFilesDefaults(t *testing.T) {
	root := files{
		"app/bowline.yaml": "helmfile: {environment: prod}", "bowline.yaml": "helmfile: {environment: other}",
	}.write(t)
	stream, err := start(t, "").client().GetParametersAnnouncement(t.Context())
	must(t, err)
	must(t, cmp.SendRepoStream(t.Context(), root+"/app", root, stream, nil, nil))
	response, err := stream.CloseAndRecv()
	must(t, err)
	if !slices.ContainsFunc(response.ParameterAnnouncements, func(a *repository.ParameterAnnouncement) bool {
		return a.Name == "helmfile.environment" && a.String_ == "prod"
	}) {
		t.Errorf("got %v", response.ParameterAnnouncements)
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	client := start(t, "limits: {archive: 10Ki}").client()
	small := files{"cm.yaml": configMap("a", "b")}.archive(t)
	large := files{"cm.yaml": configMap("a", "b"), "noise": noise(20 << 10)}.archive(t)
	sum := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	for want, c := range map[string]struct {
		metadata *apiclient.ManifestRequestMetadata
		archive  []byte
	}{
		"does not begin with its metadata": {nil, small},
		"does not match its checksum":      {&apiclient.ManifestRequestMetadata{Checksum: sum(nil)}, small},
		"unexpected EOF":                   {&apiclient.ManifestRequestMetadata{Checksum: sum(small[:50])}, small[:50]},
		"leaves the repository": {&apiclient.ManifestRequestMetadata{
			Checksum: sum(small), AppRelPath: "../other",
		}, small},
		"limits.archive": {&apiclient.ManifestRequestMetadata{Checksum: sum(large), Size_: 1}, large},
	} {
		stream, err := client.GenerateManifest(t.Context())
		must(t, err)
		if c.metadata != nil {
			must(t, stream.Send(&apiclient.AppStreamRequest{
				Request: &apiclient.AppStreamRequest_Metadata{Metadata: c.metadata},
			}))
		}
		must(t, stream.Send(cmp.AppFileRequest(c.archive)))
		_, err = stream.CloseAndRecv()
		wantError(t, err, want)
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

// The archive is far larger than gRPC's window, so the reason arrives only if the stream is drained.
func TestEarlyRefusalReachesTheCallerAndLimitsReload(t *testing.T) {
	sidecar := start(t, "limits: {archive: 1Mi}")
	r := request(files{"bowline.yaml": "", "cm.yaml": configMap("a", "b"), "noise": noise(4 << 20)}.write(t), "shop")
	r.Plugin = ""
	_, err := cmptest.Generate(t.Context(), r)
	wantError(t, err, "1 MiB of limits.archive", "--plugin-tar-exclude")

	must(t, os.WriteFile(sidecar.Config, []byte("confinement: best-effort"), 0o600))
	wantValue(t, r, "b")
	must(t, os.WriteFile(sidecar.Config, []byte("limits: ["), 0o600))
	if !sidecar.hasMetric("bowline_config_valid 0") || !strings.HasPrefix(sidecar.get("/readyz"), "200") {
		t.Error("want a broken edit to show in the metrics, and the sidecar to stay ready")
	}
}

func TestStopFinishesTheRendersInHand(t *testing.T) {
	sidecar, charts := start(t, ""), serveChart(t, "late")
	r := request(charts.helmfile().write(t), "shop")
	charts.gate.Lock()
	var render sync.WaitGroup
	render.Go(func() { wantValue(t, r, "late-shop") })
	waittest.Until(t, "the render waits for its chart", func() bool { return charts.downloads.Load() > 0 })
	if !sidecar.hasMetric("bowline_renders_running 1") {
		t.Error("the render is not counted as running")
	}

	sidecar.stop()
	waittest.Until(t, "the socket is gone", func() bool {
		left, _ := os.ReadDir(sidecar.SocketDir)
		return len(left) == 0
	})
	if ready, live := sidecar.get("/readyz"), sidecar.get("/healthz"); !strings.HasPrefix(ready, "503") ||
		!strings.HasPrefix(live, "200") {
		t.Errorf("while stopping, readiness is %q and liveness %q", ready, live)
	}
	charts.gate.Unlock()
	render.Wait()
}

func TestStartClearsUpAfterAKilledSidecarButNotALiveOne(t *testing.T) {
	options := newOptions(t, "")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(options.SocketDir, "bowline.sock")})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())
	killed := filepath.Join(options.WorkDir, workDirPrefix+"1")
	must(t, os.MkdirAll(filepath.Join(killed, "repo-1"), 0o700))
	must(t, os.WriteFile(ownerMark(killed), nil, 0o600))
	sidecar := startWith(t, options)

	options.Log = sidecar.Log
	wantError(t, Serve(t.Context(), options), "another plugin is serving")
	wantValue(t, request(files{"cm.yaml": configMap("a", "b")}.write(t), "shop"), "b")
}

func TestStartRemovesOnlyWhatASidecarMade(t *testing.T) {
	foreign := files{
		"bowline-sidecar-config/keep":               "",
		"bowline-sidecar-2/keep":                    "",
		"bowline-sidecar-3.copy/.bowline-sidecar-3": "",
		"bowline.sock":                              "",
	}
	options := newOptions(t, "")
	options.WorkDir, options.Log = foreign.write(t), slog.New(slog.DiscardHandler)
	options.SocketDir = options.WorkDir
	wantError(t, Serve(t.Context(), options), "is in the socket's place")
	for name := range foreign {
		_, err := os.Stat(filepath.Join(options.WorkDir, name))
		must(t, err)
	}
}

func TestBrokenOperatorFileFailsOnlyRendersUntilItIsMended(t *testing.T) {
	sidecar := start(t, "soruces: {}")
	r := request(helmfileWith("fine").write(t), "shop")
	if ready := sidecar.get("/readyz"); !strings.HasPrefix(ready, "200") ||
		!sidecar.hasMetric("bowline_config_valid 0") {
		t.Errorf("want it ready, and the file reported; /readyz says %s", ready)
	}
	if count := strings.Count(sidecar.logged(), "soruces"); count != 1 {
		t.Errorf("the mistake is in the log %d times", count)
	}
	// Without the plugin's name, only discovery leads to this error.
	r.Plugin = ""
	_, err := cmptest.Generate(t.Context(), r)
	wantError(t, err, "the operator's file is broken", "soruces")

	must(t, os.WriteFile(sidecar.Config, []byte("confinement: best-effort"), 0o600))
	wantValue(t, r, "fine")
	if !sidecar.hasMetric("bowline_config_valid 1") {
		t.Error("the mended file is still reported")
	}
}

func TestPanicFailsOnlyItsRequest(t *testing.T) {
	s := service{sidecar: &sidecar{log: slog.New(slog.DiscardHandler)}}
	wantError(t, s.recoverPanic(nil, nil, nil, func(any, grpc.ServerStream) error { panic("a bug") }), "internal error")
}

func TestCompatServesBothNames(t *testing.T) {
	options := newOptions(t, "")
	options.Compat = "helmfile"
	wantError(t, Serve(t.Context(), options), "the one choice is argo-cd-helmfile")

	options.Compat = "argo-cd-helmfile"
	startWith(t, options)
	// Only that plugin reads a plain helmfile.yaml as a template.
	repo := helmfileWith(`{{ "templated" }}`)
	repo["helmfile.yaml"] = repo["helmfile.yaml.gotmpl"]
	delete(repo, "helmfile.yaml.gotmpl")
	r := request(repo.write(t), "shop")
	_, err := cmptest.Generate(t.Context(), r)
	wantError(t, err, "gotmpl")
	r.Plugin = "helmfile"
	wantValue(t, r, "templated")
}
