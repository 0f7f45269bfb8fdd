// Package gitlab reads merge requests from GitLab.
package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "gitlab.com/gitlab-org/api/client-go"
	"golang.org/x/time/rate"

	"github.com/bowline/bowline/generator/internal/forge"
)

const (
	pageSize = 100
	// maxFiles is where GitLab, by default, stops listing a merge request's files.
	maxFiles = 1000
)

// Driver is the type gitlab.
var Driver = forge.Driver{
	Repository: open,
	Path:       "group/project", Nested: true,
	Authorization: forge.BearerOrBasic,
	Webhook:       webhook,
	HasLabels:     true, HasUpdateTimes: true,
}

type repository struct {
	api     *sdk.Client
	project string
}

func open(client *http.Client, api string, path []string) (forge.Repository, error) {
	// Credentials and the rate limit are the transport's, for every forge alike.
	c, err := sdk.NewAuthSourceClient(sdk.Unauthenticated{}, sdk.WithBaseURL(api), sdk.WithHTTPClient(client),
		sdk.WithoutRetries(), sdk.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	return repository{c, strings.Join(path, "/")}, err
}

// paged goes on after a full page even without a link, which a cached page may lack.
func paged[T any](list func(sdk.ListOptions) ([]*T, *sdk.Response, error)) func(int) ([]*T, bool, error) {
	return func(page int) ([]*T, bool, error) {
		items, resp, err := list(sdk.ListOptions{Page: int64(page), PerPage: pageSize})
		return items, err == nil && (resp.NextPage > int64(page) || len(items) == pageSize), err
	}
}

func (r repository) Open(ctx context.Context) ([]forge.PullRequest, error) {
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.BasicMergeRequest, *sdk.Response, error) {
		options := &sdk.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened"), OrderBy: new("created_at"), Sort: new("asc")}
		return r.api.MergeRequests.ListProjectMergeRequests(r.project, options, sdk.WithContext(ctx))
	}), convert)
}

func (r repository) Get(ctx context.Context, number int) (forge.PullRequest, error) {
	request, _, err := r.api.MergeRequests.GetMergeRequest(r.project, int64(number), nil, sdk.WithContext(ctx))
	if err != nil {
		return forge.PullRequest{}, err
	}
	if request == nil {
		return forge.PullRequest{}, forge.ErrMalformed
	}
	return convert(&request.BasicMergeRequest)
}

func convert(m *sdk.BasicMergeRequest) (forge.PullRequest, error) {
	if m.Labels == nil || m.UpdatedAt == nil || m.TargetProjectID == 0 {
		return forge.PullRequest{}, forge.ErrMalformed
	}
	pull := forge.PullRequest{
		Number: int(m.IID), Title: m.Title, URL: m.WebURL, Branch: m.SourceBranch, Target: m.TargetBranch, SHA: m.SHA,
		Labels: m.Labels, Draft: m.Draft, IsFork: m.SourceProjectID != m.TargetProjectID, Updated: *m.UpdatedAt,
	}
	if m.Author != nil {
		pull.Author = m.Author.Username
	}
	// A merge request is locked while it is being merged, and opens again if that fails.
	return pull.Checked(strings.Replace(m.State, "locked", "opened", 1), "opened", "closed", "merged")
}

func (r repository) Files(ctx context.Context, number int) (forge.Files, error) {
	var files forge.Files
	count := 0
	err := forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.MergeRequestDiff, *sdk.Response, error) {
		return r.api.MergeRequests.ListMergeRequestDiffs(r.project, int64(number), &sdk.ListMergeRequestDiffsOptions{ListOptions: page}, sdk.WithContext(ctx))
	}), func(diff *sdk.MergeRequestDiff) error {
		count++
		return files.Add(diff.NewPath, diff.OldPath)
	})
	files.Truncated = count >= maxFiles
	return files, err
}

func (r repository) Commits(ctx context.Context, number int) ([]string, error) {
	return forge.Pages(func(int) ([]*sdk.Commit, bool, error) {
		options := &sdk.GetMergeRequestCommitsOptions{ListOptions: sdk.ListOptions{PerPage: pageSize}}
		commits, _, err := r.api.MergeRequests.GetMergeRequestCommits(r.project, int64(number), options, sdk.WithContext(ctx))
		return commits, false, err
	}, func(commit *sdk.Commit) (string, error) { return forge.Hash(commit.ID) })
}

func (r repository) Checks(ctx context.Context, sha string, _ []string) (map[string]forge.Result, error) {
	latest := forge.NewLatest()
	return latest.Results, forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.CommitStatus, *sdk.Response, error) {
		return r.api.Commits.GetCommitStatuses(r.project, sha, &sdk.GetCommitStatusesOptions{ListOptions: page}, sdk.WithContext(ctx))
	}), func(status *sdk.CommitStatus) error {
		latest.Add(status.ID, forge.Classify(status.Status, "success", "failed", "canceled", "skipped"), status.Name)
		return nil
	})
}

func (r repository) Branches(ctx context.Context) ([]string, error) {
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return r.api.Branches.ListBranches(r.project, &sdk.ListBranchesOptions{ListOptions: page}, sdk.WithContext(ctx))
	}), func(branch *sdk.Branch) (string, error) { return forge.Name(branch.Name) })
}

func (r repository) Timeline(ctx context.Context, number int) (timeline forge.Timeline, err error) {
	err = forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.LabelEvent, *sdk.Response, error) {
		return r.api.ResourceLabelEvents.ListMergeRequestsLabelEvents(r.project, int64(number), &sdk.ListLabelEventsOptions{ListOptions: page}, sdk.WithContext(ctx))
	}), func(event *sdk.LabelEvent) error {
		if event.Action == "add" && event.CreatedAt != nil {
			timeline.Label(event.Label.Name, *event.CreatedAt)
		}
		return nil
	})
	if err != nil {
		return timeline, err
	}
	// Each push makes a version, which does not say whether it was forced.
	err = forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.MergeRequestDiffVersion, *sdk.Response, error) {
		return r.api.MergeRequests.GetMergeRequestDiffVersions(r.project, int64(number), &sdk.GetMergeRequestDiffVersionsOptions{ListOptions: page}, sdk.WithContext(ctx))
	}), func(version *sdk.MergeRequestDiffVersion) error {
		if version.CreatedAt == nil {
			return forge.ErrMalformed
		}
		timeline.Rewrite(*version.CreatedAt)
		return nil
	})
	return timeline, err
}

func (r repository) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.Note, *sdk.Response, error) {
		options := &sdk.ListMergeRequestNotesOptions{ListOptions: page, OrderBy: new("created_at"), Sort: new("asc")}
		return r.api.Notes.ListMergeRequestNotes(r.project, int64(number), options, sdk.WithContext(ctx))
	}), func(note *sdk.Note) (forge.Comment, error) { return forge.Comment{ID: note.ID, Body: note.Body}, nil })
}

func (r repository) Write(ctx context.Context, number int, comment forge.Comment) (int64, error) {
	if comment.ID != 0 {
		_, _, err := r.api.Notes.UpdateMergeRequestNote(r.project, int64(number), comment.ID, &sdk.UpdateMergeRequestNoteOptions{Body: &comment.Body}, sdk.WithContext(ctx))
		return comment.ID, err
	}
	note, _, err := r.api.Notes.CreateMergeRequestNote(r.project, int64(number), &sdk.CreateMergeRequestNoteOptions{Body: &comment.Body}, sdk.WithContext(ctx))
	if note == nil {
		return 0, err
	}
	return note.ID, err
}

func webhook(header http.Header, body []byte, secret string) (string, error) {
	if !forge.SameSecret(header.Get("X-Gitlab-Token"), secret) {
		return "", forge.ErrSignature
	}
	if !slices.Contains([]string{"Merge Request Hook", "Pipeline Hook", "Job Hook", "Push Hook"}, header.Get("X-Gitlab-Event")) {
		return "", nil
	}
	payload, err := forge.Payload[struct {
		Project struct {
			Path string `json:"path_with_namespace"`
		}
	}](body)
	return payload.Project.Path, err
}
