// Package gitlab is Certus on GitLab.com or a self-managed GitLab.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	gl "gitlab.com/gitlab-org/api/client-go"
	"golang.org/x/time/rate"

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
)

const pageSize = 100

// Options say where GitLab is, and how Certus is known to it.
type Options struct {
	// URL is empty for GitLab.com.
	URL   string
	Token scm.Secret
	// WebhookSecret is the hook's secret token, or its signing token.
	WebhookSecret scm.Secret
	// SkipBlocked shows BLOCKED as skipped, since a canceled job stops a merge
	// that needs its pipeline to succeed.
	SkipBlocked bool
}

// Platform implements scm.Platform.
type Platform struct {
	opts Options
	api  *gl.Client
	// self caches the ID of the token's account.
	self atomic.Int64
}

// New checks the options. It makes no request.
func New(opts Options) (*Platform, error) {
	base, err := rest.ParseBase(cmp.Or(opts.URL, "https://gitlab.com"))
	if err != nil {
		return nil, fmt.Errorf("gitlab: url: %w", err)
	}
	if opts.Token == "" || opts.WebhookSecret == "" {
		return nil, errors.New("gitlab: token and webhook_secret are required")
	}
	opts.URL = base.String()
	api, err := gl.NewClient(string(opts.Token), gl.WithBaseURL(opts.URL), gl.WithUserAgent("certus"),
		gl.WithHTTPClient(rest.NewHTTPClient(base)), gl.WithoutRetries(), gl.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	if err != nil {
		return nil, fmt.Errorf("gitlab: %w", err)
	}
	return &Platform{opts: opts, api: api}, nil
}

func id(n int64) string { return strconv.FormatInt(n, 10) }

// PullRequest implements scm.Platform.
func (p *Platform) PullRequest(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	mr, err := p.mergeRequest(ctx, ref)
	if err != nil {
		return scm.PullRequest{}, err
	}
	pr := scm.PullRequest{
		Ref: ref, Phase: scm.Open, Draft: mr.Draft, Title: mr.Title, Body: mr.Description, URL: mr.WebURL,
		Head: mr.SHA, Branch: mr.SourceBranch, Target: mr.TargetBranch,
	}
	if mr.Author != nil {
		pr.Author = scm.User{ID: id(mr.Author.ID), Login: mr.Author.Username}
	}
	switch mr.State {
	case "merged":
		pr.Phase = scm.Merged
	case "closed":
		pr.Phase = scm.Closed
	}
	if pr.Phase == scm.Open && pr.Head == "" {
		return pr, &scm.RetryError{Err: fmt.Errorf("GitLab has not found the commits of !%d yet", ref.Number)}
	}
	if mr.SourceProjectID != mr.TargetProjectID {
		// The token may not be able to see the fork, and so its name.
		pr.Fork = &scm.Repository{Platform: scm.GitLab, ID: id(mr.SourceProjectID), Name: "project-" + id(mr.SourceProjectID)}
	}
	pr.Labels, err = p.trustedLabels(ctx, ref, mr.Labels)
	return pr, err
}

func (p *Platform) mergeRequest(ctx context.Context, ref scm.Ref) (*gl.MergeRequest, error) {
	mr, _, err := p.api.MergeRequests.GetMergeRequest(ref.Repository.ID, int64(ref.Number), nil, gl.WithContext(ctx))
	return mr, err
}

// trustedLabels leaves out the labels of reporters, who cannot push.
func (p *Platform) trustedLabels(ctx context.Context, ref scm.Ref, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	events, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.LabelEvent, *gl.Response, error) {
		return p.api.ResourceLabelEvents.ListMergeRequestsLabelEvents(ref.Repository.ID, int64(ref.Number),
			&gl.ListLabelEventsOptions{ListOptions: gl.ListOptions{PerPage: pageSize}}, page, gl.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(events, func(a, b *gl.LabelEvent) int { return cmp.Compare(b.ID, a.ID) })
	var labels []string
	for _, name := range names {
		newest := slices.IndexFunc(events, func(e *gl.LabelEvent) bool { return e.Action == "add" && e.Label.Name == name })
		if newest < 0 {
			continue
		}
		trusted, err := p.CanWrite(ctx, ref.Repository, scm.User{ID: id(events[newest].User.ID)})
		if err != nil {
			return nil, err
		}
		if trusted {
			labels = append(labels, name)
		}
	}
	return labels, nil
}

// CanWrite implements scm.Platform.
func (p *Platform) CanWrite(ctx context.Context, repo scm.Repository, user scm.User) (bool, error) {
	userID, err := strconv.ParseInt(user.ID, 10, 64)
	if err != nil {
		return false, fmt.Errorf("gitlab: the user's ID: %w", err)
	}
	member, _, err := p.api.ProjectMembers.GetInheritedProjectMember(repo.ID, userID, gl.WithContext(ctx))
	if errors.Is(err, scm.ErrNotFound) {
		return false, nil
	}
	return err == nil && member.AccessLevel >= gl.DeveloperPermissions, err
}

// Remotes implements scm.Platform. The target project keeps a ref to the head
// of every merge request, so a fork need not be readable.
func (p *Platform) Remotes(ctx context.Context, pr scm.PullRequest) (target, head scm.Remote, err error) {
	// The path is read by ID, since it may have passed to another project.
	project, _, err := p.api.Projects.GetProject(pr.Repository.ID, nil, gl.WithContext(ctx))
	if err != nil {
		return target, head, err
	}
	target = scm.Remote{URL: p.opts.URL + "/" + project.PathWithNamespace + ".git", Ref: "refs/heads/" + pr.Target, Username: "oauth2", Password: p.opts.Token}
	head = target
	head.Ref = fmt.Sprintf("refs/merge-requests/%d/head", pr.Number)
	return target, head, nil
}

// Publish implements scm.Platform.
func (p *Platform) Publish(ctx context.Context, pr scm.PullRequest, check scm.Check) error {
	mr, err := p.mergeRequest(ctx, pr.Ref)
	if err != nil {
		return err
	}
	return conversation.Publish(ctx, page{thread{p, pr.Repository.ID}, pr, mr}, pr, check)
}

// Reply implements scm.Platform.
func (p *Platform) Reply(ctx context.Context, ref scm.Ref, to scm.Command, text string) error {
	return conversation.Reply(ctx, thread{p, ref.Repository.ID}, ref.Number, to, text)
}
