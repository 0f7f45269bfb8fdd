//go:build soak

package soak

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"
)

// pullRequests is enough for a second page.
const pullRequests = 130

// upstream is a chart repository, a Terraform backend and a forge. While faulty is set, one request
// in ten fails or is slow.
type upstream struct {
	url    string
	faulty atomic.Bool
	// serial is the value of the state's one output. It only grows.
	serial atomic.Int64
	chart  []byte
}

func startUpstream(t *testing.T) *upstream {
	var chart bytes.Buffer
	zipped := gzip.NewWriter(&chart)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(archive.AddFS(fstest.MapFS{
		"web/Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
		"web/templates/cm.yaml": {Data: []byte(configMap("{{ .Release.Name }}", "{{ .Values.mark }}",
			"{{ .Values.serial }}") + "  bulk: {{ repeat 4000 \"x\" }}\n")},
	}), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	u := &upstream{chart: chart.Bytes()}
	server := httptest.NewServer(u)
	t.Cleanup(server.Close)
	u.url = server.URL
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := u.body(w, r)
	fault := -1
	if u.faulty.Load() {
		fault = rand.IntN(50)
	}
	switch fault {
	case 0:
		http.Error(w, "broken", http.StatusInternalServerError)
		return
	case 1:
		panic(http.ErrAbortHandler)
	case 2:
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		body = body[:len(body)/2]
	case 3:
		body = "<html>A proxy's login page</html>"
	case 4:
		time.Sleep(300 * time.Millisecond)
	}
	_, _ = fmt.Fprint(w, body)
}

func (u *upstream) body(w http.ResponseWriter, r *http.Request) string {
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/index.yaml"):
		return fmt.Sprintf("apiVersion: v1\nentries:\n  web:\n"+
			"  - {apiVersion: v2, name: web, version: 1.0.0, digest: '%x', urls: [web.tgz]}\n", sha256.Sum256(u.chart))
	case strings.HasSuffix(path, "/web.tgz"):
		return string(u.chart)
	case path == "/state":
		return fmt.Sprintf(`{"version": 4, "terraform_version": "1.9.0", "serial": %[1]d, "lineage": "soak", `+
			`"outputs": {"serial": {"type": "string", "value": "%[1]d"}}, "resources": []}`, u.serial.Load())
	case strings.HasSuffix(path, "/pulls"):
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		page = max(page, 1)
		if page == 1 {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=2>; rel="next"`, u.url, path))
		}
		var pulls []string
		for number := page*100 - 99; number <= min(page*100, pullRequests); number++ {
			pulls = append(pulls, pullRequest(number))
		}
		return "[" + strings.Join(pulls, ",") + "]"
	case strings.Contains(path, "/pulls/"):
		number, _ := strconv.Atoi(path[strings.LastIndexByte(path, '/')+1:])
		return pullRequest(number)
	}
	return "{}"
}

func pullRequest(number int) string {
	return fmt.Sprintf(`{"number": %[1]d, "state": "open", "title": "Change %[1]d", "labels": [], "user": {"login": "dev"}, "updated_at": "2026-01-01T00:00:00Z",
"head": {"ref": "change-%[1]d", "sha": "%040[1]x", "repo": {"id": 1}}, "base": {"ref": "main", "repo": {"id": 1}}}`, number)
}
