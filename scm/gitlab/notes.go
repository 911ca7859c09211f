package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	gl "gitlab.com/gitlab-org/api/client-go"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
)

// thread implements conversation.Thread.
type thread struct {
	*Platform
	project string
}

// page implements conversation.Page. pr is what was proved, and mr what is there now.
type page struct {
	thread
	pr scm.PullRequest
	mr *gl.MergeRequest
}

func (t thread) Comments(ctx context.Context, number int) ([]conversation.Comment, error) {
	if t.self.Load() == 0 {
		user, _, err := t.api.Users.CurrentUser(gl.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		t.self.Store(user.ID)
	}
	notes, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.Note, *gl.Response, error) {
		return t.api.Notes.ListMergeRequestNotes(t.project, int64(number),
			&gl.ListMergeRequestNotesOptions{ListOptions: gl.ListOptions{PerPage: pageSize}, Sort: new("asc")}, page, gl.WithContext(ctx))
	})
	var own []conversation.Comment
	for _, n := range notes {
		if n.Author.ID == t.self.Load() && !n.System {
			own = append(own, conversation.Comment{ID: id(n.ID), Body: n.Body})
		}
	}
	return own, err
}

func (t thread) Post(ctx context.Context, number int, body string) error {
	_, _, err := t.api.Notes.CreateMergeRequestNote(t.project, int64(number), &gl.CreateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
	return err
}

func (p page) Edit(ctx context.Context, note, body string) error {
	noteID, err := strconv.ParseInt(note, 10, 64)
	if err == nil {
		_, _, err = p.api.Notes.UpdateMergeRequestNote(p.project, p.mr.IID, noteID, &gl.UpdateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
	}
	return err
}

func (p page) PostInline(ctx context.Context, at scm.Annotation, body string) error {
	refs := p.mr.DiffRefs
	if refs.HeadSha != p.pr.Head {
		return nil
	}
	_, _, err := p.api.Discussions.CreateMergeRequestDiscussion(p.project, p.mr.IID, &gl.CreateMergeRequestDiscussionOptions{
		Body: &body,
		Position: &gl.PositionOptions{
			PositionType: new("text"), BaseSHA: &refs.BaseSha, StartSHA: &refs.StartSha, HeadSHA: &refs.HeadSha,
			OldPath: new(cmp.Or(at.OldPath, at.Path)), NewPath: &at.Path, NewLine: new(int64(at.Line)),
		},
	}, gl.WithContext(ctx))
	// GitLab's diff may align the line otherwise, or leave a large file out.
	if rest.Status(err) == http.StatusBadRequest {
		return nil
	}
	return err
}

// Siblings returns those from the same branch, since they share its pipelines.
func (p page) Siblings(ctx context.Context) ([]int, error) {
	open, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		return p.api.MergeRequests.ListProjectMergeRequests(p.project, &gl.ListProjectMergeRequestsOptions{
			ListOptions: gl.ListOptions{PerPage: pageSize}, State: new("opened"), SourceBranch: &p.pr.Branch,
		}, page, gl.WithContext(ctx))
	})
	var numbers []int
	for _, mr := range open {
		if mr.IID != p.mr.IID && mr.SourceProjectID == p.mr.SourceProjectID && mr.SHA == p.pr.Head {
			numbers = append(numbers, int(mr.IID))
		}
	}
	return numbers, err
}
