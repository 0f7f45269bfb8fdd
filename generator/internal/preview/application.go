package preview

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
)

// Application is one that an ApplicationSet made. Its template is the user's own, so which pull
// request it is for, and at which commit, is read from the values that ended up in it.
type Application struct {
	Name, Owner string
	// Spec is its spec as JSON.
	Spec         string
	Sync, Health string
}

func ownedBy(all []Application, applicationSet string) []Application {
	return slices.DeleteFunc(slices.Clone(all), func(a Application) bool { return a.Owner != applicationSet })
}

var (
	word       = regexp.MustCompile(`[0-9A-Za-z]+`)
	numberWord = regexp.MustCompile(`^(?:pr|mr)?([0-9]+)$`)
)

// isFor reports whether the Application has the pull request's name, or is named for its number.
func (a Application) isFor(name string, number int) bool {
	if strings.Contains(a.Name, name) || strings.Contains(a.Spec, name) {
		return true
	}
	for _, part := range slices.Backward(word.FindAllString(a.Name, -1)) {
		if m := numberWord.FindStringSubmatch(part); m != nil {
			return m[1] == strconv.Itoa(number)
		}
	}
	return false
}

func (a Application) mentions(sha string) bool {
	return sha != "" && strings.Contains(a.Spec, short(sha, 7))
}

func (a Application) hashes() []string {
	return slices.DeleteFunc(word.FindAllString(a.Spec, -1), func(w string) bool {
		_, err := forge.Hash(w)
		return err != nil || len(w) != fullHash
	})
}

func (a Application) ports(within input.Ports) (ports []int) {
	for _, w := range word.FindAllString(a.Spec, -1) {
		if port, err := strconv.Atoi(w); err == nil && within.Has(port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// withoutSiblings drops the Applications that by their images belong to another input of the same ApplicationSet.
func (p *pass) withoutSiblings(owned []Application) []Application {
	uses := func(a Application, image string) bool { return image != "" && strings.Contains(a.Spec, image) }
	own := p.in.Ready.Image.Prefix()
	recognised := slices.ContainsFunc(owned, func(a Application) bool { return uses(a, own) })
	return slices.DeleteFunc(owned, func(a Application) bool {
		claimed := recognised
		for _, sibling := range p.set {
			claimed = claimed || uses(a, sibling.Image)
		}
		return claimed && !uses(a, own)
	})
}

// adopt finds the preview of a pull request of which there is no record, because the record was
// lost or because the ApplicationSet used another generator until now.
func (p *pass) adopt(ctx context.Context, c *candidate) error {
	if len(p.owned) == 0 {
		return nil
	}
	name, branch := previewName(p.in.Forge, p.in.Repo, c.Number), slugOf(c.Branch)
	for _, application := range p.owned {
		numbered := application.isFor(name, c.Number)
		if !numbered && (c.IsFork || branch == "" || !strings.Contains(application.Name, branch)) {
			continue
		}
		commit, err := p.commitOf(ctx, c, application, numbered)
		if err != nil {
			return err
		}
		if commit.SHA != "" {
			c.before.Deployed = commit
			if ports := application.ports(p.in.Ports); len(ports) > 0 {
				c.before.Port = ports[0]
			}
			return nil
		}
	}
	return nil
}

func (p *pass) commitOf(ctx context.Context, c *candidate, application Application, numbered bool) (record.Commit, error) {
	history, err := p.history(ctx, c)
	if err != nil {
		return record.Commit{}, err
	}
	hashes, commit := application.hashes(), record.Commit{}
	history = append(slices.Clone(history), c.SHA)
	if i := slices.IndexFunc(history, application.mentions); i >= 0 {
		commit.SHA = history[i]
	} else if !numbered || !strings.Contains(strings.ToLower(application.Name+application.Spec), strings.ToLower(path.Base(p.in.Repo))) {
		// It may be for the pull request with this number in another repository.
		return commit, nil
	} else if len(hashes) > 0 {
		// A forced push took its commit off the branch.
		commit.SHA = hashes[0]
	} else if !p.needsApproval(c) {
		commit.SHA = c.SHA
	}
	if commit.SHA == c.SHA {
		commit.Merge = c.MergeSHA
	}
	if i := slices.IndexFunc(hashes, func(sha string) bool { return sha != commit.SHA }); i >= 0 && p.in.Ready.Image.Uses("merge_sha") {
		commit.Merge = hashes[i]
	}
	return commit, nil
}
