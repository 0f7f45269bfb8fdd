package hcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const maxPages = 200

// errNeedsState is a state from before Terraform 1.3, or a server that does not say whether its list is complete.
var errNeedsState = errors.New("its list of outputs will not do, so the token needs the right to read whole states")

// workspace reads one workspace in either of the two ways that a token may have the right to.
type workspace struct {
	*api
	path, where string
}

type stateVersion struct {
	ID         string
	Attributes struct {
		URL string `json:"hosted-state-download-url"`
		// Processed is false until the server has extracted the outputs.
		Processed *bool `json:"resources-processed"`
	}
}

type output struct {
	ID         string
	Attributes struct {
		Name      string
		Sensitive bool
		Value     json.RawMessage
		Type      json.RawMessage `json:"detailed-type"`
	}
}

func (w workspace) currentVersion(ctx context.Context) (stateVersion, error) {
	var answer struct{ Data stateVersion }
	err := w.get(ctx, w.path+"/current-state-version", w.where, &answer)
	return answer.Data, err
}

func (w workspace) processing() error {
	return fmt.Errorf("%w: %s has not listed the outputs of its last apply yet", backend.ErrProcessing, w.where)
}

func (w workspace) readState(ctx context.Context, r backend.Request) (*backend.State, error) {
	version, err := w.currentVersion(ctx)
	switch {
	case err != nil:
		return nil, err
	case version.ID == r.Known && r.Known != "":
		return nil, backend.ErrUnchanged
	case version.Attributes.URL == "":
		return nil, outputs.Errorf(outputs.ErrUnreachable, "the state of %s is still being uploaded", w.where)
	}
	req, err := w.newRequest(ctx, version.Attributes.URL, w.where)
	if err != nil {
		return nil, err
	}
	resp, err := backend.Get(w.client, req, w.where)
	if err != nil {
		return nil, err
	}
	return &backend.State{Body: resp.Body, Version: version.ID}, nil
}

func (w workspace) readOutputs(ctx context.Context, r backend.Request) (*backend.State, error) {
	listed, err := w.listOutputs(ctx, w.path+"/current-state-version-outputs")
	if err == nil && len(listed) == 0 {
		listed, err = w.confirmNoOutputs(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Each state version has outputs with ids of their own.
	ids := []string{"outputs"}
	for _, one := range listed {
		ids = append(ids, one.ID)
	}
	version := strings.Join(ids, " ")
	if version == r.Known {
		return nil, backend.ErrUnchanged
	}
	set := &outputs.Set{Outputs: map[string]outputs.Output{}}
	for _, one := range listed {
		a := one.Attributes
		switch {
		case isNull(a.Type):
			return nil, errNeedsState
		case a.Sensitive && !r.Sensitive:
			set.Outputs[a.Name] = outputs.Output{Type: outputs.Compact(a.Type), Sensitive: true}
			continue
		case a.Sensitive:
			if a.Value, err = w.sensitiveValue(ctx, one); err != nil {
				return nil, err
			}
		}
		if !isNull(a.Value) {
			value, valueType := outputs.Compact(a.Value), outputs.Compact(a.Type)
			set.Outputs[a.Name] = outputs.Output{Value: value, Type: valueType, Sensitive: a.Sensitive}
		}
	}
	return &backend.State{Outputs: set, Version: version}, nil
}

func (w workspace) listOutputs(ctx context.Context, next string) ([]output, error) {
	var all []output
	for pages := 0; next != ""; pages++ {
		var page struct {
			Data  []output
			Links struct{ Next string }
		}
		switch err := w.get(ctx, next, w.where, &page); {
		case errors.Is(err, backend.ErrUnavailable):
			return nil, w.processing()
		case err != nil:
			return nil, err
		case page.Data == nil || pages == maxPages:
			return nil, fmt.Errorf("%s did not answer with a list of outputs in at most %d pages", w.where, maxPages)
		}
		all, next = append(all, page.Data...), page.Links.Next
	}
	return all, nil
}

// confirmNoOutputs checks an empty list, which older servers also give while they extract the outputs.
// That may have ended since, so it returns the outputs of the version that it saw.
func (w workspace) confirmNoOutputs(ctx context.Context) ([]output, error) {
	version, err := w.currentVersion(ctx)
	switch {
	case isHidden(err) && w.base.Host == defaultHost:
		// The hosted service answers 503 until the list is complete.
		return nil, nil
	case isHidden(err):
		return nil, fmt.Errorf("%s lists no outputs, and only a token that may read state versions "+
			"can tell whether they are still being processed", w.where)
	case err != nil:
		return nil, err
	case version.Attributes.Processed == nil:
		return nil, errNeedsState
	case !*version.Attributes.Processed:
		return nil, w.processing()
	}
	return w.listOutputs(ctx, "state-versions/"+url.PathEscape(version.ID)+"/outputs")
}

func (w workspace) sensitiveValue(ctx context.Context, listed output) (json.RawMessage, error) {
	var answer struct{ Data output }
	if err := w.get(ctx, "state-version-outputs/"+url.PathEscape(listed.ID), w.where, &answer); err != nil {
		return nil, err
	}
	if isNull(answer.Data.Attributes.Value) {
		return nil, outputs.Errorf(outputs.ErrDenied,
			"%s withheld the sensitive output %q", w.where, listed.Attributes.Name)
	}
	return answer.Data.Attributes.Value, nil
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }
