package github

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	gh "github.com/google/go-github/v60/github"

	"certus/scm"
	"certus/scm/internal/conversation"
)

// queueBranch ends in the number of the pull request that the group adds.
var queueBranch = regexp.MustCompile(`/pr-(\d{1,9})-[0-9a-f]+$`)

// PullRequest implements scm.Platform.
func (p *Platform) PullRequest(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	repo, err := p.open(ref.Repository)
	if err != nil {
		return scm.PullRequest{}, err
	}
	if ref.Group != nil {
		return repo.group(ctx, ref)
	}
	return repo.pullRequest(ctx, ref)
}

func (r repository) pullRequest(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	in, _, err := r.PullRequests.Get(ctx, r.owner, r.name, ref.Number)
	if err != nil {
		return scm.PullRequest{}, err
	}
	base, head := in.GetBase().GetRepo(), in.GetHead().GetRepo()
	if strconv.FormatInt(base.GetID(), 10) != ref.Repository.ID {
		return scm.PullRequest{}, fmt.Errorf("%s now names another repository: %w", ref.Repository.Name, scm.ErrNotFound)
	}
	ref.Repository.Name = base.GetFullName()
	pr := scm.PullRequest{
		Ref: ref, Phase: scm.Open, Draft: in.GetDraft(), Title: in.GetTitle(), Body: in.GetBody(),
		URL: in.GetHTMLURL(), Author: user(in.GetUser()),
		Head: in.GetHead().GetSHA(), Branch: in.GetHead().GetRef(), Target: in.GetBase().GetRef(),
	}
	switch {
	case in.GetMerged():
		pr.Phase = scm.Merged
	case in.GetState() != "open":
		pr.Phase = scm.Closed
	}
	switch {
	case head == nil:
		// The fork was deleted. Its commits are still a stranger's.
		gone := "deleted-fork-" + strconv.Itoa(ref.Number)
		pr.Fork = &scm.Repository{Platform: scm.GitHub, ID: gone, Name: gone}
	case head.GetID() != base.GetID():
		pr.Fork = &scm.Repository{Platform: scm.GitHub, ID: strconv.FormatInt(head.GetID(), 10), Name: head.GetFullName()}
	}
	pr.Labels, err = r.trustedLabels(ctx, in)
	return pr, err
}

// group describes a merge group as the pull request that it adds, so that the
// same policy rules apply to both. It is no fork: a writer queued it.
func (r repository) group(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	var pr scm.PullRequest
	if m := queueBranch.FindStringSubmatch(ref.Group.Branch); m != nil {
		number, err := strconv.Atoi(m[1])
		if err == nil {
			pr, err = r.pullRequest(ctx, scm.Ref{Repository: ref.Repository, Number: number})
		}
		if err != nil {
			return pr, err
		}
	}
	pr.Ref, pr.Phase, pr.Fork = ref, scm.Closed, nil
	pr.Head, pr.Branch, pr.Target = ref.Group.Head, ref.Group.Branch, ref.Group.Target
	if ref.Group.Left {
		return pr, nil
	}
	tip, _, err := r.Git.GetRef(ctx, r.owner, r.name, "heads/"+pr.Branch)
	if err != nil && !errors.Is(err, scm.ErrNotFound) {
		return pr, err
	}
	if tip.GetObject().GetSHA() == pr.Head {
		pr.Phase = scm.Open
	}
	return pr, nil
}

// trustedLabels leaves out the labels of triagers and bots, who cannot push.
func (r repository) trustedLabels(ctx context.Context, pr *gh.PullRequest) ([]string, error) {
	if len(pr.Labels) == 0 {
		return nil, nil
	}
	events, err := all(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return r.Issues.ListIssueEvents(ctx, r.owner, r.name, pr.GetNumber(), &page)
	})
	if err != nil {
		return nil, err
	}
	setBy := map[string]*gh.User{}
	for _, e := range events {
		if e.GetEvent() == "labeled" {
			setBy[e.GetLabel().GetName()] = e.GetActor()
		}
	}
	var labels []string
	for _, label := range pr.Labels {
		if actor := setBy[label.GetName()]; actor != nil {
			trusted, err := r.canWrite(ctx, user(actor))
			if err != nil {
				return nil, err
			}
			if trusted {
				labels = append(labels, label.GetName())
			}
		}
	}
	return labels, nil
}

// CanWrite implements scm.Platform.
func (p *Platform) CanWrite(ctx context.Context, repo scm.Repository, u scm.User) (bool, error) {
	r, err := p.open(repo)
	if err != nil {
		return false, err
	}
	return r.canWrite(ctx, u)
}

func (r repository) canWrite(ctx context.Context, u scm.User) (bool, error) {
	level, _, err := r.Repositories.GetPermissionLevel(ctx, r.owner, r.name, u.Login)
	if errors.Is(err, scm.ErrNotFound) {
		return false, nil
	}
	// A login can pass to another account; an ID cannot.
	same := user(level.GetUser()).ID == u.ID
	return same && (level.GetPermission() == "admin" || level.GetPermission() == "write"), err
}

// Remotes implements scm.Platform. Git gets a token of its own, which can only
// read this one repository.
func (p *Platform) Remotes(ctx context.Context, pr scm.PullRequest) (target, head scm.Remote, err error) {
	id, err := strconv.ParseInt(pr.Repository.ID, 10, 64)
	if err != nil {
		return target, head, fmt.Errorf("github: the repository's ID: %w", err)
	}
	token, _, err := p.app.Apps.CreateInstallationToken(ctx, pr.Repository.Installation, &gh.InstallationTokenOptions{
		RepositoryIDs: []int64{id},
		Permissions:   &gh.InstallationPermissions{Contents: gh.String("read")},
	})
	if err != nil {
		return target, head, err
	}
	target = scm.Remote{
		URL: p.web + "/" + pr.Repository.Name + ".git", Ref: "refs/heads/" + pr.Target,
		Username: "x-access-token", Password: scm.Secret(token.GetToken()),
	}
	head = target
	head.Ref = fmt.Sprintf("refs/pull/%d/head", pr.Number)
	if pr.Group != nil {
		head.Ref = "refs/heads/" + pr.Branch
	}
	return target, head, nil
}

// Reply implements scm.Platform.
func (p *Platform) Reply(ctx context.Context, ref scm.Ref, to scm.Command, text string) error {
	repo, err := p.open(ref.Repository)
	if err != nil {
		return err
	}
	return conversation.Reply(ctx, repo, ref.Number, to, text)
}

// Comments implements conversation.Thread. It takes any bot for Certus: the
// worst that another could do is to suppress a reply.
func (r repository) Comments(ctx context.Context, number int) ([]conversation.Comment, error) {
	comments, err := all(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return r.Issues.ListComments(ctx, r.owner, r.name, number, &gh.IssueListCommentsOptions{ListOptions: page})
	})
	var own []conversation.Comment
	for _, c := range comments {
		if c.GetUser().GetType() == "Bot" {
			own = append(own, conversation.Comment{ID: strconv.FormatInt(c.GetID(), 10), Body: c.GetBody()})
		}
	}
	return own, err
}

// Post implements conversation.Thread.
func (r repository) Post(ctx context.Context, number int, body string) error {
	_, _, err := r.Issues.CreateComment(ctx, r.owner, r.name, number, &gh.IssueComment{Body: &body})
	return err
}
