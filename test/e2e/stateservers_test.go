package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// stateServer is a real server for one type of backend. Each function gives the settings for a state
// of some name: with the right to write it, to read it only, and with no right to it.
type stateServer struct {
	// stranger is nil for a server that checks no credentials.
	writer, reader, stranger func(name string) string
	// env is what a program needs to reach the server.
	env []string
}

// extend adds fields to a JSON object, or replaces them.
func extend(t *testing.T, object string, fields harness.Object) string {
	extended := harness.ParseObjects(t, object)[0]
	for name, value := range fields {
		extended[name] = value
	}
	return extended.String()
}

func startS3State(t *testing.T) stateServer {
	minio := harness.StartMinIO(t)
	assuming := func(action string) func(string) string {
		return func(name string) string {
			return extend(t, minio.Backend(name), harness.Object{
				"dynamodb_table": "locks", "endpoints": harness.Object{"s3": minio.URL, "sts": minio.URL},
				"assume_role": harness.Object{
					"role_arn": "arn:aws:iam::123456789012:role/reader",
					"policy": fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", `+
						`"Action": [%s], "Resource": ["arn:aws:s3:::*"]}]}`, action),
				},
			})
		}
	}
	return stateServer{
		writer: minio.Backend, reader: assuming(`"s3:GetObject", "s3:ListBucket"`),
		stranger: assuming(`"s3:GetBucketLocation"`),
	}
}

func startAzureState(t *testing.T) stateServer {
	azurite := harness.StartAzurite(t)
	with := func(settings harness.Object) func(string) string {
		return func(name string) string { return extend(t, azurite.Backend("net/"+name), settings) }
	}
	return stateServer{
		writer:   with(harness.Object{"access_key": azurite.Key}),
		reader:   with(harness.Object{"blob_endpoint": azurite.URL, "sas_token": azurite.SAS(t, "r")}),
		stranger: with(harness.Object{"blob_endpoint": azurite.URL, "sas_token": azurite.SAS(t, "l")}),
		env:      azurite.Env,
	}
}

func startGCSState(t *testing.T) stateServer {
	gcs := harness.StartGCS(t)
	return stateServer{writer: gcs.Backend, reader: gcs.Backend, env: gcs.Env}
}

func startPostgresState(t *testing.T) stateServer {
	// PostgreSQL does not run as root, and another user cannot enter the harness's directories.
	data, err := os.MkdirTemp("", "e2e-postgres")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	unprivileged := func(program string, args ...string) harness.Command {
		if os.Getuid() != 0 {
			return harness.Command{Program: program, Args: args, Dir: data}
		}
		if err := os.Chown(data, 65534, 65534); err != nil {
			t.Fatal(err)
		}
		return harness.Command{
			Name:    program,
			Program: "setpriv",
			Args:    append([]string{"--reuid=65534", "--regid=65534", "--clear-groups", program}, args...),
			Dir:     data,
		}
	}
	harness.Run(t, unprivileged("initdb", "--no-sync", "--encoding=UTF8", "--username=admin", "--auth=trust", data))
	address := harness.FreeAddress(t)
	server := harness.Start(t,
		unprivileged("postgres", "-D", data, "-F", "-h", "127.0.0.1", "-p", harness.Port(address), "-k", ""))
	t.Cleanup(server.Stop)
	url := func(user string) string { return "postgres://" + user + "@" + address + "/postgres?sslmode=disable" }
	server.WaitUntil(t, "PostgreSQL to create users", func() error {
		const users = "CREATE USER reader IN ROLE pg_read_all_data; CREATE USER stranger"
		if result := harness.Try(t, harness.Command{
			Program: "psql", Args: []string{url("admin"), "-c", users},
		}); result.ExitCode != 0 {
			return fmt.Errorf("%s", result.Stderr)
		}
		return nil
	})
	as := func(user string) func(string) string {
		return func(name string) string { return harness.Object{"conn_str": url(user), "schema_name": name}.String() }
	}
	return stateServer{
		writer: as("admin"), reader: as("reader:" + harness.PlantSecret(t)),
		stranger: as("stranger:" + harness.PlantSecret(t)),
	}
}

func startConsulState(t *testing.T) stateServer {
	address, master := harness.FreeAddress(t), rand.Text()
	server := harness.Start(t, harness.Command{Program: "consul", Args: []string{"agent", "-dev", "-log-level=warn",
		"-bind=127.0.0.1", "-client=127.0.0.1", "-hcl", fmt.Sprintf(`
		ports { http = %s, server = %s, serf_lan = %s, serf_wan = -1, dns = -1, grpc = -1 }
		disable_update_check = true
		acl { enabled = true, default_policy = "deny", tokens { master = %q, agent = %[4]q } }`,
			harness.Port(address), harness.Port(harness.FreeAddress(t)),
			harness.Port(harness.FreeAddress(t)), master)}})
	consul := func(args ...string) harness.Command {
		return harness.Command{
			Program: "consul", Args: args, Env: []string{"CONSUL_HTTP_ADDR=" + address, "CONSUL_HTTP_TOKEN=" + master},
		}
	}
	server.WaitListening(t, address)
	server.WaitUntil(t, "Consul to create a policy", func() error {
		if result := harness.Try(t, consul("acl", "policy", "create", "-name=read",
			`-rules=key_prefix "" { policy = "read" }`)); result.ExitCode != 0 {
			return fmt.Errorf("%s", result.Stderr)
		}
		return nil
	})
	const reader = "00000000-0000-4000-8000-000000000001"
	harness.Run(t, consul("acl", "token", "create", "-policy-name=read", "-secret="+reader))
	with := func(token string) func(string) string {
		return func(name string) string {
			return harness.Object{
				"address":      address,
				"path":         "state/" + name,
				"access_token": token,
				"gzip":         name == "tofu",
				"lock":         false,
			}.String()
		}
	}
	return stateServer{writer: with(master), reader: with(reader), stranger: with(harness.PlantSecret(t))}
}

// secretReader returns the kubeconfig of an account that may get, and not list, a new namespace's Secrets.
func secretReader(t *testing.T, cluster *harness.Cluster, namespace string) string {
	cluster.Apply(t, strings.ReplaceAll(`
{apiVersion: v1, kind: Namespace, metadata: {name: NS}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: NS}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: NS}, rules: [
  {apiGroups: ["", source.toolkit.fluxcd.io], resources: [secrets, gitrepositories], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader}]}`, "NS", namespace))
	return cluster.KubeconfigFor(t, namespace, "reader")
}

func startKubernetesState(t *testing.T) stateServer {
	cluster, namespace := harness.Kubernetes(t), harness.UniqueName(t)
	reader := secretReader(t, cluster, namespace)
	with := func(kubeconfig string) func(string) string {
		return func(name string) string {
			return harness.Object{"config_path": kubeconfig, "namespace": namespace, "secret_suffix": name}.String()
		}
	}
	stranger := func(name string) string {
		return harness.Object{
			"host":                   cluster.URL,
			"cluster_ca_certificate": harness.ReadFile(t, cluster.CAFile),
			"token":                  harness.PlantSecret(t),
			"namespace":              namespace, "secret_suffix": name,
		}.String()
	}
	return stateServer{writer: with(cluster.Kubeconfig), reader: with(reader), stranger: stranger}
}

func startHTTPState(t *testing.T) stateServer {
	var states sync.Map
	password := harness.PlantSecret(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		state, exists := states.Load(r.URL.Path)
		switch user, given, _ := r.BasicAuth(); {
		case given != password || user == "stranger" || user == "reader" && r.Method != http.MethodGet:
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPost:
			body, _ := io.ReadAll(r.Body)
			states.Store(r.URL.Path, body)
		case exists:
			_, _ = w.Write(state.([]byte))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	as := func(user string) func(string) string {
		return func(name string) string {
			return harness.Object{"address": server.URL + "/" + name, "username": user, "password": password}.String()
		}
	}
	return stateServer{writer: as("writer"), reader: as("reader"), stranger: as("stranger")}
}
