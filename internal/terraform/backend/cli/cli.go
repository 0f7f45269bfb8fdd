// Package cli has terraform or tofu read what Bowline cannot: state under another kind of key, and
// other backends. Each read works in a scratch directory that holds no repository's code.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/scratch"
	"github.com/bowline/bowline/internal/terraform"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Kind reads the operator's sources that have exec. Its settings are program, backend, config and encryption.
var Kind = backend.Kind{Name: "exec", Open: open}

type program struct {
	settings backend.Settings
	// native fetches the state where Bowline can. The program then only decrypts a copy, so it never
	// meets the backends in which merely opening a missing state creates one.
	native backend.Backend
}

func open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	p := program{settings: s}
	var err error
	if kind, ok := backend.Lookup(s.Text("backend")); ok && config.IsNativeBackend(kind.Name) {
		p.native, err = kind.Connect(ctx, s["config"].Block)
	}
	return p, err
}

func (p program) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	dir, err := scratch.Dir("bowline-exec-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tf, err := terraform.New(p.settings.Text("program"), dir)
	if err != nil {
		return nil, err
	}
	if err := tf.SetEnv(p.environment()); err != nil {
		return nil, err
	}
	state := &backend.State{}
	if p.native == nil {
		err = p.connect(ctx, tf, r.Workspace)
	} else if state, err = p.native.Read(ctx, r); err == nil && state.Body != nil {
		err = saveCopy(state.Body, filepath.Join(dir, "terraform.tfstate"))
	} else {
		return state, err
	}
	if err != nil {
		return nil, err
	}
	listed, err := tf.Output(ctx)
	switch {
	case err != nil:
		return nil, p.failed("output", err)
	case len(listed) == 0 && p.native == nil:
		// The program says the same of a missing state as of one without outputs.
		return nil, outputs.Errorf(outputs.ErrNoState, "workspace %s has no outputs", r.Workspace)
	}
	text, err := json.Marshal(listed)
	return &backend.State{Body: io.NopCloser(bytes.NewReader(text)), IsFile: true, Version: state.Version}, err
}

func (p program) environment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	env["CHECKPOINT_DISABLE"], env["TF_DATA_DIR"] = "1", ".terraform"
	if encryption := p.settings.Text("encryption"); encryption != "" {
		env["TF_ENCRYPTION"] = encryption
	}
	return tfexec.CleanEnv(env)
}

func saveCopy(body io.ReadCloser, path string) error {
	defer func() { _ = body.Close() }()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(body, outputs.MaxStateSize))
	switch err := errors.Join(err, file.Close()); {
	case err != nil:
		return backend.Unreachable("the download broke off", err)
	case size == 0:
		return outputs.Errorf(outputs.ErrNoState, "it is empty")
	}
	return nil
}

// connect initialises a module that has only the backend block, and selects a workspace that exists.
func (p program) connect(ctx context.Context, tf *tfexec.Terraform, workspace string) error {
	type object = map[string]any
	settings := object{p.settings.Text("backend"): asJSON(p.settings["config"].Block)}
	block, _ := json.Marshal(object{"terraform": object{"backend": settings}}) // It holds only strings.
	dir := tf.WorkingDir()
	if err := os.WriteFile(filepath.Join(dir, "backend.tf.json"), block, 0o600); err != nil {
		return err
	}
	// Init wants the providers that the state mentions. With none on offer it fails, but only after
	// it has set up the backend, and that is all that reading outputs needs.
	if err := tf.Init(ctx, tfexec.PluginDir(dir), tfexec.ForceCopy(false)); err != nil {
		if _, missing := os.Stat(filepath.Join(dir, ".terraform", "terraform.tfstate")); missing != nil {
			return p.failed("init", err)
		}
	}
	if workspace == backend.DefaultWorkspace {
		return nil
	}
	existing, _, err := tf.WorkspaceList(ctx)
	if err != nil {
		return p.failed("workspace list", err)
	}
	if !slices.Contains(existing, workspace) {
		return outputs.Errorf(outputs.ErrNoState, "workspace %s does not exist", workspace)
	}
	return p.failed("workspace select", tf.WorkspaceSelect(ctx, workspace))
}

func asJSON(s backend.Settings) map[string]any {
	fields := map[string]any{}
	for name, v := range s {
		switch {
		case v.Block != nil:
			fields[name] = asJSON(v.Block)
		case v.List != nil:
			fields[name] = v.List
		default:
			fields[name] = v.Text
		}
	}
	return fields
}

func (p program) failed(command string, err error) error {
	if err == nil {
		return nil
	}
	name := filepath.Base(p.settings.Text("program"))
	summary := fmt.Errorf("%s %s failed: %s", name, command, terraform.Summary(err))
	if text := strings.ToLower(err.Error()); strings.Contains(text, "encrypt") || strings.Contains(text, "decrypt") {
		return outputs.Errorf(outputs.ErrEncrypted, "%w; check encryption.configFile", summary)
	}
	return summary
}
