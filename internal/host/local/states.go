package local

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Use is what a render took from one source.
type Use struct {
	Ref outputs.Ref
	// Source is the operator's name for it, or the path of its file or module from the top of the checkout.
	Source string
	// Workspace is the one that was meant, even if Ref names none.
	Workspace string
	// Names were looked up, found or not. Whole is set if the render may have used any output.
	Names []string
	Whole bool
	// Outputs names all that the source has.
	Outputs []string
}

// Idle reports whether the render read the source and then used nothing of it.
func (u Use) Idle() bool { return !u.Whole && len(u.Names) == 0 }

// State tells apart the states that Applications may mean by one name.
func (u Use) State() string {
	state := u.Source
	if u.Ref.Stack != "" {
		state += "/" + u.Ref.Stack
	}
	if u.Workspace != backend.DefaultWorkspace {
		state += "/" + u.Workspace
	}
	if u.Ref.Namespace != "" {
		state += " in " + u.Ref.Namespace
	}
	return state
}

// StandIn returns the key of the stand-in that is read in the source's place, or "" if there is none.
func (u Use) StandIn(standIns map[string]string) string {
	suffixes := []string{"/" + u.Workspace, ""}
	if stack := "/" + u.Ref.Stack; stack != "/" {
		suffixes = append([]string{stack + suffixes[0], stack}, suffixes...)
	}
	for _, suffix := range suffixes {
		for _, name := range []string{u.Ref.Name, u.Ref.From} {
			if name != "" && standIns[name+suffix] != "" {
				return name + suffix
			}
		}
	}
	return ""
}

// states implements host.Sources, and remembers what one render used.
type states struct {
	reader   *sources.Reader
	operator *config.Operator
	scope    sources.Scope
	session  *sources.Session

	mu       sync.Mutex
	readings map[string]*reading
}

type reading struct {
	Use
	session *sources.Session
}

func newStates(reader *sources.Reader, op *config.Operator, scope sources.Scope) *states {
	return &states{
		reader: reader, operator: op, scope: scope, session: reader.Session(op, scope), readings: map[string]*reading{},
	}
}

func (s *states) reading(ref outputs.Ref) *reading {
	key, _ := json.Marshal(ref) // It holds only strings and bools.
	s.mu.Lock()
	defer s.mu.Unlock()
	if r, ok := s.readings[string(key)]; ok {
		return r
	}
	r := &reading{Use: Use{Ref: ref, Source: cmp.Or(ref.From, ref.Name), Whole: true}, session: s.session}
	if r.Source = cmp.Or(ref.File, ref.Module, r.Source); ref.File+ref.Module == "" {
		r.Workspace = s.operator.Sources[r.Source].Workspace
	} else if path, err := filepath.Rel(s.scope.Root, filepath.Join(s.scope.Dir, r.Source)); err == nil &&
		!filepath.IsAbs(r.Source) {
		r.Source = path
	}
	r.Workspace = cmp.Or(ref.Workspace, r.Workspace, backend.DefaultWorkspace)
	// A session knows stand-ins only by name, so one for a workspace needs a session of its own.
	if standIn := r.StandIn(s.scope.StandIns); standIn != "" && standIn != ref.Name && standIn != ref.From {
		scope := s.scope
		scope.StandIns = map[string]string{ref.Name: scope.StandIns[standIn]}
		r.session = s.reader.Session(s.operator, scope)
	}
	s.readings[string(key)] = r
	return r
}

// Outputs returns what the caller may see of a source.
func (s *states) Outputs(ctx context.Context, ref outputs.Ref) (*outputs.Set, error) {
	r := s.reading(ref)
	set, err := r.session.Outputs(ctx, ref)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.Outputs = slices.Sorted(maps.Keys(set.Outputs))
	}
	return set, err
}

// Used narrows the record of a source to the outputs that were looked up. Calls add up.
func (s *states) Used(ref outputs.Ref, names []string) {
	r := s.reading(ref)
	r.session.Used(ref, names)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Whole, r.Names = false, append(r.Names, names...)
}

// Uses lists the sources that the render has asked for.
func (s *states) Uses() []Use {
	s.mu.Lock()
	defer s.mu.Unlock()
	var uses []Use
	for _, key := range slices.Sorted(maps.Keys(s.readings)) {
		uses = append(uses, s.readings[key].Use)
	}
	return uses
}

// closeSessions tells the watcher, or the Relock, what was used.
func (s *states) closeSessions() {
	s.session.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.readings {
		r.session.Close()
	}
}
