package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/forges"
	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
	"github.com/bowline/bowline/generator/internal/upstream"
)

const (
	// maxWrites in one round keeps under GitHub's limit on new content, 80 a minute.
	maxWrites = 15
	// A claim lasts much longer than the write that it covers, which a forge may finish after we gave up.
	claimTime    = time.Minute
	writeTimeout = 20 * time.Second
)

var (
	errClaimed = errors.New("claimed")
	// errEditFailed is the one failure that is safe, and worth it, to try again before the claim ends.
	errEditFailed = errors.New("the edit failed")
)

// Comment brings the comments of a repository's pull requests in line with the record, and reports
// whether any are left for another round. There is one comment for all ApplicationSets.
func (e *Engine) Comment(ctx context.Context, forgeName, repoName string) (more bool, err error) {
	name := commentsName(forgeName, repoName)
	comments, err := record.Load[record.Comments](ctx, e.Store, name)
	if err != nil {
		return true, err
	}
	drafts, err := e.draft(ctx, forgeName, repoName, comments)
	if err != nil {
		return true, err
	}
	repo, err := e.Forges.Open(e.Operator(), forgeName, repoName)
	if err != nil {
		return false, err
	}
	writes := 0
	var failure error
	for _, number := range slices.Sorted(maps.Keys(drafts)) {
		d, comment := drafts[number], comments[number]
		switch {
		case comment.Digest == input.Digest(d.text):
			continue
		case writes == maxWrites || ctx.Err() != nil || e.Now().Before(comment.Claimed):
			more = true
			continue
		}
		writes++
		// The tag is signed, so that nobody can pass off a comment of their own as Bowline's.
		tag := "[//]: # (bowline:" + repo.Sign(name+" "+strconv.Itoa(number)) + ")"
		switch err := (&writer{e, repo, name, number, tag, d}).run(ctx); {
		case errors.Is(err, errClaimed):
			more = true
		case err != nil:
			more, failure = true, cmp.Or(failure, fmt.Errorf("cannot comment on pull request %d of %s: %w", number, repoName, err))
		}
	}
	return more, failure
}

// A writer changes one comment. It claims it in the record first, so only one replica writes.
type writer struct {
	*Engine
	repo     forges.Repository
	document string
	number   int
	tag      string
	draft
}

func (w *writer) run(ctx context.Context) (err error) {
	defer guard(&err)
	// A shutdown waits for the write, or the claim would hold up the other replicas.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	pull, err := w.repo.Get(ctx, w.number)
	if upstream.IsNotFound(err) && w.last {
		return w.change(ctx, nil)
	}
	if err != nil {
		return err
	}
	var id int64
	err = w.change(ctx, func(c *record.Comment) error {
		now := w.Now().UTC()
		if c.Digest == input.Digest(w.text) || now.Before(c.Claimed) || w.last && c.Claimed.IsZero() && c.ID == 0 {
			return errClaimed
		}
		id, c.Active, c.Tip = c.ID, lastActive(pull, *c).UTC(), pull.SHA
		// Until the write is known to have worked, the comment may say either thing.
		c.Digest, c.Claimed, c.Echo = "", now.Add(claimTime), now.Add(claimTime)
		return nil
	})
	if err != nil {
		return err
	}
	id, failure := w.write(ctx, id)
	if failure == nil && w.last {
		return w.change(ctx, nil)
	}
	// Also after a failure, or a comment that always fails would hide every real update.
	if after, err := w.repo.Get(ctx, w.number); err == nil {
		pull = after
	}
	return errors.Join(failure, w.change(ctx, func(c *record.Comment) error {
		c.Echo = pull.Updated.UTC()
		if failure == nil {
			c.ID, c.Digest = id, input.Digest(w.text)
		}
		if failure == nil || errors.Is(failure, errEditFailed) {
			c.Claimed = time.Time{}
		}
		return nil
	}))
}

// change updates the comment's record, or removes it if update is nil.
func (w *writer) change(ctx context.Context, update func(*record.Comment) error) error {
	return record.Update(ctx, w.Store, w.document, func(comments *record.Comments) error {
		if update == nil {
			delete(*comments, w.number)
			return nil
		}
		if *comments == nil {
			*comments = record.Comments{}
		}
		comment := (*comments)[w.number]
		err := update(&comment)
		(*comments)[w.number] = comment
		return err
	})
}

// write looks for the comment before it adds one: the record may be lost, or a replica may have
// stopped between posting and recording.
func (w *writer) write(ctx context.Context, id int64) (int64, error) {
	body := w.text + "\n\n" + w.tag
	if id != 0 {
		_, err := w.repo.Write(ctx, w.number, forge.Comment{ID: id, Body: body})
		if status, ok := errors.AsType[*upstream.StatusError](err); err != nil && (!ok || status.Code >= http.StatusInternalServerError) {
			return id, fmt.Errorf("%w: %w", errEditFailed, err)
		}
		if !upstream.IsNotFound(err) {
			return id, err
		}
	}
	comments, err := w.repo.Comments(ctx, w.number)
	if err != nil {
		return 0, err
	}
	// The first with the tag is Bowline's. Later ones quote it.
	var found forge.Comment
	if i := slices.IndexFunc(comments, func(c forge.Comment) bool { return strings.Contains(c.Body, "\n"+w.tag) }); i >= 0 {
		found = comments[i]
	}
	if found.Body == body || found.ID == 0 && w.last {
		return found.ID, nil
	}
	return w.repo.Write(ctx, w.number, forge.Comment{ID: found.ID, Body: body})
}
