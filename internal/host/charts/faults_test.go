package charts

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/bowline/bowline/internal/host/access"
)

func TestIndexCutAnywhereDoesNotStick(t *testing.T) {
	repo := newServer(t, nil)
	archives := map[string][]byte{}
	// Cut short, the second version reads as the first.
	for _, version := range []string{"1.0.10", "1.0.1", "1.1.0"} {
		archives[version] = archiveOf(t, version, "")
		repo.files["/charts/"+version] = archives[version]
		repo.list("  - name: web\n    urls: [" + version + "]\n    version: " + version + "\n")
	}
	for length := range len(repo.files["/charts/index.yaml"]) {
		m := machine{dir: t.TempDir()}
		repo.change(func() {
			repo.spoil = func(data []byte) []byte {
				if bytes.HasPrefix(data, []byte("apiVersion")) {
					return data[:length]
				}
				return data
			}
		})
		for _, version := range []string{"1.0.1", "1.x"} {
			_, _ = pull(t, m.render("shop"), repo.ref(version))
		}
		repo.change(func() { repo.spoil = nil })
		wantChart(t, m.render("shop"), repo.ref("1.0.1"), archives["1.0.1"])
		wantChart(t, m.render("shop"), repo.ref("1.x"), archives["1.1.0"])
	}
}

func TestPageInPlaceOfAnIndexDoesNotStick(t *testing.T) {
	for _, page := range []string{
		"<html>Sign in</html>", `{"message": "busy"}`, "", `{"apiVersion": "v1", "entries": {`,
	} {
		repo, m := newServer(t, nil), machine{dir: t.TempDir()}
		archive := repo.publish(t, "1.0.0", "")
		repo.change(func() { repo.spoil = func([]byte) []byte { return []byte(page) } })
		_, err := pull(t, m.render("shop"), repo.ref("1.0.0"))
		wantError(t, err, "not a chart repository's index")
		repo.change(func() { repo.spoil = nil })
		wantChart(t, m.render("shop"), repo.ref("1.0.0"), archive)
	}
}

func TestArchiveWithAnotherDigestIsUsedButNotStored(t *testing.T) {
	repo, m := newServer(t, nil), machine{dir: t.TempDir()}
	good, broken := archiveOf(t, "1.0.0", "good"), archiveOf(t, "1.0.0", "broken")
	repo.list("  - {name: web, version: 1.0.0, urls: [web.tgz], digest: '" + digestOf(good) + "'}\n")
	repo.change(func() { repo.files["/charts/web.tgz"] = broken })
	s := m.render("shop")
	wantChart(t, s, repo.ref("1.0.0"), broken)
	wantChart(t, s, repo.ref("1.0.0"), broken)
	repo.wantAnswers(t, "200 index.yaml, 200 web.tgz")
	stored, err := filepath.Glob(filepath.Join(m.dir, "*"))
	must(t, err)
	for _, file := range stored {
		if data, _ := os.ReadFile(file); bytes.Contains(data, broken) {
			t.Error("the archive is in the cache")
		}
	}

	repo.change(func() { repo.files["/charts/web.tgz"] = good })
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), good)
	wantChart(t, m.render("shop"), repo.ref("1.0.0"), good)
	repo.wantAnswers(t, "304 index.yaml, 200 web.tgz")
}

func TestPanicInASharedDownloadIsAnError(t *testing.T) {
	m := machine{dir: t.TempDir()}
	// A route that no client made panics when it is used.
	_, err := m.render("shop").index(t.Context(), &access.Route{URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}})
	wantError(t, err, "internal error")
}
