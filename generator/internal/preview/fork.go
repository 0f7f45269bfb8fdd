package preview

import (
	"context"
	"fmt"
	"slices"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/record"
)

func (p *pass) needsApproval(c *candidate) bool { return c.IsFork && len(p.in.Approvals()) > 0 }

// noteFork dates each new tip of a fork. A commit's own dates are its author's to choose, but the
// pull request's update time is the forge's, and is no earlier than the push.
func (p *pass) noteFork(c *candidate) {
	if !p.needsApproval(c) {
		return
	}
	c.after.Fork = c.before.Fork
	if c.SHA != c.after.Fork.Tip {
		c.after.Fork.Tip, c.after.Fork.Pushed = c.SHA, c.Updated.UTC()
	}
	if slices.ContainsFunc(p.in.Approvals(), func(label string) bool { return !slices.Contains(c.Labels, label) }) {
		c.after.Fork.Approved = record.Commit{}
	}
}

// approveFork lets a label approve the tip only if it was added after that tip was pushed.
func (p *pass) approveFork(ctx context.Context, c *candidate) error {
	if !p.needsApproval(c) {
		return nil
	}
	fork, tip := &c.after.Fork, record.Commit{SHA: c.SHA, Merge: c.MergeSHA}
	if fork.Approved.SHA == "" {
		// A preview that runs already, from before an edit of the input or a loss of the record, stays.
		fork.Approved = c.before.Deployed
	}
	if fork.Approved.SHA != tip.SHA {
		known, err := p.timeline(ctx, c)
		if err != nil {
			return fmt.Errorf("cannot read when it was labelled: %w", err)
		}
		if known.rewritten.After(fork.Pushed) {
			// Between two polls, another commit may have been the tip while the label was added.
			fork.Pushed = c.Updated.UTC()
		}
		labelled, label := known.at, known.list[0]
		if labelled.Before(fork.Pushed) || !labelled.After(fork.Labelled) {
			c.reason = fmt.Sprintf("it comes from a fork, and %s is not approved: review it, then remove the label %s and add it again", short(c.SHA, 7), code(label))
			if fork.Approved.SHA == "" {
				c.wait(c.reason)
			}
			return nil
		}
		fork.Labelled = labelled
	}
	fork.Approved = tip
	return nil
}

// timeline returns when the approval was last given, and by which label: the oldest of them counts,
// since a bot may add one of the others at every push.
func (p *pass) timeline(ctx context.Context, c *candidate) (fact, error) {
	labels := p.in.Approvals()
	return p.remember(fmt.Sprintf("%s %d %q", p.factKey("labels", c), c.Updated.UnixNano(), labels), func(old fact) (fact, error) {
		timeline, err := p.repo.Repository.(forge.LabelHistory).Timeline(ctx, c.Number)
		added := timeline.Labelled
		oldest := slices.MinFunc(labels, func(a, b string) int { return added[a].Compare(added[b]) })
		learnt := fact{list: []string{oldest}, at: added[oldest].UTC(), rewritten: timeline.Rewritten}
		learnt.since, learnt.until = p.trustedUntil(c, old)
		return learnt, err
	})
}
