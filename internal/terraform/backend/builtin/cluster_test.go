package builtin

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

// cluster serves whatever is put at a path, and is the one that KUBECONFIG names.
type cluster struct {
	url     string
	answers sync.Map
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{}
	c.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if answer, ok := c.answers.Load(r.URL.Path); ok && r.Method == http.MethodGet {
			_, _ = w.Write(answer.([]byte))
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
	}).URL
	t.Setenv("KUBECONFIG", writeFile(t, fmt.Sprintf("{current-context: c, clusters: [{name: c, cluster: {server: "+
		"%q}}], contexts: [{name: c, context: {cluster: c}}]}", c.url)))
	return c
}

func (c *cluster) putSecret(name string, labels map[string]string, pairs ...string) {
	data := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = []byte(pairs[i+1])
	}
	text, _ := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels}, "data": data})
	c.answers.Store("/api/v1/namespaces/apps/secrets/"+name, text)
}

func TestControllersSecrets(t *testing.T) {
	c := newCluster(t)
	c.putSecret("terranetes", nil, "ENDPOINT", "db", "ID", "4.65109e+06", "CODE", "1e3", "ZONES", "[a b]", "PASSWORD",
		"hunter2")
	c.putSecret("tofu-controller", nil, "endpoint", "5432", "id", "9007199254740993", "id__type", `"number"`, "zones",
		`[ "a" ]`, "zones__type", `["list", "string"]`)
	c.putSecret("crossplane", nil, "id", "1", "zones", `["a"]`, "password", "hunter2")
	c.putSecret("plain", nil)
	secret := func(format, more string) source {
		return newSource(t, "{secret: {namespace: apps, name: %s, format: %[1]s, public: [endpoint, id, code, "+
			"'zone*'], %s}, allow: {projects: [shop], namespaces: [apps, 'pr-*']}}", format, more)
	}
	secret("terranetes", "").want("", `CODE="1e3" ENDPOINT="db" ID="4651090" PASSWORD= ZONES="[a b]"`).
		wantRef(outputs.Ref{Namespace: "pr-7"}, "no state yet: Secret pr-7/terranetes").
		wantRef(outputs.Ref{Namespace: "kube-system"}, "allow.namespaces")
	secret("terranetes", "json: [password]").want("", `"PASSWORD" is not JSON`)
	secret("tofu-controller", "").want("", `endpoint="5432" id=9007199254740993 zones=["a"]`)
	secret("crossplane", "json: [zones]").want("", `id="1" password= zones=["a"]`)
	secret("plain", "").want("", "no state yet")
}

// Only a configuration that is entirely empty makes client-go turn to the pod's service account.
func TestWithNoKubeconfigThePodsAccountIsTried(t *testing.T) {
	newSource(t, "{secret: {namespace: apps, name: db, format: plain}}").want("", "there is no cluster to talk to")
	newSource(t, "{backend: kubernetes, config: {secret_suffix: net}}").want("", "there is no cluster to talk to")
}

func gzipped(text []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text)
	_ = w.Close()
	return packed.Bytes()
}

func TestKubernetesParts(t *testing.T) {
	c, packed := newCluster(t), string(gzipped([]byte(state)))
	c.putSecret("tfstate-whole-net", nil, "tfstate", packed[:40])
	c.putSecret("tfstate-whole-net-part-1", nil, "tfstate", packed[40:])
	c.putSecret("tfstate-whole-net-part-2", nil, "tfstate", "left over")
	c.putSecret("tfstate-torn-net", nil, "tfstate", packed[:len(packed)-4])
	c.putSecret("tfstate-pr-1-other-net", map[string]string{"tfstateWorkspace": "pr-1"}, "tfstate", packed)
	newSource(t, "{backend: kubernetes, config: {namespace: apps, secret_suffix: net}}").
		want("whole", masked).want("torn", "the state is unreachable").
		want("pr-1-other", "belongs to another workspace")
}

func TestFluxArtifacts(t *testing.T) {
	c := newCluster(t)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, text := range map[string]string{
		"./outputs.json": state, "net/main.tf": "terraform {\n backend \"http\" {}\n}",
		"prod.hcl": fmt.Sprintf("address = %q", c.url+"/state"),
	} {
		err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
		if _, writeErr := w.Write([]byte(text)); errors.Join(err, writeErr) != nil {
			t.Fatal(err, writeErr)
		}
	}
	_ = w.Close()
	packed := gzipped(archive.Bytes())
	suspended := false
	publish := func(ready string, digested []byte) {
		c.answers.Store("/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories/network",
			fmt.Appendf(nil,
				`{"spec": {"suspend": %t}, "status": {"conditions": [{"type": "Ready", "status": %q}],
				"artifact": {"url": %q, "digest": "sha256:%x"}}}`,
				suspended, ready, c.url+"/artifact", sha256.Sum256(digested)))
	}
	c.answers.Store("/artifact", packed)
	c.answers.Store("/state", []byte(state))
	flux := func(path, more string) source {
		return newSource(t, "{flux: {namespace: flux-system, gitRepository: network, backendConfig: [../prod.hcl], "+
			"path: %s}}\n%s", path, more)
	}
	file := flux("outputs.json", "").want("", "no state yet: GitRepository flux-system/network")
	publish("True", packed)
	file.want("", masked)
	flux("absent.json", "").want("", "has no file or root module at absent.json")

	entry := func(allow string) string {
		return fmt.Sprintf("  state: {backend: http, config: {address: %q}, allowSensitive: true, allow: %s}",
			c.url+"/state", allow)
	}
	flux("./net", "").want("", "none of the operator's sources")
	flux("./net", entry("{projects: [platform]}")).want("", `project "shop" may not use it`)
	flux("./net", entry("{projects: [shop]}")).want("", masked)
	flux("./net", entry("{projects: [shop], outputs: [big]}")).want("", "big=9007199254740993")

	publish("True", []byte("something else"))
	file.want("", "does not match its digest")
	publish("False", packed)
	file.want("", "is not ready")

	// Suspending a source leaves its conditions and its artifact as they were.
	suspended = true
	publish("True", packed)
	file.want("", "GitRepository flux-system/network is suspended")
}
