// Package hcp reads from HCP Terraform and Terraform Enterprise, for the remote backend and the cloud block.
package hcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Remote and Cloud are the two spellings.
var Remote, Cloud = kind("remote"), kind("cloud")

func kind(name string) backend.Kind {
	return backend.Kind{
		Name:     name,
		Place:    map[string]string{"organization": "", "workspaces.name": "", "workspaces.prefix": ""},
		Server:   func(s backend.Settings) string { return cmp.Or(s.Text("hostname"), defaultHost) },
		Optional: []string{"hostname"},
		Secret:   []string{"token"},
		Ignored:  []string{"workspaces.tags", "workspaces.project"},
		Open: func(ctx context.Context, s backend.Settings) (backend.Backend, error) {
			o := organization{settings: s, name: s.Text("organization", "TF_CLOUD_ORGANIZATION"), wholeState: name == "remote"}
			if o.name == "" {
				return nil, fmt.Errorf("the %s backend needs organization", name)
			}
			var err error
			o.api, err = connect(ctx, s)
			return o, err
		},
	}
}

type organization struct {
	*api
	settings backend.Settings
	name     string
	// wholeState follows the CLI: remote downloads the state, which also suits other servers of
	// this protocol, and cloud asks for the outputs alone.
	wholeState bool
}

func (o organization) workspace(asked string) (string, error) {
	fixed := o.settings.Text("workspaces.name")
	switch {
	case fixed != "" && (asked == backend.DefaultWorkspace || asked == fixed):
		return fixed, nil
	case fixed != "":
		return "", errors.New("workspaces.name fixes the workspace; to choose one, use workspaces.prefix or workspaces.tags")
	case asked == backend.DefaultWorkspace:
		return "", errors.New("no workspace is named; set workspaces.name, or give the source a workspace")
	}
	return o.settings.Text("workspaces.prefix") + asked, nil
}

func (o organization) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	name, err := o.workspace(r.Workspace)
	if err != nil {
		return nil, err
	}
	where := fmt.Sprintf("workspace %s/%s on %s", o.name, name, o.base.Host)
	var workspace struct{ Data struct{ ID string } }
	err = o.get(ctx, "organizations/"+url.PathEscape(o.name)+"/workspaces/"+url.PathEscape(name), where, &workspace)
	if err == nil && workspace.Data.ID == "" {
		return nil, fmt.Errorf("the answer for %s is not a workspace; check hostname", where)
	}
	if err == nil {
		prefix := "workspaces/" + url.PathEscape(workspace.Data.ID)
		first, second := o.readOutputs, o.readState
		if o.wholeState {
			first, second = second, first
		}
		var state *backend.State
		// A token may have the right to only one of the two, and this API answers "not found" for "forbidden".
		if state, err = first(ctx, prefix, where, r); errors.Is(err, outputs.ErrNoState) || errors.Is(err, outputs.ErrDenied) || errors.Is(err, errUntyped) {
			state, err = second(ctx, prefix, where, r)
		}
		if err == nil {
			return state, nil
		}
	}
	if errors.Is(err, outputs.ErrNoState) {
		err = outputs.Errorf(outputs.ErrNoState, "%s has none, or the token may not read it", where)
	}
	return nil, err
}

func (o organization) readState(ctx context.Context, workspace, where string, r backend.Request) (*backend.State, error) {
	var version struct {
		Data struct {
			ID         string
			Attributes struct {
				URL string `json:"hosted-state-download-url"`
			}
		}
	}
	switch err := o.get(ctx, workspace+"/current-state-version", where, &version); {
	case err != nil:
		return nil, err
	case version.Data.ID == r.Known && r.Known != "":
		return nil, backend.ErrUnchanged
	case version.Data.Attributes.URL == "":
		return nil, outputs.Errorf(outputs.ErrUnreachable, "the state of %s is still being uploaded", where)
	}
	resp, err := o.request(ctx, version.Data.Attributes.URL, where)
	if err != nil {
		return nil, err
	}
	return &backend.State{Body: resp.Body, Version: version.Data.ID}, nil
}

var errUntyped = errors.New("the state is from before Terraform 1.3, so the token needs the right to read whole states")

type output struct {
	ID         string
	Attributes struct {
		Name      string
		Sensitive bool
		Value     json.RawMessage
		Type      json.RawMessage `json:"detailed-type"`
	}
}

const maxPages = 200

func (o organization) readOutputs(ctx context.Context, workspace, where string, r backend.Request) (*backend.State, error) {
	var all []output
	version := "outputs"
	for next, pages := workspace+"/current-state-version-outputs", 0; next != ""; pages++ {
		var page struct {
			Data  []output
			Links struct{ Next string }
		}
		if err := o.get(ctx, next, where, &page); err != nil {
			return nil, err
		}
		if page.Data == nil || pages == maxPages {
			return nil, fmt.Errorf("%s did not answer with a list of outputs in at most %d pages", where, maxPages)
		}
		all, next = append(all, page.Data...), page.Links.Next
	}
	// Each state version has outputs with ids of their own.
	for _, one := range all {
		version += " " + one.ID
	}
	if version == r.Known {
		return nil, backend.ErrUnchanged
	}
	set := &outputs.Set{Outputs: map[string]outputs.Output{}}
	for _, one := range all {
		a := one.Attributes
		if isNull(a.Type) {
			return nil, errUntyped
		}
		if a.Sensitive && !r.Sensitive {
			set.Outputs[a.Name] = outputs.Output{Type: outputs.Compact(a.Type), Sensitive: true}
			continue
		}
		if a.Sensitive {
			var revealed struct{ Data output }
			if err := o.get(ctx, "state-version-outputs/"+url.PathEscape(one.ID), where, &revealed); err != nil {
				return nil, err
			}
			if a.Value = revealed.Data.Attributes.Value; isNull(a.Value) {
				return nil, outputs.Errorf(outputs.ErrDenied, "%s withheld the sensitive output %q", where, a.Name)
			}
		}
		if !isNull(a.Value) {
			set.Outputs[a.Name] = outputs.Output{Value: outputs.Compact(a.Value), Type: outputs.Compact(a.Type), Sensitive: a.Sensitive}
		}
	}
	return &backend.State{Outputs: set, Version: version}, nil
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }
