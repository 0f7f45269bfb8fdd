package builtin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// serverSources has a source for each backend that speaks HTTP. URL and HOST stand for the server.
var serverSources = map[string]string{
	"http":    "{address: URL}",
	"s3":      "{endpoint: URL, use_path_style: true, region: r, bucket: b, key: k, access_key: a, secret_key: s}",
	"gcs":     "{storage_custom_endpoint: URL, bucket: b, access_token: t}",
	"azurerm": "{blob_endpoint: URL, storage_account_name: a, container_name: c, key: k, sas_token: sig=s}",
	"consul":  "{address: URL, path: p}",

	"kubernetes": "{host: URL, secret_suffix: s}",
	"remote":     "{hostname: HOST, organization: o, token: t, workspaces: {name: w}}",
	"cloud":      "{hostname: HOST, organization: o, token: t, workspaces: {name: w}}",
}

// sourceAnswering returns a source whose server gives one answer to every request but service discovery.
func sourceAnswering(t *testing.T, backend, answer string) source {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/terraform.json" {
			_, _ = io.WriteString(w, `{"tfe.v2": "/api/v2/"}`)
		} else {
			_, _ = io.WriteString(w, answer)
		}
	})
	fill := strings.NewReplacer("URL", fmt.Sprintf("%q", server.URL), "HOST", fmt.Sprintf("%q", server.Listener.Addr()))
	return newSource(t, "{backend: %s, config: %s}", backend, fill.Replace(serverSources[backend]))
}

func TestAGatewaysAnswerIsNeitherAStateNorAMissingOne(t *testing.T) {
	t.Parallel()
	for backend := range serverSources {
		for _, answer := range []string{
			`{}`, `{"message": "ok"}`, `{"result": {"value": null}}`, `{"version": 4, "outputs": null}`,
			`{"status": "ok"}`,
		} {
			s := sourceAnswering(t, backend, answer)
			session := s.reader.Session(s.op, sources.Scope{Caller: config.Caller{Person: true}})
			set, err := session.Outputs(t.Context(), outputs.Ref{Name: "infra"})
			if err == nil || outputs.KindOf(err) != nil {
				t.Errorf("%s, for %s: got %v, %v", backend, answer, set, err)
			}
		}
	}
}

func TestNoOutputsAreNoError(t *testing.T) {
	t.Parallel()
	const empty = `{"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "l",
"outputs": {}, "resources": []}`
	for _, backend := range []string{"http", "s3", "gcs", "azurerm", "consul"} {
		sourceAnswering(t, backend, empty).want("", "")
	}
	secret, _ := json.Marshal(map[string]map[string][]byte{"metadata": {}, "data": {"tfstate": gzipped([]byte(empty))}})
	sourceAnswering(t, "kubernetes", string(secret)).want("", "")
	newSource(t, "{backend: local, config: {path: %q}}", writeFile(t, "{}\n")).want("", "")
}

func TestAServerMayHoldSavedOutputs(t *testing.T) {
	t.Parallel()
	sourceAnswering(t, "http", `{"port": {"sensitive": false, "type": "number", "value": 5432}}`).want("", "port=5432")
}
