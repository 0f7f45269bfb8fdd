package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/fleet/find"
)

// ErrNoRoots is for a checkout in which a search found none.
var ErrNoRoots = errors.New("this checkout has no Application or ApplicationSet that Bowline can render")

func noRoots(programs []string) error {
	const next = "run: bowline setup --context NAME"
	if len(programs) > 0 {
		return fmt.Errorf("%w, but %s may declare some; to take those from your Argo CD, %s", ErrNoRoots,
			some(programs, 2, ", "), next)
	}
	return fmt.Errorf("%w; if they are only in your Argo CD, %s\n  to render one directory, name it; "+
		"manifests in subdirectories need recurse: true in bowline.yaml", ErrNoRoots, next)
}

func some(all []string, most int, separator string) string {
	if len(all) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], separator), len(all)-most)
	}
	return strings.Join(all, separator)
}

// guess finds the roots of the whole checkout, and tells the Argo CDs apart. The sides are grouped together, so that
// a change cannot move an Application to another Argo CD just by the names that it brings.
func (f *Fleet) guess(ctx context.Context, sides []opened) (all [][]Side, _ error) {
	candidates := make([][]find.Candidate, len(sides))
	var scans errgroup.Group
	for i := range sides {
		sides[i].Paths = nil
		scans.Go(func() (err error) {
			candidates[i], err = sides[i].walk.search().Everywhere()
			return err
		})
	}
	if err := scans.Wait(); err != nil {
		return nil, err
	}
	c := f.newChoice(sides, candidates)
	roots, err := c.roots(ctx)
	if err != nil {
		return nil, err
	} else if len(roots) == 0 {
		return nil, noRoots(sides[len(sides)-1].walk.search().Programs())
	}
	groups := find.Groups(roots)
	for _, group := range groups {
		one := make([]Side, len(sides))
		for i := range sides {
			one[i] = sides[i].Side
			one[i].ArgoCD.Name, one[i].Guessed = group.Name, one[i].Whole
			one[i].Roots = append(c.on(i, group.Roots), slices.DeleteFunc(c.settings(i), func(s find.Candidate) bool {
				return slices.ContainsFunc(groups, func(other find.Group) bool {
					return nearness(other, s.Path) > nearness(group, s.Path)
				})
			})...)
		}
		all = append(all, one)
	}
	if sides[0].InsteadOfFile == nil {
		f.Log.Info(describeGroups(groups, c.chosen[len(sides)-1]))
	}
	return all, nil
}

// nearness is how many directories a file has in common with the nearest root of an Argo CD.
func nearness(group find.Group, name string) (most int) {
	own := strings.Split(name, "/")
	for _, root := range group.Roots {
		shared, other := 0, strings.Split(root.Path, "/")
		for shared < min(len(own), len(other)) && own[shared] == other[shared] {
			shared++
		}
		most = max(most, shared)
	}
	return most
}

// describeGroups names the roots that stay, unless the change removes all those of an Argo CD.
func describeGroups(groups []find.Group, stays map[string]bool) string {
	var each []string
	for _, group := range groups {
		var roots []string
		for _, root := range group.Roots {
			roots = append(roots, root.String())
		}
		if slices.ContainsFunc(roots, func(root string) bool { return stays[root] }) {
			roots = slices.DeleteFunc(roots, func(root string) bool { return !stays[root] })
		}
		switch {
		case len(groups) > 1:
			each = append(each, group.Name+" from "+some(roots, 2, ", "))
		case len(roots) > 1:
			each = append(each, fmt.Sprintf("%d roots: %s", len(roots), some(roots, 5, ", ")))
		default:
			each = append(each, "the root "+roots[0])
		}
	}
	found := each[0]
	if len(groups) > 1 {
		found = fmt.Sprintf("%d Argo CDs: %s", len(groups), some(each, 7, "; "))
	}
	return "Found " + found + ". To change that, run bowline setup and edit " + find.ConfigFile + "."
}

// chooseIn returns each side's roots among the candidates of one directory.
func (f *Fleet) chooseIn(
	ctx context.Context, sides []opened, candidates [][]find.Candidate,
) ([][]find.Candidate, error) {
	if slices.ContainsFunc(slices.Concat(candidates...), func(c find.Candidate) bool { return c.Named }) {
		return candidates, nil
	}
	c := f.newChoice(sides, candidates)
	// A file that another yields is met twice, which does no harm. So only builds call for a choice.
	roots, hasBuilds := make([][]find.Candidate, len(sides)), false
	for i := range sides {
		for _, key := range c.keys {
			if candidate, has := c.candidates[i][key]; has {
				roots[i], hasBuilds = append(roots[i], candidate), hasBuilds || candidate.Tool != ""
			}
		}
	}
	if !hasBuilds {
		return roots, nil
	}
	chosen, err := c.roots(ctx)
	for i := range sides {
		roots[i] = append(c.on(i, chosen), c.settings(i)...)
	}
	return roots, err
}
