package harness

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// Registry is an image registry that anyone may read and write.
type Registry struct {
	*Process
	// Address starts the names of its images.
	Address string
}

// StartRegistry starts a registry for this test.
func StartRegistry(t testing.TB) *Registry {
	t.Helper()
	r := &Registry{Address: FreeAddress(t)}
	settings := fmt.Sprintf("{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: %q}}, "+
		"http: {addr: %q}}", TempDir(t), r.Address)
	r.Process = Start(t, Command{
		Program: "docker-registry", Args: []string{"serve", WriteFile(t, "config.yaml", settings)},
	})
	r.WaitHealthy(t, "http://"+r.Address+"/v2/")
	return r
}

// Push pushes an image that has no layers.
func (r *Registry) Push(t testing.TB, repository, tag string) {
	t.Helper()
	send := func(method, url, contentType, body string) (location string) {
		t.Helper()
		request, err := http.NewRequest(method, url, strings.NewReader(body))
		check(t, err)
		request.Header.Set("Content-Type", contentType)
		answer, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, answer.Body.Close())
		if answer.StatusCode/100 != 2 {
			t.Fatalf("%s %s: %s", method, url, answer.Status)
		}
		return answer.Header.Get("Location")
	}
	const config = `{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":[]}}`
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	root, digest := "http://"+r.Address+"/v2/"+repository, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(config)))
	upload := send(http.MethodPost, root+"/blobs/uploads/", "", "")
	send(http.MethodPut, upload+"&digest="+digest, "application/octet-stream", config)
	send(http.MethodPut, root+"/manifests/"+tag, manifestType, fmt.Sprintf(
		`{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":"application/vnd.oci.image.config.v1+json",`+
			`"digest":%q,"size":%d},"layers":[]}`, manifestType, digest, len(config)))
}
