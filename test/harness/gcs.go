package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// GCS is fake-gcs-server, an emulator of Google Cloud Storage, with one bucket. It checks no credentials.
type GCS struct {
	*Process
	URL, Bucket string
	// Env keeps Google's SDK from looking for a real metadata server.
	Env []string
}

// StartGCS starts fake-gcs-server for this test.
func StartGCS(t testing.TB) *GCS {
	t.Helper()
	data, address := TempDir(t), FreeAddress(t)
	g := &GCS{URL: "http://" + address, Bucket: "state", Env: []string{"GCE_METADATA_HOST=" + address}}
	// It starts with a bucket for each directory.
	check(t, os.Mkdir(filepath.Join(data, g.Bucket), 0o755))
	g.Process = Start(t, Command{Program: "fake-gcs-server", Args: []string{
		"-scheme=http", "-host=127.0.0.1", "-port=" + Port(address),
		"-public-host=" + address, "-external-url=" + g.URL,
		"-backend=memory", "-data=" + data,
	}})
	g.WaitHealthy(t, g.URL+"/storage/v1/b/"+g.Bucket)
	return g
}

// Backend returns the settings of a gcs backend whose states are under prefix. With a token among
// them, no SDK looks for credentials.
func (g *GCS) Backend(prefix string) string {
	return Object{
		"bucket": g.Bucket, "prefix": prefix,
		"storage_custom_endpoint": g.URL + "/storage/v1/", "access_token": "unchecked",
	}.String()
}
