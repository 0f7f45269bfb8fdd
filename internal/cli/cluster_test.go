package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bowline/bowline/internal/manifest"
)

// serveCluster is the command "cluster FILE". It lists the objects that the file has at each request, as the API server
// of the context hub.
func serveCluster(ts *testscript.TestScript, _ bool, args []string) {
	file := ts.MkAbs(args[0])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := os.ReadFile(file)
		docs, err := manifest.Parse(text)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		items, name := []any{}, strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
		for _, doc := range docs {
			object, _ := doc.(manifest.Map)
			if strings.ToLower(manifest.String(object, "kind"))+"s" == path.Base(r.URL.Path) &&
				(name == "" || name == manifest.String(object, "metadata", "name")) {
				items = append(items, object)
			}
		}
		answer := map[string]manifest.Map{"/version": {"gitVersion": "v1.35.0"}, "/api": {}, "/apis": {}}[r.URL.Path]
		if answer == nil {
			answer = manifest.Map{"apiVersion": "v1", "kind": "List", "items": items}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	}))
	ts.Defer(server.Close)
	ts.Setenv("KUBECONFIG", file+".kubeconfig")
	ts.Check(os.WriteFile(file+".kubeconfig", fmt.Appendf(nil, `{apiVersion: v1, kind: Config,
clusters: [{name: hub, cluster: {server: %q}}], contexts: [{name: hub, context: {cluster: hub}}]}`, server.URL), 0o600))
}
