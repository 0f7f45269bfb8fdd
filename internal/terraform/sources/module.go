package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/backend/local"
	"github.com/bowline/bowline/internal/terraform/module"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/watch/report"
)

// checkout gives the files a repository may name. Unlike a strict fs.FS, it takes paths with "..".
type checkout struct{ session *Session }

func (c checkout) Open(name string) (fs.File, error) {
	file, err := c.session.open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (s *Session) readModule(ctx context.Context, ref outputs.Ref, watch func(report.Target)) (*outputs.Set, error) {
	block, err := module.Load(checkout{s}, ref.Module, ref.BackendConfig)
	if err != nil {
		return nil, err
	}
	caller := s.scope.Caller
	if block.Type != "local" {
		return s.round.readBlock(ctx, caller, block, ref.Workspace, caller.Person && ref.AllowSensitive, watch)
	}
	workspace, err := choose("workspace", ref.Workspace, backend.DefaultWorkspace, []string{"*"}, caller)
	if err != nil {
		return nil, err
	}
	path := local.Path(block.Settings, workspace)
	if !filepath.IsAbs(path) {
		path = filepath.Join(ref.Module, path)
	}
	return s.readFile(path, ref)
}

// readBlock reads the state that a root module's backend block names. Except for a person, the block
// only picks one of the operator's entries: no address or credential in it is ever used.
func (r *Round) readBlock(ctx context.Context, caller config.Caller, block backend.Block, workspace string, sensitive bool, watch func(report.Target)) (*outputs.Set, error) {
	kind, known := backend.Lookup(block.Type)
	if !known || !config.IsNativeBackend(block.Type) {
		return nil, fmt.Errorf("the %.40q backend needs Terraform's help; add a source with exec: terraform or exec: tofu to the operator's file, and name that with from", block.Type)
	}
	place := placeOf(block)
	target := report.Target{Module: &place, Workspace: workspace}
	if _, err := r.match(caller, place); err == nil || !caller.Person {
		watch(target)
		return r.read(ctx, caller, target, sensitive)
	}
	entry, err := admit(config.Source{Backend: block.Type, Config: block.Settings, AllowSensitive: sensitive}, caller, target)
	if err != nil {
		return nil, err
	}
	if err := kind.CheckRequired(block.Settings); err != nil {
		return nil, fmt.Errorf("%w; give what you pass to `terraform init -backend-config` in backendConfig", err)
	}
	q, err := queryFor(entry, caller)
	if err != nil {
		return nil, err
	}
	found, err := r.fetch(ctx, q)
	if err != nil {
		return nil, err
	}
	return restrict(found.set, entry, caller), nil
}

func placeOf(block backend.Block) report.Place {
	place := report.Place{Backend: block.Type, Settings: map[string]string{}}
	kind, _ := backend.Lookup(block.Type)
	for name, fallback := range kind.Place {
		if text := cmp.Or(block.Settings.Text(name), fallback); text != "" {
			place.Settings[name] = text
			if u, err := url.Parse(text); err == nil && u.User != nil {
				u.User = nil
				place.Settings[name] = u.String()
			}
		}
	}
	if kind.Server != nil {
		place.Server = strings.TrimSuffix(kind.Server(block.Settings), "/")
	}
	return place
}

// match finds the operator's entry for a place. One that spells the place out beats one with patterns.
func (r *Round) match(caller config.Caller, place report.Place) (config.Source, error) {
	var refusal error
	var exact, patterned []string
	found := map[string]config.Source{}
	for _, name := range slices.Sorted(maps.Keys(r.op.Sources)) {
		entry, ok := covers(r.op.Sources[name], caller, place)
		if !ok {
			continue
		}
		if err := entry.Allow.Check(caller); err != nil {
			refusal = outputs.Errorf(outputs.ErrDenied, "its state is the operator's source %q, but %w", name, err)
		} else if found[name] = entry; len(entry.Modules) == 0 {
			exact = append(exact, name)
		} else {
			patterned = append(patterned, name)
		}
	}
	if len(exact) == 0 {
		exact = patterned
	}
	switch {
	case len(exact) == 1:
		return found[exact[0]], nil
	case len(exact) > 1:
		return config.Source{}, errors.New("the module fits several of the operator's sources; name one of them with from: " + strings.Join(exact, ", "))
	case refusal != nil:
		return config.Source{}, refusal
	}
	return config.Source{}, outputs.Errorf(outputs.ErrDenied, "none of the operator's sources is for %s; the operator can add one, or cover it under modules", place)
}

// covers returns the entry, with the module's choices filled in, if it is for the place.
func covers(entry config.Source, caller config.Caller, place report.Place) (config.Source, bool) {
	kind, known := backend.Lookup(entry.Backend)
	if !known || entry.Backend != place.Backend || !config.IsNativeBackend(entry.Backend) {
		return entry, false
	}
	filled, err := forProject(entry, caller)
	if err != nil {
		return entry, false
	}
	own := placeOf(backend.Block{Type: entry.Backend, Settings: filled.Config})
	if place.Server != "" && own.Server != "" && place.Server != own.Server {
		return entry, false
	}
	for name := range kind.Place {
		text := place.Settings[name]
		if text == own.Settings[name] {
			continue
		}
		// A server may resolve "team/../other", and admit would fill in a {project}.
		plain, err := url.PathUnescape(text)
		if err != nil || strings.Contains(plain, "..") || strings.ContainsAny(plain, `{?#\`) || !config.Matches(filled.Modules[name], text) {
			return entry, false
		}
		entry.Config = entry.Config.With(name, text)
	}
	return entry, true
}
