package harness

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
)

// MinIO is an S3 server with one bucket.
type MinIO struct {
	*Process
	URL, Bucket, AccessKey, SecretKey string
}

// StartMinIO starts a MinIO server for this test.
func StartMinIO(t testing.TB) *MinIO {
	t.Helper()
	data, address := TempDir(t), FreeAddress(t)
	m := &MinIO{URL: "http://" + address, Bucket: "state", AccessKey: "tester", SecretKey: rand.Text()}
	// On a single drive, a directory is a bucket.
	check(t, os.Mkdir(filepath.Join(data, m.Bucket), 0o755))
	m.Process = Start(t, Command{
		Program: "minio",
		Args:    []string{"server", "--quiet", "--address", address, data},
		Env: []string{
			"MINIO_ROOT_USER=" + m.AccessKey, "MINIO_ROOT_PASSWORD=" + m.SecretKey, "MINIO_BROWSER=off",
			"MINIO_UPDATE=off",
		},
	})
	m.WaitHealthy(t, m.URL+"/minio/health/cluster")
	return m
}

// Backend returns the settings of an s3 backend whose state is at key, as one line of JSON. They fit both a
// .tf.json file's backend block and a source's config in the operator's file.
func (m *MinIO) Backend(key string) string {
	return Object{
		"bucket": m.Bucket, "key": key, "region": "us-east-1",
		"endpoints": Object{"s3": m.URL}, "use_path_style": true,
		"access_key": m.AccessKey, "secret_key": m.SecretKey,
		"skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true,
	}.String()
}
