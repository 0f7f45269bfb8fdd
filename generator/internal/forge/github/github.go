// Package github reads pull requests from GitHub and GitHub Enterprise.
package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/google/go-github/v66/github"

	"github.com/bowline/bowline/generator/internal/forge"
)

const (
	pageSize = 100
	// maxFiles is where GitHub stops listing a pull request's files.
	maxFiles = 3000
)

// Driver is the type github.
var Driver = forge.Driver{
	Repository:    open,
	Path:          "owner/repository",
	Authorization: forge.BearerOrBasic,
	Webhook:       webhook,
	HasLabels:     true, HasUpdateTimes: true, HasMergeCommits: true,
}

// Root is the root of the REST API, given that or the address of an Enterprise server.
func Root(api string) string {
	if u, err := url.Parse(api); err == nil && u.Path == "" && !strings.HasPrefix(u.Host, "api.") {
		return api + "/api/v3"
	}
	return api
}

type repository struct {
	*sdk.Client
	owner, name string
}

func open(client *http.Client, api string, path []string) (forge.Repository, error) {
	r := repository{sdk.NewClient(client), path[0], path[1]}
	var err error
	r.BaseURL, err = url.Parse(Root(api) + "/")
	return r, err
}

// paged goes on after a full page even without a link: an ETag covers the body alone, so a cached
// last page does not show that another has appeared behind it.
func paged[T any](list func(sdk.ListOptions) ([]*T, *sdk.Response, error)) func(int) ([]*T, bool, error) {
	return func(page int) ([]*T, bool, error) {
		items, resp, err := list(sdk.ListOptions{Page: page, PerPage: pageSize})
		return items, err == nil && (resp.NextPage > page || len(items) == pageSize), err
	}
}

func (r repository) Open(ctx context.Context) ([]forge.PullRequest, error) {
	// Oldest first, so that a new pull request changes the last page and no other.
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return r.PullRequests.List(ctx, r.owner, r.name, &sdk.PullRequestListOptions{State: "open", Sort: "created", Direction: "asc", ListOptions: page})
	}), convert)
}

func (r repository) Get(ctx context.Context, number int) (forge.PullRequest, error) {
	pull, _, err := r.PullRequests.Get(ctx, r.owner, r.name, number)
	if err != nil {
		return forge.PullRequest{}, err
	}
	return convert(pull)
}

func convert(p *sdk.PullRequest) (forge.PullRequest, error) {
	if p.Labels == nil || p.GetBase().GetRepo() == nil {
		return forge.PullRequest{}, forge.ErrMalformed
	}
	pull := forge.PullRequest{
		Number: p.GetNumber(), Title: p.GetTitle(), Author: p.GetUser().GetLogin(), URL: p.GetHTMLURL(),
		Branch: p.GetHead().GetRef(), Target: p.GetBase().GetRef(),
		SHA: p.GetHead().GetSHA(), MergeSHA: p.GetMergeCommitSHA(),
		Draft: p.GetDraft(), Updated: p.GetUpdatedAt().Time,
		// A fork that was deleted has no repository.
		IsFork: p.GetHead().GetRepo() == nil || p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(),
	}
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
	}
	return pull.Checked(p.GetState(), "open", "closed")
}

func (r repository) Files(ctx context.Context, number int) (forge.Files, error) {
	var files forge.Files
	count := 0
	err := forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.CommitFile, *sdk.Response, error) {
		return r.PullRequests.ListFiles(ctx, r.owner, r.name, number, &page)
	}), func(file *sdk.CommitFile) error {
		count++
		return files.Add(file.GetFilename(), file.GetPreviousFilename())
	})
	files.Truncated = count >= maxFiles
	return files, err
}

func (r repository) Commits(ctx context.Context, number int) ([]string, error) {
	commits, err := forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.RepositoryCommit, *sdk.Response, error) {
		return r.PullRequests.ListCommits(ctx, r.owner, r.name, number, &page)
	}), func(commit *sdk.RepositoryCommit) (string, error) { return forge.Hash(commit.GetSHA()) })
	slices.Reverse(commits)
	return commits, err
}

// Checks reads check runs, which Actions writes, and then if need be commit statuses, which other CI does.
func (r repository) Checks(ctx context.Context, sha string, wanted []string) (map[string]forge.Result, error) {
	latest := forge.NewLatest()
	err := forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.CheckRun, *sdk.Response, error) {
		list, resp, err := r.Client.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, sha, &sdk.ListCheckRunsOptions{ListOptions: page})
		if list == nil {
			return nil, resp, err
		}
		return list.CheckRuns, resp, err
	}), func(run *sdk.CheckRun) error {
		result := forge.Classify(run.GetConclusion(), "success", "failure", "cancelled", "timed_out", "action_required", "skipped", "neutral", "stale")
		latest.Add(run.GetID(), result, run.GetName())
		return nil
	})
	missing := func(name string) bool { _, found := latest.Results[name]; return !found }
	if err != nil || !slices.ContainsFunc(wanted, missing) {
		return latest.Results, err
	}
	statuses := forge.NewLatest()
	err = forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.RepoStatus, *sdk.Response, error) {
		return r.Repositories.ListStatuses(ctx, r.owner, r.name, sha, &page)
	}), func(status *sdk.RepoStatus) error {
		statuses.Add(status.GetID(), forge.Classify(status.GetState(), "success", "failure", "error"), status.GetContext())
		return nil
	})
	for name, result := range latest.Results {
		statuses.Results[name] = result
	}
	return statuses.Results, err
}

func (r repository) Branches(ctx context.Context) ([]string, error) {
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return r.Repositories.ListBranches(ctx, r.owner, r.name, &sdk.BranchListOptions{ListOptions: page})
	}), func(branch *sdk.Branch) (string, error) { return forge.Name(branch.GetName()) })
}

func (r repository) Timeline(ctx context.Context, number int) (timeline forge.Timeline, err error) {
	err = forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.IssueEvent, *sdk.Response, error) {
		return r.Issues.ListIssueEvents(ctx, r.owner, r.name, number, &page)
	}), func(event *sdk.IssueEvent) error {
		switch at := event.GetCreatedAt().Time; event.GetEvent() {
		case "labeled":
			timeline.Label(event.GetLabel().GetName(), at)
		case "head_ref_force_pushed":
			timeline.Rewrite(at)
		}
		return nil
	})
	return timeline, err
}

func (r repository) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	return forge.Pages(paged(func(page sdk.ListOptions) ([]*sdk.IssueComment, *sdk.Response, error) {
		return r.Issues.ListComments(ctx, r.owner, r.name, number, &sdk.IssueListCommentsOptions{ListOptions: page})
	}), func(c *sdk.IssueComment) (forge.Comment, error) {
		return forge.Comment{ID: c.GetID(), Body: c.GetBody()}, nil
	})
}

func (r repository) Write(ctx context.Context, number int, comment forge.Comment) (int64, error) {
	body := &sdk.IssueComment{Body: &comment.Body}
	if comment.ID != 0 {
		_, _, err := r.Issues.EditComment(ctx, r.owner, r.name, comment.ID, body)
		return comment.ID, err
	}
	created, _, err := r.Issues.CreateComment(ctx, r.owner, r.name, number, body)
	return created.GetID(), err
}

func webhook(header http.Header, body []byte, secret string) (string, error) {
	if !forge.Signed(header.Get("X-Hub-Signature-256"), body, secret) {
		return "", forge.ErrSignature
	}
	return forge.FullName(body, header.Get("X-GitHub-Event"),
		"pull_request", "check_run", "check_suite", "status", "workflow_run", "package", "registry_package", "create", "delete")
}
