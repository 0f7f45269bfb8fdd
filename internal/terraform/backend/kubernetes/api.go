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
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

type api struct {
	client *http.Client
	host   string
}

// connect follows the settings of a kubernetes backend block.
// With none, it finds the cluster as kubectl does, or is in it.
func connect(s backend.Settings) (api, error) {
	config, err := restConfig(s)
	if clientcmd.IsEmptyConfig(err) || errors.Is(err, rest.ErrNotInCluster) {
		return api{}, errors.New("there is no cluster to talk to; " +
			"set KUBECONFIG, or in a pod mount a service account token")
	} else if err != nil {
		return api{}, fmt.Errorf("cannot load the cluster's configuration: %w", err)
	}
	if proxy := s.Text("proxy_url", "KUBE_PROXY_URL"); proxy != "" {
		address, err := url.Parse(proxy)
		if err != nil || address.Host == "" {
			return api{}, errors.New("proxy_url must look like http://HOST:PORT")
		}
		config.Proxy = http.ProxyURL(address)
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

// object names one namespaced object.
type object struct {
	prefix, resource, kind, namespace, name string
}

func (o object) String() string { return o.kind + " " + o.namespace + "/" + o.name }

func (a api) get(ctx context.Context, o object, into any) error {
	address := a.host + o.prefix + "/namespaces/" + url.PathEscape(o.namespace) +
		"/" + o.resource + "/" + url.PathEscape(o.name)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := backend.Get(a.client, req, o.String())
	if errors.Is(err, outputs.ErrDenied) {
		return outputs.Errorf(outputs.ErrDenied,
			"the cluster refused to give %s; Bowline's account needs the right to get it", o)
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
