package gitlab

import (
	"context"

	gl "gitlab.com/gitlab-org/api/client-go"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
)

// maxFieldBytes is GitLab's limit on a status's ref and URL.
const maxFieldBytes = 255

// place is the pipeline that a status joins. With no pipeline given, GitLab
// takes the newest for the commit and ref, or makes one.
type place struct {
	project, pipeline int64
	sha, ref          string
	// source is what started the pipeline.
	source string
}

// holds allows for older versions, which do not say which pipeline a status is in.
func (at place) holds(job *gl.CommitStatus) bool {
	return at.pipeline == 0 || job.PipelineID == 0 || job.PipelineID == at.pipeline
}

func (p *Platform) word(state scm.State) gl.BuildStateValue {
	switch {
	case state == scm.Queued:
		return gl.Pending
	case state == scm.Running:
		return gl.Running
	// A pipeline whose only job is skipped would stop the merge.
	case state == scm.Passed, state == scm.Skipped:
		return gl.Success
	case state == scm.Failed:
		return gl.Failed
	case state == scm.Blocked && p.opts.SkipBlocked:
		return gl.Skipped
	default:
		return gl.Canceled
	}
}

func unfinished(job *gl.CommitStatus) bool { return job.Status == "pending" || job.Status == "running" }

func (p page) SetStatus(ctx context.Context, status conversation.Status) error {
	if !status.OnlyToFinish && p.mr.SHA == p.pr.Head {
		at, err := p.gate(ctx)
		if err != nil {
			return err
		}
		if err := p.excuseFork(at, p.join(ctx, at, status)); err != nil {
			return err
		}
	}
	if !status.State.Final() {
		return nil
	}
	return p.finishElsewhere(ctx, status)
}

// join shows the status in the place's pipeline.
func (p page) join(ctx context.Context, at place, status conversation.Status) error {
	pipeline, err := p.joined(ctx, at)
	if err != nil {
		return err
	}
	at.pipeline, at.source = pipeline.ID, string(pipeline.Source)
	if err := p.keepFailed(ctx, at, pipeline); err != nil {
		return err
	}
	job, err := p.job(ctx, at, status.Name)
	if err != nil {
		return err
	}
	return p.post(ctx, at, job, status)
}

// excuseFork passes over a fork that the token may not write to. There the
// summary note is all that can be shown.
func (p page) excuseFork(at place, err error) error {
	if at.project != p.mr.TargetProjectID && rest.Denied(err) {
		return nil
	}
	return err
}

// gate returns the pipeline that decides whether the merge request can merge.
func (p page) gate(ctx context.Context) (place, error) {
	branch := place{project: p.mr.SourceProjectID, sha: p.pr.Head, ref: p.pr.Branch}
	head := p.mr.HeadPipeline
	if head == nil {
		return branch, nil
	}
	at := place{project: head.ProjectID, pipeline: head.ID, sha: head.SHA, ref: head.Ref}
	current, err := p.isOfHead(ctx, at, p.pr)
	if current {
		return at, nil
	}
	return branch, p.excuseFork(at, err)
}

// finishElsewhere ends the jobs that the run began in other pipelines, before a
// push or a new pipeline took their place.
func (p page) finishElsewhere(ctx context.Context, status conversation.Status) error {
	pipelines, _, err := p.api.MergeRequests.ListMergeRequestPipelines(p.project, p.mr.IID, gl.WithContext(ctx))
	if err != nil {
		return err
	}
	for _, pipeline := range pipelines {
		if pipeline.Status != "pending" && pipeline.Status != "running" {
			continue
		}
		at := placeOf(pipeline)
		job, err := p.job(ctx, at, status.Name)
		if err == nil && unfinished(job) && (at.sha == p.pr.Head || job.TargetURL == status.URL) {
			err = p.post(ctx, at, job, status)
		}
		if err := p.excuseFork(at, err); err != nil {
			return err
		}
	}
	return nil
}

// job returns the newest status of that name in the place, or an empty one.
func (p page) job(ctx context.Context, at place, name string) (*gl.CommitStatus, error) {
	jobs, _, err := p.api.Commits.GetCommitStatuses(at.project, at.sha,
		&gl.GetCommitStatusesOptions{ListOptions: gl.ListOptions{PerPage: pageSize}, Name: &name, Ref: &at.ref}, gl.WithContext(ctx))
	newest := &gl.CommitStatus{}
	for _, job := range jobs {
		if job.ID > newest.ID && at.holds(job) {
			newest = job
		}
	}
	return newest, err
}

// post moves the job to the status, by the transitions that GitLab allows.
func (p page) post(ctx context.Context, at place, job *gl.CommitStatus, status conversation.Status) error {
	if len(status.URL) > maxFieldBytes {
		status.URL = ""
	}
	word := p.word(status.State)
	if word == gl.Success {
		if skipped, err := p.isOtherwiseSkipped(ctx, at); err != nil {
			return err
		} else if skipped {
			word = gl.Skipped
		}
	}
	steps := []gl.BuildStateValue{word}
	switch from := gl.BuildStateValue(job.Status); {
	case from == word && (unfinished(job) || job.Description == status.Title && job.TargetURL == status.URL),
		from == gl.Running && word == gl.Pending:
		return nil
	case from == gl.Running && word == gl.Skipped:
		steps = []gl.BuildStateValue{gl.Canceled, gl.Skipped}
	}
	opts := gl.SetCommitStatusOptions{Name: &status.Name, Description: &status.Title}
	if status.URL != "" {
		opts.TargetURL = &status.URL
	}
	if len(at.ref) <= maxFieldBytes {
		opts.Ref = &at.ref
	}
	if at.pipeline != 0 {
		opts.PipelineID = &at.pipeline
	}
	for _, opts.State = range steps {
		if _, _, err := p.api.Commits.SetCommitStatus(at.project, at.sha, &opts, gl.WithContext(ctx)); err != nil {
			return err
		}
	}
	return nil
}
