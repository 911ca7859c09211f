package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/markdown"
	"certus/scm/internal/rest"
)

// The sources of the pipelines that the buttons start: a project's, and a merge request's.
const (
	fromWeb     = "web"
	fromRequest = "merge_request_event"
)

// fromStatus is the source of a pipeline that a status made, where there was none to join.
const fromStatus = "external"

// keeperName is the job that stands for a failure of the pipeline itself.
const keeperName = "certus/pipeline"

func placeOf(p *gl.PipelineInfo) place { return place{p.ProjectID, p.ID, p.SHA, p.Ref, p.Source} }

// isOfHead reports whether a pipeline runs on the head, or on its merge with the target.
func (p *Platform) isOfHead(ctx context.Context, at place, pr scm.PullRequest) (bool, error) {
	if at.sha == pr.Head || !strings.HasPrefix(at.ref, fmt.Sprintf("refs/merge-requests/%d/", pr.Number)) {
		return at.sha == pr.Head, nil
	}
	merge, _, err := p.api.Commits.GetCommit(at.project, at.sha, nil, gl.WithContext(ctx))
	return err == nil && slices.Contains(merge.ParentIDs, pr.Head), err
}

// StartedByHand implements scm.Pipelines. A merge request's button gives the same
// source as a push does, but a push never gives a commit its second pipeline.
func (p *Platform) StartedByHand(ctx context.Context, pr scm.PullRequest, pipeline int64) (bool, error) {
	all, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.PipelineInfo, *gl.Response, error) {
		return p.api.MergeRequests.ListMergeRequestPipelines(pr.Repository.ID, int64(pr.Number), page, gl.WithContext(ctx))
	})
	all = slices.DeleteFunc(all, func(other *gl.PipelineInfo) bool {
		return other.ID > pipeline || strings.HasSuffix(other.Ref, fmt.Sprintf("merge-requests/%d/train", pr.Number))
	})
	slices.SortFunc(all, func(a, b *gl.PipelineInfo) int { return cmp.Compare(b.ID, a.ID) })
	if err != nil || len(all) == 0 || all[0].ID != pipeline {
		return false, err
	}
	if all[0].Source == fromWeb {
		return all[0].SHA == pr.Head, nil
	}
	all = slices.DeleteFunc(all, func(other *gl.PipelineInfo) bool { return other.Source != fromRequest })
	if len(all) < 2 || all[0].ID != pipeline {
		return false, nil
	}
	for _, one := range all[:2] {
		if current, err := p.isOfHead(ctx, placeOf(one), pr); rest.Denied(err) {
			return false, nil // it ran in a fork that the token cannot read
		} else if !current {
			return false, err
		}
	}
	return true, nil
}

// keepFailed comes before any status. GitLab works a pipeline's state out anew
// from its jobs whenever one is added, so one that ended with no job to show for
// it, as over invalid YAML, would pass with Certus's. It gets such a job first.
func (p page) keepFailed(ctx context.Context, at place, pipeline *gl.Pipeline) error {
	if pipeline.Status != "failed" && pipeline.Status != "canceled" && pipeline.YamlErrors == "" {
		return nil
	}
	// Retried jobs count, since a pipeline's state follows its jobs' only a moment later.
	jobs, err := p.jobs(ctx, at, true)
	explains := func(job *gl.CommitStatus) bool {
		ended := pipeline.YamlErrors == "" && job.Status == pipeline.Status && !job.AllowFailure
		return job.Name == keeperName || ended
	}
	if err != nil || slices.ContainsFunc(jobs, explains) {
		return err
	}
	keeper := conversation.Status{Name: keeperName, State: scm.Failed}
	if pipeline.Status == "canceled" && pipeline.YamlErrors == "" {
		keeper.State = scm.Canceled
	}
	keeper.Title = markdown.Line(fmt.Sprintf("GitLab ended this pipeline as %s, and this job keeps it so. %s", p.word(keeper.State), pipeline.YamlErrors), maxFieldBytes)
	return p.post(ctx, at, &gl.CommitStatus{}, keeper)
}

// isOtherwiseSkipped reports whether the project's own pipeline runs nothing, as
// after [skip ci]. One successful job would make it pass. A skipped one leaves that
// to the project's settings, and spoils no pipeline whose jobs do run after all.
func (p page) isOtherwiseSkipped(ctx context.Context, at place) (bool, error) {
	if at.source == "" || at.source == fromStatus {
		return false, nil
	}
	jobs, err := p.jobs(ctx, at, false)
	return !slices.ContainsFunc(jobs, func(job *gl.CommitStatus) bool {
		idle := job.Status == "skipped" || job.Status == "manual" && job.AllowFailure
		return !idle && job.Name != scm.CheckName && job.Name != scm.BootCheckName
	}), err
}

func (p page) jobs(ctx context.Context, at place, withRetried bool) ([]*gl.CommitStatus, error) {
	jobs, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.CommitStatus, *gl.Response, error) {
		return p.api.Commits.GetCommitStatuses(at.project, at.sha, &gl.GetCommitStatusesOptions{
			ListOptions: gl.ListOptions{PerPage: pageSize}, PipelineID: &at.pipeline, All: &withRetried,
		}, page, gl.WithContext(ctx))
	})
	return slices.DeleteFunc(jobs, func(job *gl.CommitStatus) bool { return !at.holds(job) }), err
}

// joined returns the pipeline that a status would join, or an empty one if it would make its own.
func (p page) joined(ctx context.Context, at place) (*gl.Pipeline, error) {
	if at.pipeline != 0 {
		return p.mr.HeadPipeline, nil
	}
	// A new pipeline is listed a moment before it becomes the head pipeline.
	listed, _, err := p.api.MergeRequests.ListMergeRequestPipelines(p.project, p.mr.IID, gl.WithContext(ctx))
	newest := &gl.Pipeline{}
	for _, one := range listed {
		if one.ProjectID == at.project && one.SHA == at.sha && one.Ref == at.ref && one.ID > newest.ID {
			newest = &gl.Pipeline{ID: one.ID, Status: one.Status, Source: gl.PipelineSource(one.Source)}
		}
	}
	return newest, err
}
