package bitbucket

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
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
}

type content struct {
	Raw string `json:"raw"`
}

type inline struct {
	Path string `json:"path"`
	To   int    `json:"to"`
}

type comment struct {
	ID      int64   `json:"id,omitempty"`
	Content content `json:"content"`
	Inline  *inline `json:"inline,omitempty"`
	User    account `json:"user,omitzero"`
	Deleted bool    `json:"deleted,omitempty"`
}

// isSelf returns the test for Certus's own account. An access token cannot ask
// who it is, but it acts as an app, which no person's account does.
func (p *Platform) isSelf(ctx context.Context) (func(account) bool, error) {
	if p.opts.Email == "" {
		return func(a account) bool { return a.Type == "app_user" }, nil
	}
	if p.self.Load() == nil {
		var self account
		if err := p.api.Do(ctx, http.MethodGet, p.opts.APIURL+"/user", nil, &self); err != nil {
			return nil, err
		}
		p.self.Store(&self.UUID)
	}
	return func(a account) bool { return a.UUID == *p.self.Load() }, nil
}

func (t thread) Comments(ctx context.Context, number int) ([]conversation.Comment, error) {
	isSelf, err := t.isSelf(ctx)
	if err != nil {
		return nil, err
	}
	comments, err := all[comment](ctx, t.api, t.url(t.repo, "/pullrequests/%d/comments?pagelen=100", number))
	var own []conversation.Comment
	for _, c := range comments {
		if isSelf(c.User) && !c.Deleted {
			own = append(own, conversation.Comment{ID: strconv.FormatInt(c.ID, 10), Body: c.Content.Raw})
		}
	}
	return own, err
}

func (t thread) Post(ctx context.Context, number int, body string) error {
	return t.api.Do(ctx, http.MethodPost, t.url(t.repo, "/pullrequests/%d/comments", number), comment{Content: content{body}}, nil)
}

func (p page) Edit(ctx context.Context, id, body string) error {
	return p.api.Do(ctx, http.MethodPut, p.url(p.repo, "/pullrequests/%d/comments/%s", p.pr.Number, id), comment{Content: content{body}}, nil)
}

func (p page) PostInline(ctx context.Context, at scm.Annotation, body string) error {
	return p.api.Do(ctx, http.MethodPost, p.url(p.repo, "/pullrequests/%d/comments", p.pr.Number),
		comment{Content: content{body}, Inline: &inline{at.Path, at.Line}}, nil)
}

// Siblings returns those on the same commit, where one key means one status.
func (p page) Siblings(ctx context.Context) ([]int, error) {
	open, err := all[pullRequest](ctx, p.api, p.url(p.repo, "/pullrequests?state=OPEN&pagelen=50"))
	var numbers []int
	for _, other := range open {
		if other.ID != p.pr.Number && strings.HasPrefix(p.pr.Head, other.Source.Commit.Hash) {
			numbers = append(numbers, other.ID)
		}
	}
	return numbers, err
}

type build struct {
	Key         string `json:"key"`
	Name        string `json:"name"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"url"`
	RefName     string `json:"refname"`
}

func (p *Platform) word(status conversation.Status) string {
	switch state := status.State; {
	case !state.Final():
		return "INPROGRESS"
	case state == scm.Passed, state == scm.Skipped, state == scm.Blocked && p.opts.PassBlocked:
		return "SUCCESSFUL"
	// The boot check exists to hold the merge, which STOPPED may not do.
	case state == scm.Failed, state == scm.Held && (p.opts.FailHeld || status.Name == scm.BootCheckName):
		return "FAILED"
	default:
		return "STOPPED"
	}
}

func (p page) SetStatus(ctx context.Context, status conversation.Status) error {
	next := build{
		Key: strings.ReplaceAll(status.Name, "/", "-"), Name: status.Name, State: p.word(status),
		Description: status.Title, URL: status.URL, RefName: p.pr.Branch,
	}
	address := p.url(source(p.pr), "/commit/%s/statuses/build", p.pr.Head)
	if status.OnlyToFinish {
		var current build
		if err := p.api.Do(ctx, http.MethodGet, address+"/"+next.Key, nil, &current); err != nil && !errors.Is(err, scm.ErrNotFound) {
			return err
		}
		if current.State != "INPROGRESS" {
			return nil
		}
	}
	err := p.api.Do(ctx, http.MethodPost, address, next, nil)
	// On a fork that the token may not write to, the comment is all that can be shown.
	if p.pr.Fork != nil && rest.Denied(err) {
		return nil
	}
	return err
}
