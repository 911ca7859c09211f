package azure

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"certus/scm"
	"certus/scm/internal/conversation"
)

// thread implements conversation.Thread.
type thread struct {
	*Platform
	repo scm.Repository
}

// page implements conversation.Page.
type page struct {
	thread
	pr scm.PullRequest
	// tracking caches the iteration's change tracking IDs, by path.
	tracking map[string]int
}

type newComment struct {
	Content string `json:"content"`
	Type    string `json:"commentType,omitempty"`
}

type position struct {
	Line   int `json:"line"`
	Offset int `json:"offset"`
}

// newThread has no status, so that no comment-resolution policy waits for it.
type newThread struct {
	Comments []newComment `json:"comments"`
	Place    struct {
		Path  string   `json:"filePath"`
		Start position `json:"rightFileStart"`
		End   position `json:"rightFileEnd"`
	} `json:"threadContext,omitzero"`
	Change struct {
		TrackingID int `json:"changeTrackingId"`
		Iterations struct {
			First  int `json:"firstComparingIteration"`
			Second int `json:"secondComparingIteration"`
		} `json:"iterationContext"`
	} `json:"pullRequestThreadContext,omitzero"`
}

func (t thread) Comments(ctx context.Context, number int) ([]conversation.Comment, error) {
	if t.self.Load() == nil {
		var connection struct{ AuthenticatedUser identity }
		if err := t.api.Do(ctx, http.MethodGet, t.opts.URL+"/_apis/connectionData", nil, &connection); err != nil {
			return nil, err
		}
		t.self.Store(&connection.AuthenticatedUser.ID)
	}
	var threads list[struct {
		ID       int
		Comments []struct {
			ID        int
			Author    identity
			Content   string
			IsDeleted bool
		}
	}]
	err := t.api.Do(ctx, http.MethodGet, t.url(t.repo, number, "/threads"), nil, &threads)
	var own []conversation.Comment
	for _, th := range threads.Value {
		for _, c := range th.Comments {
			if c.Author.ID == *t.self.Load() && !c.IsDeleted {
				own = append(own, conversation.Comment{ID: fmt.Sprintf("/threads/%d/comments/%d", th.ID, c.ID), Body: c.Content})
			}
		}
	}
	return own, err
}

func (t thread) Post(ctx context.Context, number int, body string) error {
	return t.api.Do(ctx, http.MethodPost, t.url(t.repo, number, "/threads"), newThread{Comments: []newComment{{body, "text"}}}, nil)
}

func (p *page) Edit(ctx context.Context, id, body string) error {
	return p.api.Do(ctx, http.MethodPatch, p.url(p.repo, p.pr.Number, id), newComment{Content: body}, nil)
}

func (p *page) PostInline(ctx context.Context, at scm.Annotation, body string) error {
	if err := p.readChanges(ctx); err != nil {
		return err
	}
	in := newThread{Comments: []newComment{{body, "text"}}}
	in.Place.Path, in.Place.Start, in.Place.End = "/"+at.Path, position{at.Line, 1}, position{at.Line, 1}
	if in.Change.TrackingID = p.tracking[in.Place.Path]; in.Change.TrackingID == 0 {
		return nil
	}
	// An iteration compared with itself means its diff from the merge base.
	in.Change.Iterations.First, in.Change.Iterations.Second = p.pr.Iteration, p.pr.Iteration
	return p.api.Do(ctx, http.MethodPost, p.url(p.repo, p.pr.Number, "/threads"), in, nil)
}

func (p *page) readChanges(ctx context.Context) error {
	if p.tracking != nil {
		return nil
	}
	p.tracking = map[string]int{}
	address := p.url(p.repo, p.pr.Number, fmt.Sprintf("/iterations/%d/changes", p.pr.Iteration))
	for skip := 0; ; {
		var changes struct {
			NextSkip      int
			ChangeEntries []struct {
				ChangeTrackingID int
				Item             struct{ Path string }
			}
		}
		if err := p.api.Do(ctx, http.MethodGet, fmt.Sprintf("%s&$top=2000&$skip=%d", address, skip), nil, &changes); err != nil {
			return err
		}
		for _, c := range changes.ChangeEntries {
			p.tracking[c.Item.Path] = c.ChangeTrackingID
		}
		if changes.NextSkip <= skip {
			return nil
		}
		skip = changes.NextSkip
	}
}

// Siblings returns none: a status on Azure belongs to one pull request.
func (*page) Siblings(context.Context) ([]int, error) { return nil, nil }

type status struct {
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"targetUrl"`
	Iteration   int    `json:"iterationId"`
	Context     struct {
		Genre string `json:"genre,omitempty"`
		Name  string `json:"name"`
	} `json:"context"`
}

func word(state scm.State) string {
	switch state {
	case scm.Queued, scm.Running:
		return "pending"
	case scm.Passed:
		return "succeeded"
	case scm.Failed:
		return "failed"
	case scm.Blocked, scm.Skipped:
		return "notApplicable"
	default:
		return "error"
	}
}

func (p *page) SetStatus(ctx context.Context, s conversation.Status) error {
	// Only a context's last status shows, so the newer run's has ended this one.
	if s.OnlyToFinish {
		return nil
	}
	next := status{State: word(s.State), Description: s.Title, URL: s.URL, Iteration: p.pr.Iteration}
	next.Context.Name = s.Name
	if genre, name, ok := strings.Cut(s.Name, "/"); ok {
		next.Context.Genre, next.Context.Name = genre, name
	}
	address := p.url(p.repo, p.pr.Number, "/statuses")
	var posted list[struct {
		status
		ID        int
		CreatedBy identity
	}]
	if err := p.api.Do(ctx, http.MethodGet, address, nil, &posted); err != nil {
		return err
	}
	last, lastID := status{}, 0
	for _, old := range posted.Value {
		if old.Context == next.Context && old.ID > lastID && old.CreatedBy.ID == *p.self.Load() {
			last, lastID = old.status, old.ID
		}
	}
	// Statuses pile up and cannot be edited, so progress is left to the comment.
	if !s.State.Final() {
		last.Description = next.Description
	}
	if last == next {
		return nil
	}
	return p.api.Do(ctx, http.MethodPost, address, next, nil)
}
