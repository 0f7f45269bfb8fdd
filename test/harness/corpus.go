package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

// Corpus returns a path inside the corpus of real charts and helmfiles, and skips the test where there is none.
func Corpus(t testing.TB, elements ...string) string {
	t.Helper()
	dir := Checkout("..", "shared", "corpus")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the corpus of real charts is absent: %v", err)
	}
	return filepath.Join(dir, filepath.Join(elements...))
}

var corpusServer shared[httptest.Server]

// ServeCorpus serves the corpus's charts until the suite ends, and returns the URL that its
// helmfiles want as CHART_REPO. The index is padded to a real repository's size.
func ServeCorpus(t testing.TB) string {
	t.Helper()
	charts := Corpus(t, "charts")
	return corpusServer.get(t, func(t testing.TB) *httptest.Server {
		mux := http.NewServeMux()
		server := httptest.NewServer(mux)
		index, made := corpusIndex(t, server.URL), time.Now()
		mux.Handle("/", http.FileServer(http.Dir(charts)))
		mux.HandleFunc("/index.yaml", func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "index.yaml", made, bytes.NewReader(index))
		})
		return server
	}).URL
}

// PublishCorpus lays out some of the corpus's charts as Bitnami does: Helm pushes them to a registry, and the index at
// the returned URL gives their oci:// addresses and serves no archive.
func PublishCorpus(t testing.TB, names ...string) string {
	t.Helper()
	charts := Corpus(t, "charts")
	prefix := "oci://" + StartRegistry(t).Address + "/charts"
	index := chartIndex{APIVersion: "v1", Entries: map[string][]Object{}, Generated: time.Now().Format(time.RFC3339)}
	for file, archive := range ReadFiles(t, charts) {
		entry := chartMetadata(t, archive)
		if name := entry.String("name"); slices.Contains(names, name) {
			Run(t, Command{Program: "helm", Args: []string{"push", "--plain-http", file, prefix}, Dir: charts})
			entry["urls"] = []string{prefix + "/" + name + ":" + entry.String("version")}
			index.Entries[name] = []Object{entry}
		}
	}
	text, err := yaml.Marshal(index)
	check(t, err)
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(WriteFile(t, "index.yaml", string(text))))))
	t.Cleanup(server.Close)
	return server.URL
}

type chartIndex struct {
	APIVersion string              `json:"apiVersion"`
	Entries    map[string][]Object `json:"entries"`
	Generated  string              `json:"generated"`
}

// bulkNames finds the padding's chart names, which must not shadow the charts that are served.
var bulkNames = regexp.MustCompile(`(?m)^(  |    name: )(argo[a-z-]*:?)$`)

func corpusIndex(t testing.TB, url string) []byte {
	bulk, err := io.ReadAll(gunzip(t, ReadFile(t, Corpus(t, "argo-helm-index.yaml.gz"))))
	check(t, err)
	var index chartIndex
	check(t, yaml.Unmarshal(bulkNames.ReplaceAll(bulk, []byte("${1}other-${2}")), &index))
	for file, archive := range ReadFiles(t, Corpus(t, "charts")) {
		entry := chartMetadata(t, archive)
		entry["urls"] = []string{url + "/" + file}
		entry["digest"] = fmt.Sprintf("%x", sha256.Sum256([]byte(archive)))
		entry["created"] = index.Generated
		index.Entries[entry.String("name")] = []Object{entry}
	}
	text, err := yaml.Marshal(index)
	check(t, err)
	return text
}

func chartMetadata(t testing.TB, archive string) Object {
	files := tar.NewReader(gunzip(t, archive))
	for {
		header, err := files.Next()
		check(t, err)
		if top, _ := path.Match("*/Chart.yaml", header.Name); top {
			text, err := io.ReadAll(files)
			check(t, err)
			return ParseObjects(t, string(text))[0]
		}
	}
}

func gunzip(t testing.TB, data string) io.Reader {
	reader, err := gzip.NewReader(strings.NewReader(data))
	check(t, err)
	return reader
}
