package kubernetes

import (
	"cmp"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/bowline/bowline/internal/terraform/backend"
)

func host(s backend.Settings) string { return backend.AsURL(s.Text("host", "KUBE_HOST")) }

func restConfig(s backend.Settings) (*rest.Config, error) {
	overrides := overridesOf(s)
	if s.Bool("in_cluster_config", "KUBE_IN_CLUSTER_CONFIG") {
		pod, err := rest.InClusterConfig()
		if err != nil {
			return nil, err
		}
		return overridePod(pod, overrides), nil
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: backend.Path(s.Text("config_path", "KUBE_CONFIG_PATH"))}
	paths := s.List("config_paths")
	if paths == nil {
		paths = filepath.SplitList(os.Getenv("KUBE_CONFIG_PATHS"))
	}
	rules.Precedence = backend.Paths(paths)
	// A block that names a host must not have the usual kubeconfig's credentials sent there.
	if len(paths) == 0 && cmp.Or(rules.ExplicitPath, overrides.ClusterInfo.Server) == "" {
		rules = clientcmd.NewDefaultClientConfigLoadingRules()
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	}
	loaded, err := rules.Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*loaded, overrides.CurrentContext, overrides, nil).ClientConfig()
}

func overridesOf(s backend.Settings) *clientcmd.ConfigOverrides {
	overrides := &clientcmd.ConfigOverrides{
		CurrentContext: s.Text("config_context", "KUBE_CTX"),
		Context: clientcmdapi.Context{
			Cluster:  s.Text("config_context_cluster", "KUBE_CTX_CLUSTER"),
			AuthInfo: s.Text("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
		},
		ClusterInfo: clientcmdapi.Cluster{
			Server:                   host(s),
			InsecureSkipTLSVerify:    s.Bool("insecure", "KUBE_INSECURE"),
			CertificateAuthorityData: []byte(s.Text("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA")),
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token:                 s.Text("token", "KUBE_TOKEN"),
			Username:              s.Text("username", "KUBE_USER"),
			Password:              s.Text("password", "KUBE_PASSWORD"),
			ClientCertificateData: []byte(s.Text("client_certificate", "KUBE_CLIENT_CERT_DATA")),
			ClientKeyData:         []byte(s.Text("client_key", "KUBE_CLIENT_KEY_DATA")),
		},
	}
	if command := s.Text("exec.command"); command != "" {
		plugin := &clientcmdapi.ExecConfig{
			APIVersion: s.Text("exec.api_version"), Command: command, Args: s.List("exec.args"),
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for name, value := range s.Map("exec.env") {
			plugin.Env = append(plugin.Env, clientcmdapi.ExecEnvVar{Name: name, Value: value})
		}
		overrides.AuthInfo.Exec = plugin
	}
	return overrides
}

// overridePod lets a block's server and certificates beat the pod's own, as Terraform does. There too
// the pod's token file beats the block's token.
func overridePod(pod *rest.Config, overrides *clientcmd.ConfigOverrides) *rest.Config {
	cluster, user := overrides.ClusterInfo, overrides.AuthInfo
	pod.Host = cmp.Or(cluster.Server, pod.Host)
	pod.CertData, pod.KeyData = user.ClientCertificateData, user.ClientKeyData
	if cluster.InsecureSkipTLSVerify || len(cluster.CertificateAuthorityData) > 0 {
		pod.CAFile, pod.CAData, pod.Insecure = "", cluster.CertificateAuthorityData, cluster.InsecureSkipTLSVerify
	}
	return pod
}
