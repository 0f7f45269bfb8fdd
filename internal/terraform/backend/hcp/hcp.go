// Package hcp reads from HCP Terraform and Terraform Enterprise, for the remote backend and the cloud block.
package hcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Remote and Cloud are the two spellings.
var Remote, Cloud = remote.kind(), cloud.kind()

// blockType is one of the two spellings.
type blockType string

const (
	remote blockType = "remote"
	cloud  blockType = "cloud"

	hostVariable, organizationVariable = "TF_CLOUD_HOSTNAME", "TF_CLOUD_ORGANIZATION"
)

func (b blockType) kind() backend.Kind {
	return backend.Kind{
		Name: string(b),
		Place: map[string]backend.PlaceSetting{
			"organization": {Variable: organizationVariable}, "workspaces.name": {}, "workspaces.prefix": {},
		},
		Server:           b.host,
		ServerSettings:   []string{"hostname"},
		HasDefaultServer: true,
		Optional:         []string{"hostname"},
		Secret:           []string{"token"},
		Ignored:          []string{"workspaces.tags", "workspaces.project"},
		FullWorkspace:    fullWorkspace,
		Open:             b.open,
	}
}

// host follows Terraform, whose remote backend reads no variables. Terraform would refuse a remote
// block without an organization, so there the variables are the only thing that can be meant.
func (b blockType) host(s backend.Settings) string {
	if b == remote && s.Text("organization") != "" {
		return plainHost(cmp.Or(s.Text("hostname"), defaultHost))
	}
	return plainHost(cmp.Or(s.Text("hostname", hostVariable), defaultHost))
}

// services are the names under which a server may announce the API, best first.
func (b blockType) services() []string {
	if b == remote {
		return []string{"tfe.v2.1", "tfe.v2", "state.v2"}
	}
	return []string{"tfe.v2"}
}

func (b blockType) open(ctx context.Context, s backend.Settings) (backend.Backend, error) {
	o := organization{settings: s, name: s.Text("organization", organizationVariable), wholeState: b == remote}
	host, other := b.host(s), plainHost(os.Getenv(hostVariable))
	switch {
	case o.name == "":
		return nil, fmt.Errorf("the %s backend needs organization", b)
	case s.Text("hostname") == "" && s.Text("token") != "" && other != "" && other != host:
		// The token may be the other server's, and must then not be sent to this one.
		return nil, fmt.Errorf("the remote backend does not read %s; set hostname to the token's server", hostVariable)
	}
	var err error
	o.api, err = connect(ctx, host, s.Text("token"), b.services())
	return o, err
}

// fullWorkspace adds workspaces.prefix to a name that does not have it already.
func fullWorkspace(s backend.Settings, name string) string {
	if name == backend.DefaultWorkspace {
		return name
	}
	prefix := s.Text("workspaces.prefix")
	return prefix + strings.TrimPrefix(name, prefix)
}

type organization struct {
	*api
	settings backend.Settings
	name     string
	// wholeState follows the CLI: remote downloads the state, which also suits other servers of
	// this protocol, and cloud asks for the outputs alone.
	wholeState bool
}

func (o organization) workspaceName(asked string) (string, error) {
	fixed := o.settings.Text("workspaces.name")
	switch {
	case fixed != "" && (asked == backend.DefaultWorkspace || asked == fixed):
		return fixed, nil
	case fixed != "":
		return "", errors.New("workspaces.name fixes the workspace; " +
			"to choose one, use workspaces.prefix or workspaces.tags")
	case asked == backend.DefaultWorkspace:
		return "", errors.New("no workspace is named; set workspaces.name, or give the source a workspace")
	}
	return fullWorkspace(o.settings, asked), nil
}

func (o organization) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	name, err := o.workspaceName(r.Workspace)
	if err != nil {
		return nil, err
	}
	where := fmt.Sprintf("workspace %s/%s on %s", o.name, name, o.base.Host)
	state, err := o.read(ctx, name, where, r)
	if errors.Is(err, outputs.ErrNoState) {
		err = outputs.Errorf(outputs.ErrNoState, "%s has none, or the token may not read it", where)
	}
	return state, err
}

func (o organization) read(ctx context.Context, name, where string, r backend.Request) (*backend.State, error) {
	var found struct{ Data struct{ ID string } }
	reference := "organizations/" + url.PathEscape(o.name) + "/workspaces/" + url.PathEscape(name)
	if err := o.get(ctx, reference, where, &found); err != nil {
		return nil, err
	}
	if found.Data.ID == "" {
		return nil, fmt.Errorf("the answer for %s is not a workspace; check hostname", where)
	}
	w := workspace{api: o.api, path: "workspaces/" + url.PathEscape(found.Data.ID), where: where}
	first, second := w.readOutputs, w.readState
	if o.wholeState {
		first, second = second, first
	}
	state, err := first(ctx, r)
	if isHidden(err) || errors.Is(err, errNeedsState) {
		return second(ctx, r)
	}
	return state, err
}

// isHidden reports whether the token may lack a right. This API answers "not found" for "forbidden".
func isHidden(err error) bool {
	return errors.Is(err, outputs.ErrNoState) || errors.Is(err, outputs.ErrDenied)
}
