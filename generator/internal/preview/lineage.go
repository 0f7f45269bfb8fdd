package preview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
)

const (
	day = 24 * time.Hour
	// seenStep spares the record a write at every poll.
	seenStep = time.Hour
)

var errOvertaken = errors.New("other replicas kept changing this ApplicationSet's record")

// lineage is what a pass starts from: its input's own record, or that of the input it replaces.
type lineage struct {
	identity string
	traits   []string
	found    bool
	pulls    map[int]record.Pull
	// replaces is the digest of the input that this one is an edit of, and heirOf that one's identity
	// if the cluster confirms the edit, so that its ports may move here.
	replaces, heirOf string
}

// recall reads what is known before the forge is asked.
func (p *pass) recall(ctx context.Context) (err error) {
	if p.Cluster != nil {
		if p.generation, err = p.Cluster.Generation(ctx, p.applicationSet); err != nil {
			return err
		}
	}
	if p.set, err = record.Load[record.Set](ctx, p.Store, p.name); err != nil {
		return err
	}
	p.lineage = trace(p.set, p.in, p.generation)
	if p.lineage.found || p.Cluster == nil {
		return nil
	}
	all, err := p.Cluster.Applications(ctx)
	p.owned = p.withoutSiblings(ownedBy(all, p.applicationSet))
	return err
}

// trace finds the record to go on from. An input that is new is either an edit, which must keep the
// previews that run, or a second generator of the same ApplicationSet, which must not start with
// the first one's. An edit shows as an input not sent since the ApplicationSet's generation rose.
// Where generations are unknown it is taken for an edit, since that mistake deletes nothing.
func trace(set record.Set, in *input.Input, generation int64) lineage {
	l := lineage{traits: []string{
		input.Digest("paths", input.Digest(in.Paths...)), input.Digest("image", string(in.Ready.Image)),
		input.Digest("url", string(in.URL)), input.Digest("ports", in.Ports.String()),
	}}
	l.identity = input.Digest(l.traits...)
	own, known := set[in.Digest]
	l.found, l.pulls = known, own.Pulls
	if known && !own.Replaced() {
		return l
	}
	edited := func(v record.Variant) bool { return generation != 0 && v.Generation != generation }
	guessed := generation == 0 && !known
	// An input that comes back was reverted to, or was wrongly taken for edited. Either way, only
	// the one that took over from it has anything to hand back.
	heir := in.Digest
	for range len(set) {
		heir = cmp.Or(set[heir].Successor, heir)
	}
	elders := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(digest string) bool {
		v := set[digest]
		return v.Replaced() || known && digest != heir || v.Identity != l.identity && !edited(v) && !guessed
	})
	if len(elders) == 0 {
		return l
	}
	likeness := func(v record.Variant) int {
		return len(slices.DeleteFunc(slices.Clone(v.Traits), func(trait string) bool { return !slices.Contains(l.traits, trait) }))
	}
	digest := slices.MaxFunc(elders, func(a, b string) int {
		return cmp.Or(likeness(set[a])-likeness(set[b]), set[a].Seen.Compare(set[b].Seen))
	})
	elder := set[digest]
	l.found, l.pulls = true, map[int]record.Pull{}
	maps.Copy(l.pulls, own.Pulls)
	for number, pull := range elder.Pulls {
		if pull.Running() || !l.pulls[number].Running() {
			l.pulls[number] = pull
		}
	}
	if edited(elder) || guessed {
		l.replaces = digest
	}
	if edited(elder) {
		l.heirOf = elder.Identity
	}
	return l
}

// variant is this pass's outcome, as the record keeps it.
func (p *pass) variant(candidates []*candidate) record.Variant {
	v := record.Variant{Identity: p.lineage.identity, Traits: p.lineage.traits, Image: p.in.Ready.Image.Prefix(), Generation: p.generation, Seen: p.now, Comment: p.in.Comment}
	if seen := p.set[p.in.Digest].Seen; p.now.Sub(seen) < seenStep {
		v.Seen = seen
	}
	v.Pulls = map[int]record.Pull{}
	for _, c := range candidates {
		pull := c.after
		pull.LeftOut = c.state == LeftOut
		// Why it is left out matters only to the comment that it had as a preview.
		if !pull.LeftOut || c.before.Running() || c.before.Reason != "" {
			pull.Reason = c.reason
		}
		if !pull.LeftOut || pull.Reason != "" || pull.Fork.Tip != "" {
			v.Pulls[c.Number] = pull
		}
	}
	return v
}

// apply returns set as this pass leaves it.
func (p *pass) apply(set record.Set, own record.Variant) record.Set {
	next := record.Set{p.in.Digest: own}
	lastSeen := set[p.in.Digest].Seen
	for digest, other := range set {
		// All inputs are sent together, so one that missed a day of this one's calls is gone.
		if digest == p.in.Digest || lastSeen.Sub(other.Seen) > day {
			continue
		}
		if digest == p.lineage.replaces {
			other.Successor = p.in.Digest
		}
		other.Pulls = maps.Clone(other.Pulls)
		for _, number := range p.closed {
			delete(other.Pulls, number)
		}
		next[digest] = other
	}
	return next
}

func (p *pass) save(ctx context.Context, own record.Variant) (changed bool, err error) {
	if err := p.register(ctx); err != nil {
		return false, err
	}
	err = record.Update(ctx, p.Store, p.name, func(set *record.Set) error {
		current := (*set)[p.in.Digest].Pulls
		if changed = !samePulls(current, own.Pulls); changed && !samePulls(current, p.set[p.in.Digest].Pulls) {
			return errOvertaken
		}
		*set = p.apply(*set, own)
		return nil
	})
	return changed, err
}

func samePulls(a, b map[int]record.Pull) bool {
	// Both came from JSON or are about to become it, so they encode.
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || bytes.Equal(x, y)
}
