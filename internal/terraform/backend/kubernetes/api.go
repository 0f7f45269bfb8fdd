// Package kubernetes reads what is kept in a cluster: the state of Terraform's kubernetes backend,
// the Secrets that Terraform controllers write, and the artifacts of Flux. It only ever gets single objects.
package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

type api struct {
	client *http.Client
	host   string
}

// connect follows the settings of a kubernetes backend block. With none, it finds the cluster as kubectl does, or is in it.
func connect(s backend.Settings) (api, error) {
	config, err := restConfig(s)
	if clientcmd.IsEmptyConfig(err) || errors.Is(err, rest.ErrNotInCluster) {
		return api{}, errors.New("there is no cluster to talk to; set KUBECONFIG, or in a pod mount a service account token")
	} else if err != nil {
		return api{}, fmt.Errorf("cannot load the cluster's configuration: %w", err)
	}
	config.Timeout = backend.AnswerTimeout
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return api{}, err
	}
	host, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return api{}, err
	}
	return api{client, strings.TrimSuffix(host.String(), "/")}, nil
}

func restConfig(s backend.Settings) (*rest.Config, error) {
	if s.Bool("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG") {
		return rest.InClusterConfig()
	}
	overrides := &clientcmd.ConfigOverrides{
		CurrentContext: s.Text("config_context", "KUBE_CTX"),
		Context:        clientcmdapi.Context{Cluster: s.Text("config_context_cluster", "KUBE_CTX_CLUSTER"), AuthInfo: s.Text("config_context_auth_info", "KUBE_CTX_AUTH_INFO")},
		ClusterInfo: clientcmdapi.Cluster{
			Server: s.Text("host", "KUBE_HOST"), InsecureSkipTLSVerify: s.Bool("insecure", "KUBE_INSECURE"),
			CertificateAuthorityData: []byte(s.Text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token: s.Text("token", "KUBE_TOKEN"), Username: s.Text("username", "KUBE_USER"), Password: s.Text("password", "KUBE_PASSWORD"),
			ClientCertificateData: []byte(s.Text("client_certificate", "KUBE_CLIENT_CERT_DATA")), ClientKeyData: []byte(s.Text("client_key", "KUBE_CLIENT_KEY_DATA")),
		},
	}
	if server := &overrides.ClusterInfo.Server; *server != "" && !strings.Contains(*server, "://") {
		*server = "https://" + *server
	}
	if command := s.Text("exec.command"); command != "" {
		plugin := &clientcmdapi.ExecConfig{APIVersion: s.Text("exec.api_version"), Command: command, Args: s.List("exec.args"), InteractiveMode: clientcmdapi.NeverExecInteractiveMode}
		for name, value := range s.Map("exec.env") {
			plugin.Env = append(plugin.Env, clientcmdapi.ExecEnvVar{Name: name, Value: value})
		}
		overrides.AuthInfo.Exec = plugin
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: backend.Path(s.Text("config_path", "KUBE_CONFIG_PATH"))}
	paths := s.List("config_paths")
	if paths == nil {
		paths = filepath.SplitList(s.Text("", "KUBE_CONFIG_PATHS"))
	}
	for _, path := range paths {
		rules.Precedence = append(rules.Precedence, backend.Path(path))
	}
	// A block that names a host must not have the usual kubeconfig's credentials sent there.
	if len(paths) == 0 && cmp.Or(rules.ExplicitPath, overrides.ClusterInfo.Server) == "" {
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides).ClientConfig()
	}
	loaded, err := rules.Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*loaded, overrides.CurrentContext, overrides, nil).ClientConfig()
}

// object names one namespaced object.
type object struct {
	prefix, resource, kind, namespace, name string
}

func (o object) String() string { return o.kind + " " + o.namespace + "/" + o.name }

func (a api) get(ctx context.Context, o object, into any) error {
	address := a.host + o.prefix + "/namespaces/" + url.PathEscape(o.namespace) + "/" + o.resource + "/" + url.PathEscape(o.name)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := backend.Get(a.client, req, o.String())
	if errors.Is(err, outputs.ErrDenied) {
		return outputs.Errorf(outputs.ErrDenied, "the cluster refused to give %s; Bowline's account needs the right to get it", o)
	} else if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	var text json.RawMessage
	if json.NewDecoder(resp.Body).Decode(&text) != nil {
		return outputs.Errorf(outputs.ErrUnreachable, "the answer for %s is not a whole object", o)
	}
	// A proxy's own JSON would otherwise pass for an object that holds nothing yet.
	var parts struct{ Metadata, Data, Status *struct{} }
	if errors.Join(json.Unmarshal(text, &parts), json.Unmarshal(text, into)) != nil ||
		cmp.Or(parts.Metadata, parts.Data, parts.Status) == nil {
		return fmt.Errorf("the answer for %s is not a Kubernetes object; check the cluster's address", o)
	}
	return nil
}

type secret struct {
	Metadata struct {
		UID, ResourceVersion string
		Labels               map[string]string
	}
	Data map[string][]byte
}

func (a api) secret(ctx context.Context, namespace, name string) (found secret, err error) {
	err = a.get(ctx, object{"/api/v1", "secrets", "Secret", namespace, name}, &found)
	return found, err
}
