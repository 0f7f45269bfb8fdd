package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind is the kubernetes backend.
var Kind = backend.Kind{
	Name:     "kubernetes",
	Place:    map[string]string{"secret_suffix": "", "namespace": "default"},
	Server:   func(s backend.Settings) string { return s.Text("host") },
	Required: []string{"secret_suffix"},
	Optional: strings.Fields(`in_cluster_config host username insecure client_certificate cluster_ca_certificate config_path config_paths
		config_context config_context_auth_info config_context_cluster exec.api_version exec.command exec.args`),
	Secret:  []string{"token", "password", "client_key", "exec.env"},
	Ignored: []string{"labels", "load_config_file"},
	Open: func(_ context.Context, s backend.Settings) (backend.Backend, error) {
		cluster, err := connect(s)
		return states{cluster, cmp.Or(s.Text("namespace", "KUBE_NAMESPACE"), "default"), s.Text("secret_suffix")}, err
	},
}

type states struct {
	api
	namespace, suffix string
}

func (s states) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	name := "tfstate-" + r.Workspace + "-" + s.suffix
	first, err := s.secret(ctx, s.namespace, name)
	if err != nil {
		return nil, err
	}
	// Workspace a-b with suffix c has the same name as workspace a with suffix b-c, which may be someone else's.
	if workspace := first.Metadata.Labels["tfstateWorkspace"]; workspace != "" && workspace != r.Workspace {
		return nil, outputs.Errorf(outputs.ErrDenied, "Secret %s/%s belongs to another workspace and secret_suffix", s.namespace, name)
	}
	// The serial is in the first part, so that part changes whenever any does.
	version := first.Metadata.UID + " " + first.Metadata.ResourceVersion
	if version == r.Known {
		return nil, backend.ErrUnchanged
	}
	// Parts are fetched by name as the gzip stream needs them, which takes no right to list Secrets.
	part := -1
	plain, err := backend.Gunzip(&backend.Chunks{Next: func() ([]byte, error) {
		if part++; part == 0 {
			return first.Data["tfstate"], nil
		}
		next, err := s.secret(ctx, s.namespace, fmt.Sprintf("%s-part-%d", name, part))
		if errors.Is(err, outputs.ErrNoState) {
			err = io.EOF
		}
		return next.Data["tfstate"], err
	}})
	return &backend.State{Body: io.NopCloser(plain), Version: version}, err
}
