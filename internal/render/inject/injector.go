// Package inject fills placeholders in parsed inputs. It notes what it cannot fill and carries on,
// so that a render reports every unresolved placeholder at once.
package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Inputs is what placeholders may name.
type Inputs struct {
	// Vars were passed to the render and are text whatever they hold. Defaults are bowline.yaml's,
	// and may use other vars.
	Vars, Defaults map[string]string
	// Sources are bowline.yaml's entries, with their vars not yet filled in.
	Sources map[string]outputs.Ref
	// Verbatim leaves placeholders as the text that they are, for a source that Argo CD renders by itself.
	Verbatim bool
}

// Injector serves one render, and is safe for concurrent use.
type Injector struct {
	ctx    context.Context
	host   host.Sources
	inputs Inputs

	mu       sync.Mutex
	sources  map[string]*source
	usedVars map[string]bool
	problems []*problem
	// exposed were shown to templates, which may have put them anywhere.
	exposed []use
	// secrets are the sensitive outputs that were inserted; hidden, whatever else errors must not show.
	secrets, hidden forms
}

type problem struct {
	cause  string
	places []string
}

// New returns an Injector that reads a source only when a placeholder names it.
func New(ctx context.Context, h host.Sources, inputs Inputs) *Injector {
	return &Injector{ctx: ctx, host: h, inputs: inputs, sources: map[string]*source{}, usedVars: map[string]bool{}}
}

// Close tells the host which outputs the render looked up.
func (in *Injector) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, s := range in.sources {
		if s.asked && !s.whole {
			in.host.Used(s.ref, slices.Sorted(maps.Keys(s.used)))
		}
	}
}

// UnusedVars lists the passed vars that no placeholder has named.
func (in *Injector) UnusedVars() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(in.inputs.Vars)), func(name string) bool { return in.usedVars[name] })
}

// SourcesRead lists the names, the repository's and the operator's, of the sources that were asked for.
func (in *Injector) SourcesRead() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	var names []string
	for name, s := range in.sources {
		names = append(names, name, cmp.Or(s.ref.From, name))
	}
	return names
}

// VarNames lists the vars that placeholders have named or that have a default.
func (in *Injector) VarNames() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(in.usedVars)), maps.Keys(in.inputs.Defaults))
}

func (in *Injector) report(err error, place string) {
	i := slices.IndexFunc(in.problems, func(p *problem) bool { return p.cause == err.Error() })
	if i < 0 {
		i = len(in.problems)
		in.problems = append(in.problems, &problem{cause: err.Error()})
	}
	if p := in.problems[i]; !slices.Contains(p.places, place) {
		p.places = append(p.places, place)
	}
}

// Err describes every placeholder that could not be filled so far, or is nil.
func (in *Injector) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.problems) == 0 {
		return nil
	}
	const shownPlaces = 2
	var lines []string
	for _, p := range in.problems {
		places := slices.Sorted(slices.Values(p.places))
		if more := len(places) - shownPlaces; more > 0 {
			places = append(places[:shownPlaces], fmt.Sprintf("%d more", more))
		}
		lines = append(lines, p.cause+"\n  in "+strings.Join(places, "; "))
	}
	slices.Sort(lines)
	return errors.New(strings.Join(lines, "\n"))
}
