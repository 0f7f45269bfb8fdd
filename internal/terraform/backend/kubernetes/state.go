package kubernetes

import (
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
	Name:           "kubernetes",
	Place:          map[string]backend.PlaceSetting{"secret_suffix": {}, "namespace": namespace},
	Server:         host,
	ServerSettings: []string{"host"},
	Required:       []string{"secret_suffix"},
	Optional: strings.Fields(`in_cluster_config host username insecure client_certificate cluster_ca_certificate
		config_path config_paths config_context config_context_auth_info config_context_cluster
		exec.api_version exec.command exec.args`),
	// A proxy's address may hold its password.
	Secret:  []string{"token", "password", "client_key", "exec.env", "proxy_url"},
	Ignored: []string{"labels", "load_config_file"},
	Lists:   []string{"config_paths", "exec.args"},
	Maps:    []string{"exec.env"},
	InDir:   inDir,
	Open: func(_ context.Context, s backend.Settings) (backend.Backend, error) {
		cluster, err := connect(s)
		return states{cluster, namespace.Value(s, "namespace"), s.Text("secret_suffix")}, err
	},
}

var namespace = backend.PlaceSetting{Variable: "KUBE_NAMESPACE", Default: "default"}

func inDir(s backend.Settings, dir string) backend.Settings {
	// A command without a slash is looked for on PATH.
	if strings.Contains(s.Text("exec.command"), "/") {
		s = backend.FileSettings("exec.command")(s, dir)
	}
	return backend.FileSettings("config_path", "config_paths")(s, dir)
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
		return nil, outputs.Errorf(outputs.ErrDenied,
			"Secret %s/%s belongs to another workspace and secret_suffix", s.namespace, name)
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
