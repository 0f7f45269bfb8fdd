package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/support/once"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Trial makes a job a render of what would be if some of its inputs were otherwise. Nothing of it is cached. Its host
// gives it only what the real render was given, so a changed address or login reaches no server.
type Trial struct {
	Of *Original
	// Edits replace a file by its absolute path, a chart's archive or a download by its digest, and a Given by its Key.
	Edits map[string][]byte
	// Without has the origins of the releases of a helmfile that need not be rendered.
	Without []string
	// Lenient leaves out what yields no object and only refuses values.
	Lenient bool
}

// Original is a real render, and what the host has given to its trials. The host is asked for each thing once.
type Original struct {
	Answer

	charts  once.Map[string, host.Chart]
	remotes once.Map[host.RemoteRef, host.Remote]
	states  once.Map[string, *outputs.Set]
	data    once.Map[string, []byte]
	given   sync.Map
}

// Given is something from the host that a trial may edit: the plain text of a sops file, or the outputs that were
// looked up in a state, as a JSON object. It may hold secrets.
type Given struct {
	Key  string
	Data []byte
	// Name is the sops file's, from the job's directory.
	Name string
	// Use and Sensitive are for a state.
	Use       *sources.Use
	Sensitive []string
}

// Given lists what the trials so far have been given.
func (o *Original) Given() (all []Given) {
	for _, given := range o.given.Range {
		all = append(all, given.(Given))
	}
	slices.SortFunc(all, func(a, b Given) int { return strings.Compare(a.Key, b.Key) })
	return all
}

// Archive returns a chart that the real render resolved.
func (e *Engine) Archive(ctx context.Context, job Job, of *Original, digest string) ([]byte, error) {
	return WithHost(ctx, e, job, func(ctx context.Context, h *local.Host) ([]byte, error) {
		return trialHost{h, &Trial{Of: of}}.ChartArchive(ctx, digest)
	})
}

// Download returns a file, or the tar of a git tree, that the real render fetched.
func (e *Engine) Download(ctx context.Context, job Job, of *Original, ref host.RemoteRef) ([]byte, error) {
	return WithHost(ctx, e, job, func(ctx context.Context, h *local.Host) ([]byte, error) {
		remote, err := trialHost{h, &Trial{Of: of}}.Fetch(ctx, ref)
		return remote.Data, err
	})
}

// editsCharts counts any download, since a chart may be in it.
func (t *Trial) editsCharts() bool {
	real := t.Of.Reads
	return slices.ContainsFunc(real.Charts, func(chart reads.Chart) bool { return t.Edits[chart.Digest] != nil }) ||
		slices.ContainsFunc(real.Remotes, func(remote reads.Remote) bool { return t.Edits[remote.Digest] != nil })
}

// forRender is the part that a render must know. It is nil for a nil Trial.
func (t *Trial) forRender() *inputs.Trial {
	if t == nil {
		return nil
	}
	files := map[string][]byte{}
	for key, data := range t.Edits {
		if filepath.IsAbs(key) {
			files[key] = data
		}
	}
	return &inputs.Trial{Files: files, EditsCharts: t.editsCharts(), Without: t.Without, Lenient: t.Lenient}
}

// trialHost leaves no trace of a trial in a cache, a log or the watcher's record.
type trialHost struct {
	host.Host
	*Trial
}

var errNotAsked = errors.New("a changed value asks for something that the real render did not")

func (h trialHost) ResolveChart(ctx context.Context, ref host.ChartRef) (host.Chart, error) {
	for _, real := range h.Of.Reads.Charts {
		if real.Ref.Repo == ref.Repo && real.Ref.Name == ref.Name && real.Ref.Version == ref.Version {
			return h.Of.charts.Do(fmt.Sprintf("%q %q %q", ref.Repo, ref.Name, ref.Version), func() (host.Chart, error) {
				return h.Host.ResolveChart(ctx, real.Ref)
			})
		}
	}
	return host.Chart{}, errNotAsked
}

func (h trialHost) ChartArchive(ctx context.Context, digest string) ([]byte, error) {
	i := slices.IndexFunc(h.Of.Reads.Charts, func(chart reads.Chart) bool { return chart.Digest == digest })
	if i < 0 {
		return nil, errNotAsked
	} else if edited := h.Edits[digest]; edited != nil {
		return edited, nil
	}
	return h.Of.data.Do("chart "+digest, func() ([]byte, error) {
		// A host gives only the archives that it has resolved itself.
		if _, err := h.Host.ResolveChart(ctx, h.Of.Reads.Charts[i].Ref); err != nil {
			return nil, err
		}
		return h.Host.ChartArchive(ctx, digest)
	})
}

func (h trialHost) Fetch(ctx context.Context, ref host.RemoteRef) (host.Remote, error) {
	i := slices.IndexFunc(h.Of.Reads.Remotes, func(real reads.Remote) bool { return real.Ref == ref })
	if i < 0 {
		return host.Remote{}, errNotAsked
	} else if edited := h.Edits[h.Of.Reads.Remotes[i].Digest]; edited != nil {
		return host.Remote{Data: edited}, nil
	}
	return h.Of.remotes.Do(ref, func() (host.Remote, error) { return h.Host.Fetch(ctx, ref) })
}

func (h trialHost) Lookup(ctx context.Context, reference string) ([]byte, error) {
	return h.open([]byte(reference), func() ([]byte, error) { return h.Host.Lookup(ctx, reference) })
}

func (h trialHost) Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	key := "sops " + reads.SecretID(data)
	if edited := h.Edits[key]; edited != nil {
		return slices.Clone(edited), nil
	}
	plain, err := h.open(data, func() ([]byte, error) { return h.Host.Decrypt(ctx, name, data) })
	if err == nil {
		h.Of.given.Store(key, Given{Key: key, Name: name, Data: slices.Clone(plain)})
	}
	return plain, err
}

func (h trialHost) open(secret []byte, ask func() ([]byte, error)) ([]byte, error) {
	id := reads.SecretID(secret)
	if !slices.Contains(h.Of.Reads.Opened, id) {
		return nil, errNotAsked
	}
	data, err := h.Of.data.Do("secret "+id, ask)
	return slices.Clone(data), err
}

func (h trialHost) Outputs(ctx context.Context, ref outputs.Ref) (*outputs.Set, error) {
	i := slices.IndexFunc(h.Of.Uses, func(use sources.Use) bool { return reflect.DeepEqual(use.Ref, ref) })
	if i < 0 {
		return nil, errNotAsked
	}
	key := fmt.Sprintf("outputs %#v", ref)
	set, err := h.Of.states.Do(key, func() (*outputs.Set, error) {
		set, err := h.Host.Outputs(ctx, ref)
		if err == nil {
			h.Of.given.Store(key, lookedUp(key, set, h.Of.Uses[i]))
		}
		return set, err
	})
	if err != nil || h.Edits[key] == nil {
		return set, err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(h.Edits[key], &values); err != nil {
		return nil, err
	}
	edited := *set
	edited.Outputs = maps.Clone(set.Outputs)
	for name, value := range values {
		output := edited.Outputs[name]
		output.Value = value
		edited.Outputs[name] = output
	}
	return &edited, nil
}

func lookedUp(key string, set *outputs.Set, use sources.Use) Given {
	given, values := Given{Key: key, Use: &use}, map[string]json.RawMessage{}
	for name, output := range set.Outputs {
		if output.Value == nil || !use.Whole && !set.FoldCase && !slices.Contains(use.Names, name) {
			continue
		}
		if values[name] = output.Value; output.Sensitive {
			given.Sensitive = append(given.Sensitive, name)
		}
	}
	given.Data, _ = json.Marshal(values) // They were decoded from JSON.
	return given
}

// Cached serves the releases that the edits leave alone. A release's key has only the digest of an archive.
func (h trialHost) Cached(ctx context.Context, key string) ([]manifest.Object, bool) {
	if h.editsCharts() {
		return nil, false
	}
	return h.Host.Cached(ctx, key)
}

func (trialHost) Keep(context.Context, string, []manifest.Object) {}
func (trialHost) Used(outputs.Ref, []string)                      {}
func (trialHost) Warn(string)                                     {}
