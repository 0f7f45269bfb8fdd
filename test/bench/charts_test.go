//go:build bench

package bench

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// editions serves the corpus's charts any number of times, as a repository under /N and as a registry
// under /v2/N. The editions differ in the date of their gzip headers, and so in every digest: to
// any cache, a new edition is as good as an empty cache, even while other renders are running.
type editions struct {
	url      string
	index    string
	upstream string
	archives harness.Files
	digests  map[string]string
	made     time.Time
}

func serveEditions(t *testing.T) *editions {
	e := &editions{
		upstream: harness.ServeCorpus(t),
		archives: harness.ReadFiles(t, harness.Corpus(t, "charts")),
		digests:  map[string]string{},
		made:     time.Now(),
	}
	response, err := http.Get(e.upstream + "/index.yaml")
	if err != nil {
		t.Fatal(err)
	}
	index, err := io.ReadAll(response.Body)
	if err != nil || response.Body.Close() != nil {
		t.Fatal(err)
	}
	e.index = string(index)
	for name, archive := range e.archives {
		e.digests[name] = digest(archive)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{edition}/{file}", e.serveRepository)
	mux.HandleFunc("/v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/v2/{edition}/{chart}/{kind}/{reference}", e.serveRegistry)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (e *editions) archive(r *http.Request, name string) string {
	edition, _ := strconv.Atoi(r.PathValue("edition"))
	archive := []byte(e.archives[name])
	if len(archive) > 0 {
		binary.LittleEndian.PutUint32(archive[4:], uint32(edition))
	}
	return string(archive)
}

func (e *editions) serveRepository(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("file"); name != "index.yaml" {
		http.ServeContent(w, r, name, e.made, strings.NewReader(e.archive(r, name)))
		return
	}
	if r.Header.Get("If-Modified-Since") == e.made.UTC().Format(http.TimeFormat) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	index := strings.ReplaceAll(e.index, e.upstream, e.url+"/"+r.PathValue("edition"))
	changed := []byte(index)
	for name, original := range e.digests {
		copy(changed[strings.Index(index, original):], digest(e.archive(r, name)))
	}
	w.Header().Set("Last-Modified", e.made.UTC().Format(http.TimeFormat))
	_, _ = w.Write(changed)
}

func (e *editions) serveRegistry(w http.ResponseWriter, r *http.Request) {
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	chart := r.PathValue("chart")
	for name := range e.archives {
		version, ok := strings.CutPrefix(strings.TrimSuffix(name, ".tgz"), chart+"-")
		if !ok || version[0] > '9' {
			continue
		}
		archive, config := e.archive(r, name), fmt.Sprintf(`{"apiVersion":"v2","name":%q,"version":%q}`, chart, version)
		describe := func(kind, blob string) string {
			return fmt.Sprintf(`{"mediaType":"application/vnd.cncf.helm.%s","digest":"sha256:%s","size":%d}`,
				kind, digest(blob), len(blob))
		}
		body := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`,
			manifestType, describe("config.v1+json", config), describe("chart.content.v1.tar+gzip", archive))
		switch {
		case r.PathValue("kind") == "manifests":
			w.Header().Set("Content-Type", manifestType)
		case r.PathValue("reference") == "sha256:"+digest(config):
			body = config
		default:
			body = archive
		}
		w.Header().Set("Docker-Content-Digest", "sha256:"+digest(body))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(body))
		return
	}
	http.NotFound(w, r)
}

// pad repeats the index's bulk under new names until it has the size.
func (e *editions) pad(size int) {
	head, entries, _ := strings.Cut(e.index, "entries:\n")
	entries, tail, _ := strings.Cut(entries, "\ngenerated:")
	chartName := regexp.MustCompile(`(?m)^  ([a-z][a-z0-9-]*):\n  - `)
	var padded strings.Builder
	for i := 0; padded.Len() < size; i++ {
		padded.WriteString(chartName.ReplaceAllString(entries, fmt.Sprintf("  a%d-$1:\n  - ", i)) + "\n")
	}
	bulk := padded.String()
	for _, original := range e.digests {
		bulk = strings.ReplaceAll(bulk, original, strings.Repeat("a", len(original)))
	}
	e.index = head + "entries:\n" + bulk + entries + "\ngenerated:" + tail
}
