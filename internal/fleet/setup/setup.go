// Package setup writes the fleet's file from what a checkout holds, and the facts of a live Argo CD. It reads a cluster
// with get and list only, and writes no credential.
package setup

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
)

// Setup works out the edits for one checkout.
type Setup struct {
	Fleet *fleet.Fleet
	// Side is its working tree, as a whole.
	Side fleet.Side
	// Contexts name those of the kubeconfig to read, and Namespace is Argo CD's, if the caller knows.
	Contexts  []string
	Namespace string
	// NeedsLive refuses to pass over facts for want of a context.
	NeedsLive bool
	Log       *slog.Logger

	files *os.Root
	tree  *checkout.Tree
	// config is the fleet's file, and text its text. Both are nil if there is none.
	config *find.Config
	text   []byte
}

// proposal is one Argo CD as the search found it.
type proposal struct {
	side   fleet.Side
	result *fleet.Result
}

// Edits returns what differs from the files of the checkout. It writes nothing.
func (s *Setup) Edits(ctx context.Context) (_ []Edit, err error) {
	if s.files, err = os.OpenRoot(s.Side.Root); err != nil {
		return nil, err
	}
	defer func() { _ = s.files.Close() }()
	s.tree = checkout.Open(s.Side.Root, "")
	if s.config, err = find.ReadConfig(s.tree); err != nil {
		return nil, err
	} else if s.config != nil {
		if s.text, err = s.files.ReadFile(find.ConfigFile); err != nil {
			return nil, err
		}
	}
	if len(s.Contexts) > 0 {
		return s.fromLive(ctx)
	}
	hasFacts := func(entry find.ArgoCD) bool { return entry.Facts != "" }
	if s.NeedsLive && s.config != nil && slices.ContainsFunc(s.config.ArgoCD, hasFacts) {
		return nil, errors.New("only the live Argo CD can tell whether the facts are behind; add --context NAME")
	}
	found, err := s.renderWith(ctx, &find.Config{})
	if s.config != nil && len(s.config.ArgoCD) > 0 && (err == nil || errors.Is(err, fleet.ErrNoRoots)) {
		return s.additions(ctx, found)
	} else if err != nil {
		return nil, err
	}
	var entries []find.ArgoCD
	var edits []Edit
	for _, p := range found {
		s.warnOfFailedRoots(p.result)
		entry, starter := s.entryFor(p)
		entries, edits = append(entries, entry), append(edits, starter...)
	}
	return append(edits, s.extended(nil, entries)), nil
}

func (s *Setup) warnOfFailedRoots(result *fleet.Result) {
	roots := fleet.Result{Failures: slices.DeleteFunc(slices.Clone(result.Failures), func(f fleet.Failure) bool {
		return f.Kind != fleet.RootKind
	})}
	if err := roots.Err(); err != nil {
		s.Log.Warn("some roots cannot be rendered, so check which are yours, and which Argo CD each is for: " +
			err.Error())
	}
}

// renderWith renders the working tree as if it had another fleet's file. With nil, it has its own.
func (s *Setup) renderWith(ctx context.Context, config *find.Config) (found []*proposal, _ error) {
	side := s.Side
	side.InsteadOfFile = config
	all, err := s.Fleet.Split(ctx, side)
	for i := 0; i < len(all) && err == nil; i++ {
		p := &proposal{side: all[i][0]}
		p.result, err = s.Fleet.Render(ctx, p.side)
		found = append(found, p)
	}
	return found, err
}

// renderEntry renders one Argo CD with facts that are not written yet.
func (s *Setup) renderEntry(ctx context.Context, entry find.ArgoCD, facts find.Facts) (*fleet.Result, error) {
	side, config := s.Side, find.Config{}
	if s.config != nil {
		config = *s.config
	}
	config.ArgoCD = []find.ArgoCD{entry}
	side.InsteadOfFile, side.Facts = &config, facts
	all, err := s.Fleet.Split(ctx, side)
	if err != nil {
		return nil, err
	}
	return s.Fleet.Render(ctx, all[0][0])
}

// additions shows the roots that the search found, and that the fleet's file does not lead to.
func (s *Setup) additions(ctx context.Context, found []*proposal) ([]Edit, error) {
	own, err := s.renderWith(ctx, nil)
	if err != nil {
		return nil, errors.Join(err, errors.New("to start again, remove "+find.ConfigFile+" and run bowline setup"))
	}
	entries := slices.Clone(s.config.ArgoCD)
	for _, p := range found {
		var lacking []find.Root
		for _, root := range p.side.Roots {
			if !slices.ContainsFunc(own, func(o *proposal) bool { return o.result.LeadsTo(root) }) {
				lacking = append(lacking, root.Root)
			}
		}
		i := slices.IndexFunc(entries, func(entry find.ArgoCD) bool { return entry.Name == p.side.ArgoCD.Name })
		if len(found) == 1 && len(entries) == 1 {
			i = 0
		}
		if i >= 0 {
			entries[i].Roots = slices.Concat(entries[i].Roots, lacking)
		} else if len(lacking) > 0 {
			entries = append(entries, find.ArgoCD{Name: p.side.ArgoCD.Name, Roots: lacking})
		}
	}
	if edit := s.shown(entries); !slices.Equal(edit.Old, edit.New) {
		return []Edit{edit}, nil
	}
	return nil, nil
}

// shown compares the entries of the fleet's file with others, both in setup's own spelling.
func (s *Setup) shown(entries []find.ArgoCD) Edit {
	return Edit{Name: find.ConfigFile, Old: configText(s.config.ArgoCD), New: configText(entries), ByHand: true}
}

// extended gives some entries of the fleet's file their facts, and adds others. Every line that was there stays.
func (s *Setup) extended(facts map[int]string, added []find.ArgoCD) Edit {
	if s.config == nil {
		return Edit{Name: find.ConfigFile, New: configText(added)}
	}
	wanted := slices.Concat(s.config.ArgoCD, added)
	for i, dir := range facts {
		wanted[i].Facts = dir
	}
	text := withFacts(s.text, facts, added)
	got, err := find.ParseConfig(text)
	info, _ := s.files.Lstat(find.ConfigFile)
	if err != nil || info == nil || !info.Mode().IsRegular() ||
		!slices.EqualFunc(got.ArgoCD, wanted, func(a, b find.ArgoCD) bool {
			return a.Facts == b.Facts && len(a.Roots) == len(b.Roots)
		}) {
		return s.shown(wanted)
	}
	return Edit{Name: find.ConfigFile, Old: s.text, New: text}
}
