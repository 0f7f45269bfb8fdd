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
		signedBy := func(key string) bool { return strings.Contains(r.Header.Get("Authorization"), "Credential="+key+"/") }
		switch action := r.FormValue("Action"); {
		case action == "AssumeRole" && signedBy("USER") && r.FormValue("ExternalId") == "0123", r.FormValue("WebIdentityToken") == "jwt":
			_, _ = fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials><AccessKeyId>READER</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action)
		case !signedBy("READER"):
			refuse(403, "AccessDenied", "")
		case !strings.HasPrefix(r.URL.Path, "/state/"):
			refuse(404, "NoSuchBucket", "")
		case r.URL.Path == "/state/sealed" && r.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key-Md5") != customerKeyMD5:
			refuse(400, "InvalidRequest", "The object was stored using a form of Server Side Encryption.")
		case strings.Contains(" /state/k /state/sealed /state/env:/a/k /state/ws/b/k /state/c/k ", " "+r.URL.Path+" "):
			serveState(w, r, &downloads)
		default:
			refuse(404, "NoSuchKey", "")
		}
	})
	s3 := func(settings string, args ...any) source {
		return newSource(t, "{backend: s3, config: {region: eu-west-3, endpoint: %q, sts_endpoint: %[1]q, force_path_style: true, %s}}", server.URL, fmt.Sprintf(settings, args...))
	}
	const reader, user = "bucket: state, access_key: READER, secret_key: s, ", "bucket: state, key: k, access_key: USER, secret_key: s, "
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
	s3("bucket: state, key: k, assume_role_with_web_identity: {"+role+"web_identity_token_file: %q}", writeFile(t, "jwt")).want("", masked)
	s3("bucket: state, key: k, profile: ci, shared_credentials_files: [%q]", writeFile(t, "[ci]\naws_access_key_id = READER\naws_secret_access_key = s\n")).want("", masked)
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
		return newSource(t, "{backend: gcs, config: {storage_custom_endpoint: %q, prefix: /net/, %s}}", server.URL+"/storage/v1/", settings)
	}
	gcs("bucket: state, access_token: token").want("", masked).want("", masked).
		want("pr-7", "no state yet: gs://state/net/pr-7.tfstate").want("sealed", "the state is encrypted")
	wantOneDownload(t, &downloads)
	gcs("bucket: state, access_token: token, encryption_key: "+customerKey).want("sealed", masked)
	gcs("bucket: state, access_token: hunter2").want("", "access denied")
	gcs("bucket: typo, access_token: token").want("", "the bucket of gs://typo/net/default.tfstate does not exist")
}

func TestAzure(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code string) {
			w.Header().Set("X-Ms-Error-Code", code)
			w.WriteHeader(status)
		}
		switch {
		case r.FormValue("sig") != "signed" && !strings.HasPrefix(r.Header.Get("Authorization"), "SharedKey acme:"):
			refuse(403, "AuthenticationFailed")
		case r.URL.Path == "/state/prod/net.tfstate" || r.URL.Path == "/state/prod/net.tfstateenv:pr-7":
			serveState(w, r, &downloads)
		case strings.HasPrefix(r.URL.Path, "/state/"):
			refuse(404, "BlobNotFound")
		default:
			refuse(404, "ContainerNotFound")
		}
	})
	azure := func(settings string) source {
		return newSource(t, "{backend: azurerm, config: {blob_endpoint: %q, storage_account_name: acme, key: prod/net.tfstate, %s}}", server.URL, settings)
	}
	keyed := azure("container_name: state, access_key: "+customerKey).want("", masked).want("", masked)
	wantOneDownload(t, &downloads)
	keyed.want("pr-7", masked).want("pr-8", "no state yet")
	azure("container_name: state, sas_token: '?sv=1&sig=signed'").want("", masked)
	azure("container_name: state, sas_token: 'sig=hunter2'").want("", "access denied")
	azure("container_name: typo, sas_token: 'sig=signed'").want("", "ContainerNotFound")
}

func TestHCP(t *testing.T) {
	t.Parallel()
	var downloads, reveals atomic.Int32
	archive := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another host")
		}
		serveState(w, r, &downloads)
	})
	const password = `{"id": "wsout-2", "attributes": {"name": "password", "sensitive": true, "detailed-type": "string", "value": %s}}`
	answers := map[string]string{
		"/.well-known/terraform.json":                           `{"tfe.v2": "/api/v2/", "modules.v1": "/x/"}`,
		"/api/v2/organizations/acme/workspaces/net-prod":        `{"data": {"id": "ws-1"}}`,
		"/api/v2/organizations/acme/workspaces/old":             `{"data": {"id": "ws-2"}}`,
		"/api/v2/organizations/acme/workspaces/new":             `{"data": {"id": "ws-3"}}`,
		"/api/v2/workspaces/ws-1/current-state-version-outputs": `{"data": [{"id": "wsout-1", "attributes": {"name": "big", "detailed-type": "number", "value": 9007199254740993}}], "links": {"next": "/page2"}}`,
		"/page2":                                `{"data": [` + fmt.Sprintf(password, "null") + `], "links": {"next": null}}`,
		"/api/v2/state-version-outputs/wsout-2": `{"data": ` + fmt.Sprintf(password, `"hunter2"`) + `}`,
		"/api/v2/workspaces/ws-2/current-state-version-outputs": `{"data": [{"id": "wsout-3", "attributes": {"name": "big", "value": "untyped"}}]}`,
		"/api/v2/workspaces/ws-2/current-state-version":         `{"data": {"id": "sv-1", "attributes": {"hosted-state-download-url": "` + archive.URL + `/hunter2"}}}`,
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/state-version-outputs/") {
			reveals.Add(1)
		}
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answers[r.URL.Path])
	})
	hcp := func(entry, settings string) source {
		return newSource(t, "{%s, config: {hostname: %q, organization: acme, %s}}", entry, server.Listener.Addr(), settings)
	}
	hcp("backend: remote", "token: token, workspaces: {name: old}").want("", masked).want("", masked).want("other", "fixes the workspace")
	wantOneDownload(t, &downloads)
	hcp("backend: remote", "token: token, workspaces: {prefix: net-}").want("prod", masked).want("", "no workspace is named")
	hcp("backend: cloud", "token: token, workspaces: {tags: [net]}").want("net-prod", masked).want("old", masked).want("new", "no state yet").want("absent", "no state yet")
	if reveals.Load() != 0 {
		t.Error("a sensitive value was fetched for nothing")
	}
	hcp("backend: cloud, allowSensitive: true", "token: token, workspaces: {name: net-prod}").want("", masked+`"hunter2"`)
	hcp("backend: cloud", "token: hunter2, workspaces: {name: old}").want("", "access denied")
	hcp("backend: cloud", "workspaces: {name: old}").want("", "there is no token")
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
	newSource(t, "{backend: http, config: {address: %q, username: u, headers: {Private-Token: hunter2}}}", server.URL).want("", masked).want("pr-7", "has no workspaces")
}
