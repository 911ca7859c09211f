// Package azure is Certus on Azure DevOps.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
)

// Options say where Azure DevOps is, and how Certus is known to it.
type Options struct {
	// URL is the organisation's, or the collection's on Azure DevOps Server.
	URL string
	// Token is a personal access token.
	Token scm.Secret
	// WebhookSecret is the password of the service hooks' basic authentication.
	WebhookSecret scm.Secret
	// Writers lists, by sign-in name or identity ID, those who may give commands.
	// Azure tells an account only its own permissions.
	Writers []string
}

// Platform implements scm.Platform.
type Platform struct {
	opts Options
	api  rest.Client
	// self caches the ID of the token's account.
	self atomic.Pointer[string]
	// resume is when the last pause that Azure asked for ends, in Unix nanoseconds.
	resume atomic.Int64
}

// New checks the options. It makes no request.
func New(opts Options) (*Platform, error) {
	base, err := rest.ParseBase(opts.URL)
	if err != nil {
		return nil, fmt.Errorf("azure: url: %w", err)
	}
	if opts.Token == "" || opts.WebhookSecret == "" {
		return nil, errors.New("azure: token and webhook_secret are required")
	}
	opts.URL = base.String()
	p := &Platform{opts: opts}
	p.api = rest.Client{Base: base, Authorization: rest.Basic("", opts.Token), Observe: func(header http.Header) {
		if wait, ok := rest.RetryAfter(header); ok {
			p.resume.Store(time.Now().Add(wait).UnixNano())
		}
	}}
	return p, nil
}

// paused reports a wait that Azure asked for along with a successful answer.
// Only the start of an operation heeds it: one that stopped after each request
// would never reach its last.
func (p *Platform) paused() error {
	if wait := time.Until(time.Unix(0, p.resume.Load())); wait > 0 {
		return &scm.RetryError{After: wait, Err: errors.New("azure: the organisation's rate limit asks for a pause")}
	}
	return nil
}

// url returns the address of a pull request, or of something under it.
func (p *Platform) url(repo scm.Repository, number int, under string) string {
	return fmt.Sprintf("%s/_apis/git/repositories/%s/pullRequests/%d%s?api-version=7.1", p.opts.URL, url.PathEscape(repo.ID), number, under)
}

func (p *Platform) gitURL(repo scm.Repository) string {
	project, name, _ := strings.Cut(repo.Name, "/")
	return p.opts.URL + "/" + url.PathEscape(project) + "/_git/" + url.PathEscape(name)
}

type identity struct{ ID, UniqueName string }

func (i identity) user() scm.User { return scm.User{ID: i.ID, Login: i.UniqueName} }

type repository struct {
	ID, Name string
	Project  struct{ Name string }
}

func (r repository) neutral() scm.Repository {
	return scm.Repository{Platform: scm.Azure, ID: r.ID, Name: r.Project.Name + "/" + r.Name}
}

type pullRequest struct {
	PullRequestID                int
	Repository                   repository
	Status, Title, Description   string
	IsDraft                      bool
	CreatedBy                    identity
	SourceRefName, TargetRefName string
	ForkSource                   *struct {
		Name       string
		Repository repository
	}
}

type list[T any] struct{ Value []T }

// PullRequest implements scm.Platform. It gives no labels, since Azure does not
// say who set them.
func (p *Platform) PullRequest(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	if err := p.paused(); err != nil {
		return scm.PullRequest{}, err
	}
	// The pull request's own commit is that of the last merge attempt, and may lag.
	var iterations list[struct {
		ID              int
		SourceRefCommit struct{ CommitID string }
	}]
	if err := p.api.Do(ctx, http.MethodGet, p.url(ref.Repository, ref.Number, "/iterations"), nil, &iterations); err != nil {
		return scm.PullRequest{}, err
	}
	// Read second, the target is never older than the iteration that gets its status.
	var in pullRequest
	if err := p.api.Do(ctx, http.MethodGet, p.url(ref.Repository, ref.Number, ""), nil, &in); err != nil {
		return scm.PullRequest{}, err
	}
	ref.Repository = in.Repository.neutral()
	pr := scm.PullRequest{
		Ref: ref, Phase: cmp.Or(map[string]scm.Phase{"active": scm.Open, "completed": scm.Merged}[in.Status], scm.Closed),
		Draft: in.IsDraft, Title: in.Title, Body: in.Description, Author: in.CreatedBy.user(),
		URL:    fmt.Sprintf("%s/pullrequest/%d", p.gitURL(ref.Repository), ref.Number),
		Branch: branch(in.SourceRefName), Target: branch(in.TargetRefName),
	}
	if fork := in.ForkSource; fork != nil {
		// Of a fork, only the ID is sure to be given.
		pr.Fork = &scm.Repository{Platform: scm.Azure, ID: fork.Repository.ID, Name: "fork-" + fork.Repository.ID}
		pr.Branch = branch(cmp.Or(fork.Name, in.SourceRefName))
	}
	for _, it := range iterations.Value {
		if it.ID > pr.Iteration {
			pr.Iteration, pr.Head = it.ID, it.SourceRefCommit.CommitID
		}
	}
	if pr.Head == "" {
		return pr, &scm.RetryError{Err: fmt.Errorf("azure: pull request %d has no iteration yet", ref.Number)}
	}
	return pr, nil
}

func branch(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

// Remotes implements scm.Platform. Azure's only pull-request ref is a merge commit.
func (p *Platform) Remotes(ctx context.Context, pr scm.PullRequest) (target, head scm.Remote, err error) {
	if err := p.paused(); err != nil {
		return target, head, err
	}
	target = scm.Remote{URL: p.gitURL(pr.Repository), Ref: "refs/heads/" + pr.Target, Username: "certus", Password: p.opts.Token}
	head = target
	head.Ref = "refs/heads/" + pr.Branch
	if pr.Fork != nil {
		var fork repository
		address := p.opts.URL + "/_apis/git/repositories/" + url.PathEscape(pr.Fork.ID) + "?api-version=7.1"
		if err := p.api.Do(ctx, http.MethodGet, address, nil, &fork); err != nil {
			return target, head, fmt.Errorf("find the fork, to which the token needs read access: %w", err)
		}
		head.URL = p.gitURL(fork.neutral())
	}
	return target, head, nil
}

// CanWrite implements scm.Platform.
func (p *Platform) CanWrite(_ context.Context, _ scm.Repository, user scm.User) (bool, error) {
	return slices.ContainsFunc(p.opts.Writers, func(writer string) bool {
		return writer != "" && (strings.EqualFold(writer, user.ID) || strings.EqualFold(writer, user.Login))
	}), nil
}

// Publish implements scm.Platform.
func (p *Platform) Publish(ctx context.Context, pr scm.PullRequest, check scm.Check) error {
	if err := p.paused(); err != nil {
		return err
	}
	return conversation.Publish(ctx, &page{thread: thread{p, pr.Repository}, pr: pr}, pr, check)
}

// Reply implements scm.Platform.
func (p *Platform) Reply(ctx context.Context, ref scm.Ref, to scm.Command, text string) error {
	if err := p.paused(); err != nil {
		return err
	}
	return conversation.Reply(ctx, thread{p, ref.Repository}, ref.Number, to, text)
}
