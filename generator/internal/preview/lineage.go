package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
)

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
		if p.spec, err = p.Cluster.ApplicationSet(ctx, p.applicationSet); err != nil {
			return err
		}
	}
	if p.set, err = record.Load[record.Set](ctx, p.store, p.name); err != nil {
		return err
	}
	if _, known := p.set[p.in.Digest]; !known && p.spec.lacks(p.in.Digest) {
		// Argo CD is trying out an edit that was not applied. It must take no port and write no comment.
		p.store = &record.Scratch{Base: p.store}
	}
	p.lineage = trace(p.set, p.in, p.spec)
	if p.lineage.found || p.Cluster == nil {
		return nil
	}
	all, err := p.Cluster.Applications(ctx)
	p.owned = p.withoutSiblings(ownedBy(all, p.applicationSet))
	return err
}

// unlisted is true of a dry run of a new ApplicationSet, and of one in a namespace that is not watched.
func (p *pass) unlisted() bool { return p.Cluster != nil && !p.spec.found() }

// trace finds the record to go on from. An input that is new is either an edit, which must keep the
// previews that run, or a second generator of the same ApplicationSet, which must not start with
// the first one's. An edit shows as an older input that the ApplicationSet no longer has.
// Where that cannot be known it is taken for an edit, since that mistake deletes nothing.
func trace(set record.Set, in *input.Input, spec ApplicationSet) lineage {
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
	edited := func(digest string) bool { return spec.mayLack(digest, set[digest]) }
	guessed := !known && (!spec.found() || spec.lacks(in.Digest))
	// An input that comes back was reverted to, or was wrongly taken for edited. Either way, only
	// the one that took over from it has anything to hand back.
	heir := in.Digest
	for range len(set) {
		heir = cmp.Or(set[heir].Successor, heir)
	}
	elders := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(digest string) bool {
		v := set[digest]
		return v.Replaced() || known && digest != heir || v.Identity != l.identity && !edited(digest) && !guessed
	})
	if len(elders) == 0 {
		return l
	}
	likeness := func(v record.Variant) int {
		return len(slices.DeleteFunc(slices.Clone(v.Traits), func(trait string) bool { return !slices.Contains(l.traits, trait) }))
	}
	rank := func(digest string) int {
		if edited(digest) {
			return likeness(set[digest]) + len(l.traits) + 1
		}
		return likeness(set[digest])
	}
	digest := slices.MaxFunc(elders, func(a, b string) int { return cmp.Or(rank(a)-rank(b), set[a].Seen.Compare(set[b].Seen)) })
	elder := set[digest]
	l.found, l.pulls = true, map[int]record.Pull{}
	maps.Copy(l.pulls, own.Pulls)
	// Where several are as likely, any may be the true elder, so the previews of each are kept.
	for _, peer := range slices.Sorted(maps.Keys(set)) {
		v := set[peer]
		if !known && (v.Identity == l.identity && !v.Replaced() || rank(peer) == rank(digest) && v.Generation == elder.Generation) {
			l.inherit(v)
		}
	}
	l.inherit(elder)
	if edited(digest) || guessed {
		l.replaces = digest
	}
	if edited(digest) || guessed && spec.found() {
		l.heirOf = elder.Identity
	}
	return l
}

// inherit takes an elder's pull requests, but never ends a preview.
func (l *lineage) inherit(elder record.Variant) {
	for number, pull := range elder.Pulls {
		if pull.Running() || !l.pulls[number].Running() {
			l.pulls[number] = pull
		}
	}
}
