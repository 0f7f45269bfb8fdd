package builtin

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	customerKey    = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	customerKeyMD5 = "hRasmdxgYDKV3nvbahU1MA=="
)

// serveState answers with the state, or with 304 if the caller has it.
func serveState(w http.ResponseWriter, r *http.Request, downloads *atomic.Int32) {
	if w.Header().Set("ETag", `"v1"`); r.Header.Get("If-None-Match") == `"v1"` {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	downloads.Add(1)
	_, _ = io.WriteString(w, state)
}

func wantOneDownload(t *testing.T, downloads *atomic.Int32) {
	t.Helper()
	if n := downloads.Load(); n != 1 {
		t.Errorf("an unchanged state was downloaded %d times", n)
	}
}

func TestS3(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code, message string) {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
		}
		signedBy := func(key string) bool {
			return strings.Contains(r.Header.Get("Authorization"), "Credential="+key+"/")
		}
		switch action := r.FormValue("Action"); {
		case action == "AssumeRole" && signedBy("USER") && r.FormValue("ExternalId") == "0123",
			r.FormValue("WebIdentityToken") == "jwt":
			_, _ = fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials>
				<AccessKeyId>READER</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
				</Credentials></%[1]sResult></%[1]sResponse>`, action)
		case !signedBy("READER"):
			refuse(403, "AccessDenied", "")
		case !strings.HasPrefix(r.URL.Path, "/state/"):
			refuse(404, "NoSuchBucket", "")
		case r.URL.Path == "/state/sealed" &&
			r.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key-Md5") != customerKeyMD5:
			refuse(400, "InvalidRequest", "The object was stored using a form of Server Side Encryption.")
		case strings.Contains(" /state/k /state/sealed /state/env:/a/k /state/ws/b/k /state/c/k ", " "+r.URL.Path+" "):
			serveState(w, r, &downloads)
		default:
			refuse(404, "NoSuchKey", "")
		}
	})
	s3 := func(settings string, args ...any) source {
		return newSource(t, "{backend: s3, config: {region: eu-west-3, endpoint: %q, sts_endpoint: %[1]q, "+
			"force_path_style: true, %s}}", server.URL, fmt.Sprintf(settings, args...))
	}
	const reader = "bucket: state, access_key: READER, secret_key: s, "
	const user = "bucket: state, key: k, access_key: USER, secret_key: s, "
	const role = "role_arn: 'arn:aws:iam::123456789012:role/reader', "
	plain := s3(reader+"key: k, dynamodb_table: locks").want("", masked).want("", masked)
	wantOneDownload(t, &downloads)
	plain.want("a", masked).want("b", "no state yet: s3://state/env:/b/k")
	s3(reader+"key: k, workspace_key_prefix: ws").want("b", masked)
	s3(reader+"key: k, workspace_key_prefix: ''").want("c", masked)
	s3(reader+"key: sealed").want("", "the state is encrypted")
	s3(reader+"key: sealed, encrypt: true, sse_customer_key: "+customerKey).want("", masked)
	s3("bucket: typo, key: k, access_key: READER, secret_key: s").want("", "the bucket of s3://typo/k does not exist")
	s3(user).want("", "access denied")
	s3(user+role+"external_id: 0123").want("", masked)
	s3(user+"assume_role: {"+role+"external_id: 0123}").want("", masked)
	s3(user+"assume_role: {"+role+"}").want("", "access denied: cannot get AWS credentials")
	s3("bucket: state, key: k, assume_role_with_web_identity: {"+role+"web_identity_token_file: %q}",
		writeFile(t, "jwt")).want("", masked)
	s3("bucket: state, key: k, profile: ci, shared_credentials_files: [%q]",
		writeFile(t, "[ci]\naws_access_key_id = READER\naws_secret_access_key = s\n")).want("", masked)
	s3("bucket: state, key: k").want("", "access denied: cannot get AWS credentials")
}

func TestGCS(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, message string) {
			http.Error(w, fmt.Sprintf(`{"error": {"code": %d, "message": %q}}`, status, message), status)
		}
		object, inBucket := strings.CutPrefix(r.URL.Path, "/storage/v1/b/state/o/")
		sealed, media := object == "net/sealed.tfstate", r.FormValue("alt") == "media"
		switch {
		case r.Header.Get("Authorization") != "Bearer token":
			refuse(403, "no storage.objects.get access")
		case !inBucket:
			refuse(404, "The specified bucket does not exist.")
		case object != "net/default.tfstate" && !sealed:
			refuse(404, "No such object")
		case sealed && !media:
			_, _ = io.WriteString(w, `{"generation": "7", "customerEncryption": {"keySha256": "a2V5"}}`)
		case !media:
			_, _ = io.WriteString(w, `{"generation": "7"}`)
		case sealed && r.Header.Get("X-Goog-Encryption-Key") != customerKey:
			refuse(400, "The target object is encrypted by a customer-supplied encryption key.")
		default:
			serveState(w, r, &downloads)
		}
	})
	gcs := func(settings string) source {
		return newSource(t, "{backend: gcs, config: {storage_custom_endpoint: %q, prefix: /net/, %s}}",
			server.URL+"/storage/v1/", settings)
	}
	gcs("bucket: state, access_token: token").want("", masked).want("", masked).
		want("pr-7", "no state yet: gs://state/net/pr-7.tfstate").want("sealed", "the state is encrypted")
	wantOneDownload(t, &downloads)
	gcs("bucket: state, access_token: token, encryption_key: "+customerKey).want("sealed", masked)
	gcs("bucket: state, access_token: hunter2").want("", "access denied")
	gcs("bucket: typo, access_token: token").want("", "the bucket of gs://typo/net/default.tfstate does not exist")
}

func TestHTTPHeadersDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token")+r.Header.Get("Authorization") == "" {
			_, _ = io.WriteString(w, state)
		}
	})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token") == "hunter2" {
			http.Redirect(w, r, storage.URL, http.StatusFound)
		}
	})
	newSource(t, "{backend: http, config: {address: %q, username: u, headers: {Private-Token: hunter2}}}", server.URL).
		want("", masked).want("pr-7", "has no workspaces")
}

func TestConsulAddressAndTokenAreReadAsTerraformReadsThem(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/consul/v1/kv/infra" || r.Header.Get("X-Consul-Token") != "hunter2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, state)
	})
	t.Setenv("CONSUL_HTTP_TOKEN", "another")
	t.Setenv("CONSUL_HTTP_TOKEN_FILE", writeFile(t, "hunter2\n"))
	const source = "{backend: consul, config: {path: infra, address: %q, access_token: %q}}"
	newSource(t, source, server.URL+"/consul/", "").want("", masked)
	newSource(t, source, server.URL+"/consul", "third").want("", "access denied")
	newSource(t, source, "unix://"+t.TempDir()+"/consul.sock", "").want("", "address names a Unix socket")
}
