package marks

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/render/inject"
	"github.com/bowline/bowline/internal/render/placeholder"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Resolver gives marks their values. It reads a source only when a mark needs it.
type Resolver struct {
	ctx      context.Context
	states   host.Sources
	declared map[string]outputs.Ref
	injector *inject.Injector
}

// NewResolver takes the sources of the fleet's file. Any other name is the operator's, or that of given outputs.
func NewResolver(ctx context.Context, states host.Sources, declared map[string]outputs.Ref) *Resolver {
	// No secret is of use to a mark, so none is read.
	declared = maps.Clone(declared)
	for name, ref := range declared {
		ref.AllowSensitive = outputs.Refused
		declared[name] = ref
	}
	return &Resolver{ctx, states, declared, inject.New(ctx, states, inject.Inputs{Sources: declared})}
}

// Ref is what a source's name stands for.
func (r *Resolver) Ref(source string) outputs.Ref {
	ref := r.declared[source]
	ref.Name = source
	return ref
}

// Sources lists the names that some marks use.
func Sources(marks ...*Mark) []string {
	names := map[string]bool{}
	for _, m := range marks {
		for _, p := range m.Placeholders() {
			names[p.Path[0]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// readAhead reads states side by side. The host keeps each answer, and each error, for the marks that need it.
func (r *Resolver) readAhead(sources []string) {
	var group errgroup.Group
	for _, name := range sources {
		group.Go(func() error {
			_, err := r.states.Outputs(r.ctx, r.Ref(name))
			return err
		})
	}
	_ = group.Wait()
}

// valueOf is what a mark's value should be.
func (r *Resolver) valueOf(m *Mark) (any, error) {
	data, err := r.injector.Public(m.parts)
	if err != nil {
		return nil, err
	}
	return m.fit(data)
}

// Gives returns the value of one placeholder, or nil if a mark could get none.
func (r *Resolver) Gives(p *placeholder.Placeholder) any {
	data, err := r.injector.Public([]placeholder.Part{{Placeholder: p}})
	if err != nil {
		return nil
	}
	return data
}

// IsFrom reports whether the marked value is what the resolver's outputs give.
func (m *Mark) IsFrom(r *Resolver) bool {
	data, err := r.valueOf(m)
	return err == nil && m.value.Holds(data)
}
