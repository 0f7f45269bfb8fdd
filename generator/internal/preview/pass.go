package preview

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/forges"
	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
	"github.com/bowline/bowline/generator/internal/upstream"
	"github.com/bowline/bowline/internal/config"
)

// A pass works out one answer: it reads the record, asks the forge, decides, and writes the record.
type pass struct {
	*Engine
	applicationSet  string
	in              *input.Input
	repo, companion forges.Repository
	images          Images
	outputs         Outputs
	now             time.Time
	// store is the engine's, or a scratch copy of it for a dry run.
	store record.Store

	// name is that of the set's document, and set the document as it was read.
	name    string
	set     record.Set
	spec    ApplicationSet
	lineage lineage
	// owned are the ApplicationSet's Applications. They are read only if nothing is on record.
	owned    []Application
	comments record.Comments
	closed   []int
}

// A candidate is an open pull request on its way to a verdict.
type candidate struct {
	forge.PullRequest
	before, after record.Pull
	state         State
	reason        string
	outputs       sourceValues
}

func (c *candidate) wait(reason string)     { c.drop(Waiting, reason) }
func (c *candidate) leaveOut(reason string) { c.drop(LeftOut, reason) }

func (c *candidate) drop(state State, reason string) {
	c.state, c.reason = state, reason
	c.after = record.Pull{Fork: c.after.Fork, Pending: c.after.Pending}
}

func (e *Engine) newPass(operator *config.Operator, session Outputs, request Request) (*pass, error) {
	in := request.Input
	p := &pass{Engine: e, applicationSet: request.ApplicationSet, in: in, outputs: session, store: e.Store, now: e.Now().UTC(), name: setName(request.ApplicationSet, in.Forge, in.Repo)}
	var err error
	if p.repo, err = e.Forges.Open(operator, in.Forge, in.Repo); err != nil {
		return nil, err
	}
	if err := in.SupportedBy(p.repo.Type, p.repo.Driver, p.repo.Repository); err != nil {
		return nil, err
	}
	if in.Companion != nil {
		if p.companion, err = e.Forges.Open(operator, in.Forge, in.Companion.Repo); err != nil {
			return nil, fmt.Errorf("companion: %w", err)
		}
	}
	if in.Ready.Image != "" {
		p.images = e.Images(operator)
		sha := strings.Repeat("0", 40)
		sample := &candidate{PullRequest: forge.PullRequest{Number: 1, Branch: "branch", Target: "main"}}
		image, _ := in.Ready.Image.Fill(p.fields(sample, record.Commit{SHA: sha, Merge: sha}))
		if err := p.images.Allowed(image); err != nil {
			return nil, fmt.Errorf("ready.image: %w", err)
		}
	}
	return p, nil
}

func (p *pass) run(ctx context.Context) (*Answer, error) {
	if err := p.recall(ctx); err != nil {
		return nil, err
	}
	pulls, err := p.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list the pull requests of %s on %s: %w", p.in.Repo, p.in.Forge, err)
	}
	if p.in.IdleAfter > 0 {
		// Read after the list, so that it knows of every comment of ours that the list shows.
		if p.comments, err = record.Load[record.Comments](ctx, p.store, commentsName(p.in.Forge, p.in.Repo)); err != nil {
			return nil, err
		}
	}
	candidates := make([]*candidate, len(pulls))
	for i, pull := range pulls {
		candidates[i] = &candidate{PullRequest: pull, before: p.lineage.pulls[pull.Number]}
	}
	err = each(candidates, func(c *candidate) error {
		if err := p.judge(ctx, c); err != nil {
			return fmt.Errorf("cannot decide on pull request %d of %s: %w", c.Number, p.in.Repo, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.applyLimit(candidates)
	if err := p.findCompanions(ctx, candidates); err != nil {
		return nil, fmt.Errorf("cannot list the branches of %s: %w", p.in.Companion.Repo, err)
	}
	if err := p.assignPorts(ctx, candidates); err != nil {
		return nil, err
	}
	answer, err := p.answer(candidates)
	if err != nil {
		return nil, err
	}
	// The record goes first: a preview that Argo CD has and the record lacks would not be held.
	own := p.variant(candidates)
	answer.pulls, answer.Unlisted = own.Pulls, p.unlisted()
	if answer.Changed, err = p.save(ctx, own); err != nil {
		return nil, err
	}
	return answer, nil
}

// each stops starting work after a failure. It cancels none, since other passes may be sharing it.
func each[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	var failed atomic.Bool
	// Twice the forge's share, so that the registry is asked at the same time.
	group.SetLimit(2 * upstream.Concurrency)
	for _, item := range items {
		if failed.Load() {
			break
		}
		group.Go(func() (err error) {
			defer func() { failed.CompareAndSwap(false, err != nil) }()
			defer guard(&err)
			return work(item)
		})
	}
	return group.Wait()
}

func (p *pass) judge(ctx context.Context, c *candidate) error {
	p.noteFork(c)
	if reason := p.filter(c); reason != "" {
		c.leaveOut(reason)
		return nil
	}
	if err := p.adopt(ctx, c); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *candidate) error{p.filterPaths, p.approveFork, p.chooseCommit, p.readOutputs} {
		if err := step(ctx, c); err != nil || c.state != "" {
			return err
		}
	}
	c.state = Running
	return nil
}

// applyLimit gives free places to the oldest pull requests. It takes none from a running preview.
func (p *pass) applyLimit(candidates []*candidate) {
	if p.in.Limit == nil {
		return
	}
	free := *p.in.Limit
	for _, c := range candidates {
		if c.state == Running && c.before.Running() {
			free--
		}
	}
	for _, c := range candidates {
		if c.state == Running && !c.before.Running() {
			if free--; free < 0 {
				c.wait(fmt.Sprintf("the limit of %d previews is reached", *p.in.Limit))
			}
		}
	}
}

func (p *pass) findCompanions(ctx context.Context, candidates []*candidate) error {
	// A fork's author names its branch, and so could pick any branch of the companion.
	running := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.state != Running || c.IsFork })
	if p.in.Companion == nil || len(running) == 0 {
		return nil
	}
	// A branch that seems gone may have slipped between pages, and gets a second look.
	for range 2 {
		branches, err := share(p.Engine, "branches "+p.companion.Key, func() ([]string, error) { return p.companion.Branches(ctx) })
		if err != nil {
			return err
		}
		if len(branches) == 0 {
			return forge.ErrMalformed
		}
		for _, c := range running {
			c.after.Companion = c.after.Companion || slices.Contains(branches, c.Branch)
		}
		if !slices.ContainsFunc(running, func(c *candidate) bool { return c.before.Companion && !c.after.Companion }) {
			break
		}
	}
	return nil
}

func (p *pass) answer(candidates []*candidate) (*Answer, error) {
	answer, sets := &Answer{Verdicts: []Verdict{}}, []parameters{}
	for _, c := range candidates {
		if c.state == Running {
			set := p.parameters(c)
			sets, c.after.URL = append(sets, set), set.URL
		}
		answer.Verdicts = append(answer.Verdicts, Verdict{c.Number, c.Title, c.Branch, c.Author, c.state, c.reason, c.after.Deployed.SHA, c.after.URL})
	}
	return answer, encode(answer, sets)
}

const maxAnswerSize = 32 << 20

func encode[T any](answer *Answer, sets []T) error {
	answer.Parameters, answer.Count = []byte("["), len(sets)
	for i, set := range sets {
		data, err := json.Marshal(set)
		if err != nil {
			return err
		}
		if i > 0 {
			answer.Parameters = append(answer.Parameters, ',')
		}
		if answer.Parameters = append(answer.Parameters, data...); len(answer.Parameters) > maxAnswerSize {
			return fmt.Errorf("the answer is larger than the limit of %d MiB; narrow the source with allow.outputs", maxAnswerSize>>20)
		}
	}
	answer.Parameters = append(answer.Parameters, ']')
	return nil
}
