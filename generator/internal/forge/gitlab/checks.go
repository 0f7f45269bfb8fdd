package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/generator/internal/upstream"
)

// maxMerges is how many of a merge request's merged results pipelines are searched for a commit.
const maxMerges = 5

var states = forge.States{
	"success": forge.Passed, "skipped": forge.Skipped, "manual": forge.Skipped,
	"failed": forge.Failed, "canceled": forge.Failed,
}

// Checks reads the commit's statuses, and those of its merged results pipeline.
func (r repository) Checks(ctx context.Context, number int, sha string, _ []string) (forge.Results, error) {
	runs := forge.Runs{}
	if err := r.addStatuses(ctx, runs, sha); err != nil {
		return nil, err
	}
	pipeline, err := r.mergedResults(ctx, number, sha)
	if pipeline != nil {
		err = r.addStatuses(ctx, runs, pipeline.SHA)
	}
	return runs.Results(), err
}

func (r repository) addStatuses(ctx context.Context, runs forge.Runs, sha string) error {
	return forge.Each(paged(func(page sdk.ListOptions) ([]*sdk.CommitStatus, *sdk.Response, error) {
		options := &sdk.GetCommitStatusesOptions{ListOptions: page}
		return r.api.Commits.GetCommitStatuses(r.project, sha, options, sdk.WithContext(ctx))
	}), func(status *sdk.CommitStatus) error {
		// The branch's pipeline and the merge request's may each have a job of this name.
		runs.Add(forge.Run{Workflow: status.Ref, Order: status.ID, Result: states[status.Status]}, status.Name)
		return nil
	})
}

// mergedResults finds the newest pipeline that ran on a temporary merge of the commit, if there is one.
// The merge request's head_pipeline would not do: any status that is posted on the tip takes its place.
func (r repository) mergedResults(ctx context.Context, number int, sha string) (*sdk.PipelineInfo, error) {
	pipelines, err := forge.Pages(func(int) ([]*sdk.PipelineInfo, bool, error) {
		list, _, err := r.api.MergeRequests.ListMergeRequestPipelines(r.project, int64(number), sdk.WithContext(ctx))
		return list, false, err
	}, func(pipeline *sdk.PipelineInfo) (*sdk.PipelineInfo, error) { return pipeline, nil })
	if upstream.IsRefusal(err, http.StatusForbidden, http.StatusNotFound) {
		// A project that uses only other CI may have pipelines turned off.
		return nil, nil
	}
	ref := fmt.Sprintf("refs/merge-requests/%d/merge", number)
	pipelines = slices.DeleteFunc(pipelines, func(pipeline *sdk.PipelineInfo) bool { return pipeline.Ref != ref })
	for _, pipeline := range pipelines[:min(len(pipelines), maxMerges)] {
		merge, _, err := r.api.Commits.GetCommit(r.project, pipeline.SHA, nil, sdk.WithContext(ctx))
		switch {
		case upstream.IsNotFound(err):
			// GitLab cleans up old temporary merges.
		case err != nil:
			return nil, err
		case len(merge.ParentIDs) == 2 && merge.ParentIDs[1] == sha:
			return pipeline, nil
		}
	}
	return nil, err
}

// SetStatus adds the status to the pipeline that the merge request shows. Posted on the tip of a merge
// request with merged results, it would start a pipeline of its own, whose success would allow the merge.
func (r repository) SetStatus(ctx context.Context, pull forge.PullRequest, status forge.Status) (forge.Written, error) {
	state := sdk.BuildStateValue(status.State.Word("running", "success", "failed"))
	options := &sdk.SetCommitStatusOptions{State: state, Name: &status.Name, Description: &status.Description}
	if status.URL != "" {
		options.TargetURL = &status.URL
	}
	pipeline, err := r.mergedResults(ctx, pull.Number, status.Commit)
	if err != nil {
		return forge.Written{}, err
	}
	if pipeline != nil {
		status.Commit, options.PipelineID, options.Ref = pipeline.SHA, &pipeline.ID, &pipeline.Ref
	} else if pull.IsFork {
		// GitLab looks for a branch that has the commit, and the project has none of a fork's.
		options.Ref = new(fmt.Sprintf("refs/merge-requests/%d/head", pull.Number))
	}
	_, _, err = r.api.Commits.SetCommitStatus(r.project, status.Commit, options, sdk.WithContext(ctx))
	if state == sdk.Running && upstream.IsRefusal(err, http.StatusBadRequest) {
		// GitLab refuses to go from running to running.
		err = nil
	}
	return forge.Written{}, err
}
