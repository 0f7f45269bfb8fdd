package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
)

// orphanAfter is when a port that no record mentions is taken back. Until then, a replica may be
// about to record it.
const orphanAfter = passTimeout + time.Minute

// assignPorts gives each running candidate a port that nobody else has, and frees this set's others.
func (p *pass) assignPorts(ctx context.Context, candidates []*candidate) error {
	hadPorts := false
	for _, variant := range p.set {
		for _, pull := range variant.Pulls {
			hadPorts = hadPorts || pull.Port != 0
		}
	}
	if p.in.Ports == (input.Ports{}) && !hadPorts {
		return nil
	}
	running := matching(candidates, func(c *candidate) bool { return c.runs() && p.in.Ports != input.Ports{} })
	next := maps.Clone(p.set)
	p.apply(next, p.variant(candidates))
	had, has := p.previews(p.set), p.previews(next)
	err := record.Update(ctx, p.store, record.PortsName, func(ports record.Ports) error {
		if len(ports) == 0 {
			if err := p.rebuildPorts(ctx, ports); err != nil {
				return err
			}
		}
		release(ports, p.now, func(h record.Holder) bool {
			key := previewKey{h.Identity, h.Number}
			return h.Set == p.name && !has[key] && (had[key] || p.now.Sub(h.Since) > orphanAfter)
		})
		return p.allocate(ctx, ports, running)
	})
	for _, c := range running {
		if c.after.Port == 0 {
			c.wait("every port in " + p.in.Ports.String() + " is taken")
		}
	}
	return err
}

// A previewKey tells one of a set's previews from the others.
type previewKey struct {
	identity string
	number   int
}

// previews returns the previews that run in set, and so hold their ports.
func (p *pass) previews(set record.Set) map[previewKey]bool {
	running := map[previewKey]bool{}
	for digest, v := range set {
		if v.Replaced() && v.Identity == p.previous.identity && digest != p.in.Digest {
			continue
		}
		for number, pull := range v.Pulls {
			if pull.Running() {
				running[previewKey{v.Identity, number}] = true
			}
		}
	}
	return running
}

func release(ports record.Ports, now time.Time, unwanted func(record.Holder) bool) {
	for port, holder := range ports {
		if !holder.Released && unwanted(holder) {
			holder.Released, holder.Since = true, now
			ports[port] = holder
		}
	}
}

// rebuildPorts makes up for a lost document, from what each set remembers.
func (p *pass) rebuildPorts(ctx context.Context, ports record.Ports) error {
	index, err := record.Load[record.Index](ctx, p.store, record.IndexName)
	for name := range index {
		set, err := record.Load[record.Set](ctx, p.store, name)
		if err != nil {
			return err
		}
		for _, v := range set {
			for number, pull := range v.Pulls {
				if pull.Port != 0 && !v.Replaced() {
					ports[pull.Port] = record.Holder{Set: name, Identity: v.Identity, Number: number, Since: p.now}
				}
			}
		}
	}
	return err
}

func (p *pass) allocate(ctx context.Context, ports record.Ports, running []*candidate) error {
	held := map[int]int{}
	for port, h := range ports {
		if h.Set == p.name && h.Identity == p.previous.identity && !h.Released {
			held[h.Number] = port
		}
	}
	take := func(c *candidate, port int) {
		c.after.Port = port
		ports[port] = record.Holder{Set: p.name, Identity: p.previous.identity, Number: c.Number, Since: p.now}
	}
	var kept, newcomers []*candidate
	for _, c := range running {
		h, taken := ports[c.before.Port]
		inherited := h.Set == p.name && h.Identity == p.previous.portsFrom && h.Number == c.Number
		switch c.after.Port = held[c.Number]; {
		case c.after.Port != 0:
		case p.in.Ports.Has(c.before.Port) && (!taken || h.Released || inherited):
			take(c, c.before.Port)
		case c.before.Running():
			kept = append(kept, c)
		default:
			newcomers = append(newcomers, c)
		}
	}
	if len(kept)+len(newcomers) == 0 {
		return nil
	}
	free, err := p.freePorts(ctx, ports)
	if err != nil {
		return err
	}
	if len(kept) > len(free) {
		return fmt.Errorf("ports %s has too few free ports for the previews that run already; widen it", p.in.Ports)
	}
	for i, c := range slices.Concat(kept, newcomers) {
		if i < len(free) {
			take(c, free[i])
		}
	}
	return nil
}

// freePorts puts those released longest ago first, since a Service keeps its port while it is being deleted.
func (p *pass) freePorts(ctx context.Context, ports record.Ports) ([]int, error) {
	mentioned := map[int]bool{}
	if p.Cluster != nil {
		applications, err := p.Cluster.Applications(ctx)
		if err != nil {
			return nil, err
		}
		for _, application := range applications {
			for _, port := range application.ports(p.in.Ports) {
				mentioned[port] = true
			}
		}
	}
	var unused, released []int
	for port := p.in.Ports.First; port <= p.in.Ports.Last; port++ {
		// A port that is not on record may belong to a preview whose record was lost.
		if h, known := ports[port]; h.Released {
			released = append(released, port)
		} else if !known && !mentioned[port] {
			unused = append(unused, port)
		}
	}
	slices.SortStableFunc(released, func(a, b int) int { return ports[a].Since.Compare(ports[b].Since) })
	return append(unused, released...), nil
}
