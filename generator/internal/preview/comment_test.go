package preview

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/forges"
	ft "github.com/bowline/bowline/generator/internal/forgetest"
)

func TestOneCommentEditedOnlyOnChange(t *testing.T) {
	for forgeType := range forges.Drivers {
		t.Run(forgeType, func(t *testing.T) {
			w := newWorld(t, forgeType)
			w.joinCluster()
			says := func(parts ...string) {
				t.Helper()
				w.ask(gated + "comment: true, url: 'https://pr-{number}.example.com'")
				w.comment()
				if len(w.Pulls[1].Comments) != 1 || len(w.Pulls[2].Comments) != 0 {
					t.Fatalf("comments: %v and %v", w.Pulls[1].Comments, w.Pulls[2].Comments)
				}
				contains(t, w.Pulls[1].Comments[0].Body, parts...)
				w.Requests()
				w.comment()
				equal(t, "requests with nothing new to say", w.Requests(), nil)
			}
			w.Open(1)
			w.Open(2, fork)
			says("`vote` is waiting: the image `r.example.com/vote:" + sha("1a") + "`")
			w.build("1a")
			says("<https://pr-1.example.com>", "Commit: "+sha("1a")[:8])
			w.applications = []Application{{Name: "vote-pr-1", Owner: w.set, Spec: sha("1a"), Sync: "Synced", Health: "Healthy"}, {Name: "vote-pr-11", Owner: w.set}}
			says("Application `vote-pr-1`: Synced, Healthy\n\n")
			w.Change(1, ft.Push("1b"))
			says("Commit: "+sha("1a")[:8], "Waiting: the image `r.example.com/vote:"+sha("1b"))
			w.build("1b")
			says("Commit: "+sha("1b")[:8], "not yet compared")
			w.loseRecord()
			says("Commit:")
			w.Change(1, func(p *ft.Pull) { p.Draft = true })
			says("is removed: it is a draft")
			w.Change(1, ft.Close)
			says("Preview removed")
			w.Change(1, func(p *ft.Pull) { p.Closed, p.Draft = false, false })
			says("Commit: " + sha("1b")[:8])
		})
	}
}

func TestCommentRepeatsNothingThatAnAuthorWrote(t *testing.T) {
	w := newWorld(t, "github")
	const keys = "comment: true, titleMatch: everyone, url: 'https://{branch_slug}.example.com'"
	w.Open(1, func(p *ft.Pull) { p.Title, p.Branch = "@everyone [x](https://evil)", "x>`@team`<img>" })
	for _, title := range []string{"/close\n@team", ""} {
		w.ask(keys)
		w.comment()
		if body := w.Pulls[1].Comments[0].Body; strings.Contains(body, "@") || strings.Contains(body, "evil") || strings.Contains(body, "<img") {
			t.Errorf("the comment is:\n%s", body)
		}
		w.Change(1, func(p *ft.Pull) { p.Title = title })
	}
	equal(t, "a label", code("a`b\n@c"), "`a'b @c`")
}

func TestOthersCommentIsNeverTakenForOurs(t *testing.T) {
	w := newWorld(t, "github")
	w.Open(1)
	w.ask("comment: true")
	w.comment()
	copied := forge.Comment{ID: 2001, Body: w.Pulls[1].Comments[0].Body}
	w.Open(2, func(p *ft.Pull) { p.Comments = []forge.Comment{copied} })
	w.Change(1, ft.Push("1b"), func(p *ft.Pull) { p.Comments = nil })
	w.ask("comment: true")
	w.comment()
	equal(t, "the copy", w.Pulls[2].Comments[0], copied)
	equal(t, "comments beside the copy", len(w.Pulls[2].Comments), 2)
	equal(t, "comments after ours was deleted", len(w.Pulls[1].Comments), 1)
}

func TestCommentWhoseAnswerWasLostIsNotPostedTwice(t *testing.T) {
	w := newWorld(t, "github")
	w.Open(1)
	w.ask("comment: true")
	w.Before = func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost {
			return false
		}
		w.Do(func() { w.Before = nil })
		w.ServeHTTP(httptest.NewRecorder(), r)
		rw.WriteHeader(http.StatusGatewayTimeout)
		return true
	}
	if _, err := w.engine.Comment(t.Context(), "forge", w.Repo); err == nil {
		t.Fatal("the fault was not reported")
	}
	w.Pass(claimTime)
	w.comment()
	equal(t, "comments", len(w.Pulls[1].Comments), 1)
}

func TestFailedEditHoldsUpNothing(t *testing.T) {
	w := newWorld(t, "github")
	w.Open(1)
	w.Open(2)
	w.ask("comment: true")
	w.comment()
	w.Change(1, ft.Push("1b"))
	w.Change(2, ft.Push("2b"))
	w.ask("comment: true")
	// The first edit fails, and the generator is told to stop during the second.
	ctx, stop := context.WithCancel(t.Context())
	w.Before = func(rw http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/comments/1001") {
			rw.WriteHeader(http.StatusBadGateway)
			return true
		}
		if r.Method == http.MethodPatch {
			stop()
		}
		return false
	}
	_, err := w.engine.Comment(ctx, "forge", w.Repo)
	contains(t, fmt.Sprint(err), "pull request 1", "502")
	w.Do(func() { w.Before = nil })
	more, err := w.replica().Comment(t.Context(), "forge", w.Repo)
	check(t, err)
	equal(t, "comments still claimed", more, false)
	contains(t, w.Pulls[1].Comments[0].Body+w.Pulls[2].Comments[0].Body, sha("1b")[:8], sha("2b")[:8])
}

func TestCommentThatAlwaysFailsHidesNoActivity(t *testing.T) {
	w := newWorld(t, "github")
	w.Open(1)
	w.Before = func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			rw.WriteHeader(http.StatusForbidden)
		}
		return r.Method == http.MethodPost
	}
	for range 10 {
		w.expect("comment: true, idleAfter: 5m", "1a")
		_, err := w.engine.Comment(t.Context(), "forge", w.Repo)
		contains(t, fmt.Sprint(err), "403")
		w.Pass(claimTime / 2)
		w.Change(1)
		w.Pass(claimTime / 2)
	}
}
