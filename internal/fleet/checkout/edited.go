package checkout

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Edited returns a copy of the tree in the new directory to, in which some of its files have other contents.
func (t *Tree) Edited(ctx context.Context, to string, contents map[string][]byte) (*Tree, error) {
	names, err := t.Files()
	if err == nil && t.Clone != nil {
		_, err = t.Clone.borrow(t.Revision, to)
	}
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return contents[name] != nil })
	from := part{Clone: &Clone{Root: t.Root}, onDisk: slices.AppendSeq(names, maps.Keys(t.Missing))}
	if err := from.copyFiles(ctx, to, contents); err != nil {
		return nil, fmt.Errorf("cannot copy the checkout: %w", err)
	}
	edited := newTree(to, t.Revision, t.Clone).opened()
	edited.Missing, edited.Unstaged, edited.listing = t.Missing, t.Unstaged, t.listing
	return edited, nil
}
