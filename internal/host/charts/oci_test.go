package charts

import (
	"io"
	"log"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/bowline/bowline/internal/host"
)

func newRegistry(t *testing.T) (*server, string) {
	s := newServer(t, memory.New(memory.Logger(log.New(io.Discard, "", 0))))
	return s, strings.Replace(s.URL, "http", "oci", 1) + "/acme"
}

func push(t *testing.T, repo, tag string, mediaType types.MediaType) (archive []byte, digest string) {
	archive = archiveOf(t, "1.0.0", tag+t.TempDir())
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		static.NewLayer(archive, mediaType))
	must(t, err)
	ref, err := name.ParseReference(strings.TrimPrefix(repo, "oci://") + "/web:" + tag)
	must(t, err)
	must(t, remote.Write(ref, image))
	hash, err := image.Digest()
	must(t, err)
	return archive, hash.String()
}

func TestOCIByTagRangeAndDigest(t *testing.T) {
	server, repo := newRegistry(t)
	m := machine{dir: t.TempDir()}
	old, digest := push(t, repo, "1.0.0", legacyChartLayer)
	built, _ := push(t, repo, "1.10.0_b7", chartLayer)
	candidate, _ := push(t, repo, "2.0.0-rc.1", chartLayer)
	latest, _ := push(t, repo, "latest", chartLayer)
	push(t, repo, "1.9.0", chartLayer)
	push(t, repo, "0.1.0", types.OCILayer)
	ref := func(version string) host.ChartRef { return host.ChartRef{Repo: repo, Name: "web", Version: version} }
	for version, want := range map[string][]byte{
		"1.0.0": old, "1.0.x": old, digest: old, "1.0.0@" + digest: old, "7.0.0@" + digest: old,
		"": built, "^1": built, "1.10.0+b7": built, ">1.0.0-0": candidate, "latest": latest,
	} {
		wantChart(t, m.render("shop"), ref(version), want)
	}
	wantChart(t, m.render("shop"), host.ChartRef{Repo: repo + "/web:1.0.0"}, old)
	wantChart(t, m.render("shop"), host.ChartRef{Repo: repo + "/", Name: "web@" + digest}, old)
	for version, want := range map[string]string{
		"1.9.0@" + digest: "now has the digest",
		"sha256:abc":      "64 hexadecimal",
		"0.1.0":           "not a Helm chart",
		"3.0.0":           "404",
		"~3":              "no version matches",
	} {
		_, err := pull(t, m.render("shop"), ref(version))
		wantError(t, err, want)
	}

	moved, _ := push(t, repo, "latest", chartLayer)
	wantChart(t, m.render("shop"), ref("latest"), moved)
	server.Close()
	wantChart(t, m.render("shop"), ref("1.0.0"), old)
	wantChart(t, m.render("shop"), ref(digest), old)
}

func TestEveryPageOfTagsCounts(t *testing.T) {
	tags := memory.New(memory.Logger(log.New(io.Discard, "", 0)))
	server := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/tags/list") && !r.URL.Query().Has("last") {
			w.Header().Set("Link", `<https://127.0.0.1:1`+r.URL.Path+`?last=1.0.0>; rel="next"`)
			r.URL.RawQuery = "n=1"
		}
		tags.ServeHTTP(w, r)
	}))
	repo, m := strings.Replace(server.URL, "http", "oci", 1), machine{dir: t.TempDir()}
	push(t, repo, "1.0.0", chartLayer)
	newest, _ := push(t, repo, "1.1.0", chartLayer)
	wantChart(t, m.render("shop"), host.ChartRef{Repo: repo, Name: "web"}, newest)
}

func TestCachedPrivateOCIChartStaysPrivate(t *testing.T) {
	server, repo := newRegistry(t)
	m := machine{dir: t.TempDir()}
	archive, digest := push(t, repo, "1.0.0", chartLayer)
	server.change(func() { server.password = "hunter2" })
	m.giveShopThePassword(t, repo)
	for _, version := range []string{"1.0.0", digest, "1.x"} {
		ref := host.ChartRef{Repo: repo, Name: "web", Version: version}
		wantChart(t, m.render("shop"), ref, archive)
		_, err := pull(t, m.render("other"), ref)
		wantError(t, err, "401 Unauthorized; repositories[0] in the operator's file was not used")
	}

	// A registry of one's own can claim the private archive's digest, but has to deliver it.
	forger := newServer(t, nil)
	forger.files["/v2/"] = nil
	forger.files["/v2/web/manifests/1.0.0"] = []byte(`{"schemaVersion": 2, "layers": [{"mediaType": "` + chartLayer +
		`", "size": 1, "digest": "` + digestOf(archive) + `"}]}`)
	_, err := pull(t, m.render("other"), host.ChartRef{
		Repo: strings.Replace(forger.URL, "http", "oci", 1), Name: "web", Version: "1.0.0",
	})
	wantError(t, err, "404")
}

func TestIndexPointsIntoARegistry(t *testing.T) {
	registry, prefix := newRegistry(t)
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archives := map[string][]byte{}
	for version, ending := range map[string]string{
		"1.0.0": ":1.0.0", "1.1.0": "@DIGEST", "1.2.0": ":1.2.0@DIGEST", "1.3.0+b7": ":1.3.0_b7", "2.0.0": "",
	} {
		var digest string
		archives[version], digest = push(t, prefix, strings.ReplaceAll(version, "+", "_"), chartLayer)
		address := prefix + "/web" + strings.Replace(ending, "DIGEST", digest, 1)
		repo.list("  - {name: web, version: " + version + ", urls: ['" + address + "']}\n")
	}
	// The index decides among versions, not the registry's tags.
	push(t, prefix, "1.9.0", chartLayer)
	wantChart(t, m.render("shop"), repo.ref("1.x.x"), archives["1.3.0+b7"])
	for version, want := range archives {
		wantChart(t, m.render("shop"), repo.ref(version), want)
	}
	repo.Close()
	registry.Close()
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		wantChart(t, m.render("shop"), repo.ref(version), archives[version])
	}
}

func TestRegistryBehindAnIndexHasItsOwnPolicyAndLogin(t *testing.T) {
	registry, prefix := newRegistry(t)
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	archive, _ := push(t, prefix, "1.0.0", chartLayer)
	repo.list("  - {name: web, version: 1.0.0, urls: ['" + prefix + "/web:1.0.0']}\n")
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive)
	m.op.Network.Anonymous = []string{strings.TrimPrefix(repo.URL, "http://")}
	_, err := pull(t, m.render("shop"), repo.ref("1.0.0"))
	wantError(t, err, "its index points to "+prefix+"/web:1.0.0: fetching from 127.0.0.1 is not allowed")

	m = machine{dir: t.TempDir()}
	registry.change(func() { registry.password = "hunter2" })
	m.giveShopThePassword(t, prefix+"/web")
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive)
	repo.change(func() { repo.password = "hunter2" })
	passing := repo.ref("1.0.0")
	passing.Access = host.Access{Username: "me", Password: "hunter2", PassCredentials: true}
	_, err = pull(t, m.render("other"), passing)
	wantError(t, err, "401 Unauthorized; repositories[0] in the operator's file was not used")
}

func TestRegistryRedirectsToStorageAtAPrivateAddress(t *testing.T) {
	blobs := memory.New(memory.Logger(log.New(io.Discard, "", 0)))
	storage := newServer(t, blobs)
	archive, _ := push(t, strings.Replace(storage.URL, "http", "oci", 1), "1.0.0", chartLayer)
	// The storage wants no login, and refuses a request that has one.
	registry := newServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		}
	}))
	ref := host.ChartRef{Repo: strings.Replace(registry.URL, "http://127.0.0.1", "oci://localhost", 1), Name: "web"}
	ref.Version = "1.0.0"
	m := machine{dir: t.TempDir()}
	m.op.Network.Anonymous = []string{"localhost"}
	_, err := pull(t, m.render("shop"), ref)
	wantError(t, err, "network.anonymous")

	registry.change(func() { registry.password = "hunter2" })
	m.giveShopThePassword(t, ref.Repo)
	wantChart(t, m.render("shop"), ref, archive)
}
