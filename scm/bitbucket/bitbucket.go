// Package bitbucket is Certus on Bitbucket Cloud. Data Center's API is another one.
package bitbucket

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

	"certus/scm"
	"certus/scm/internal/conversation"
	"certus/scm/internal/rest"
)

// Options say how Certus is known to Bitbucket, and how its states are shown.
type Options struct {
	// APIURL and GitURL are empty for bitbucket.org.
	APIURL, GitURL string
	// Email is set for an account's API token, and empty for an access token.
	Email         string
	Token         scm.Secret
	WebhookSecret scm.Secret
	// Writers lists the UUIDs of those who may give commands. Without it Certus
	// asks Bitbucket, which answers only a repository's admin.
	Writers []string
	// FailHeld shows INCONCLUSIVE and unmet gates as FAILED, and PassBlocked
	// shows BLOCKED as SUCCESSFUL. Both are STOPPED otherwise.
	FailHeld, PassBlocked bool
}

// Platform implements scm.Platform.
type Platform struct {
	opts Options
	api  rest.Client
	// self caches the UUID of an API token's account.
	self atomic.Pointer[string]
}

// New checks the options. It makes no request.
func New(opts Options) (*Platform, error) {
	api, err := rest.ParseBase(cmp.Or(opts.APIURL, "https://api.bitbucket.org/2.0"))
	if err != nil {
		return nil, fmt.Errorf("bitbucket: api_url: %w", err)
	}
	git, err := rest.ParseBase(cmp.Or(opts.GitURL, "https://bitbucket.org"))
	if err != nil {
		return nil, fmt.Errorf("bitbucket: git_url: %w", err)
	}
	if opts.Token == "" || opts.WebhookSecret == "" {
		return nil, errors.New("bitbucket: token and webhook_secret are required")
	}
	opts.APIURL, opts.GitURL = api.String(), git.String()
	authorization := "Bearer " + opts.Token
	if opts.Email != "" {
		authorization = rest.Basic(opts.Email, opts.Token)
	}
	return &Platform{opts: opts, api: rest.Client{Base: api, Authorization: authorization}}, nil
}

type account struct {
	UUID string `json:"uuid"`
	Type string `json:"type"`
}

// user has the UUID for a login too. A nickname is not unique, so a policy that
// named one could be met by anybody.
func (a account) user() scm.User { return scm.User{ID: a.UUID, Login: a.UUID} }

type repository struct {
	UUID     string `json:"uuid"`
	FullName string `json:"full_name"`
}

func (r repository) neutral() scm.Repository {
	return scm.Repository{Platform: scm.Bitbucket, ID: r.UUID, Name: r.FullName}
}

type commit struct {
	Hash string `json:"hash"`
}

type end struct {
	Branch     struct{ Name string }
	Commit     commit
	Repository repository
}

type pullRequest struct {
	ID                        int
	Title, Description, State string
	Draft                     bool
	Author                    account
	Source, Destination       end
	Links                     struct{ HTML struct{ Href string } }
}

func (p *Platform) url(repo scm.Repository, format string, args ...any) string {
	return p.opts.APIURL + "/repositories/" + repo.Name + fmt.Sprintf(format, args...)
}

// all gathers every page of a list.
func all[T any](ctx context.Context, api rest.Client, address string) ([]T, error) {
	var items []T
	for address != "" {
		var page struct {
			Values []T
			Next   string
		}
		if err := api.Do(ctx, http.MethodGet, address, nil, &page); err != nil {
			return nil, err
		}
		items, address = append(items, page.Values...), page.Next
	}
	return items, nil
}

// PullRequest implements scm.Platform. Bitbucket has no labels.
func (p *Platform) PullRequest(ctx context.Context, ref scm.Ref) (scm.PullRequest, error) {
	var in pullRequest
	if err := p.api.Do(ctx, http.MethodGet, p.url(ref.Repository, "/pullrequests/%d", ref.Number), nil, &in); err != nil {
		return scm.PullRequest{}, err
	}
	if in.Destination.Repository.UUID != ref.Repository.ID {
		return scm.PullRequest{}, fmt.Errorf("%s now names another repository: %w", ref.Repository.Name, scm.ErrNotFound)
	}
	pr := scm.PullRequest{
		Ref: ref, Phase: cmp.Or(map[string]scm.Phase{"OPEN": scm.Open, "MERGED": scm.Merged}[in.State], scm.Closed),
		Draft: in.Draft, Title: in.Title, Body: in.Description, URL: in.Links.HTML.Href, Author: in.Author.user(),
		Branch: in.Source.Branch.Name, Target: in.Destination.Branch.Name,
	}
	if in.Source.Repository != in.Destination.Repository {
		pr.Fork = new(in.Source.Repository.neutral())
	}
	// A pull request gives only twelve characters of its head.
	var head commit
	expand := func(repo scm.Repository) error {
		return p.api.Do(ctx, http.MethodGet, p.url(repo, "/commit/%s", url.PathEscape(in.Source.Commit.Hash)), nil, &head)
	}
	err := expand(source(pr))
	if rest.Denied(err) && pr.Phase != scm.Open {
		// The fork may be gone. Merged commits are in the repository itself.
		if err = expand(pr.Repository); rest.Denied(err) {
			err = nil
		}
	}
	if err != nil {
		return pr, fmt.Errorf("read the head commit in %s, to which the token needs read access: %w", source(pr).Name, err)
	}
	pr.Head = head.Hash
	return pr, nil
}

// source returns the repository that holds the pull request's branch.
func source(pr scm.PullRequest) scm.Repository { return *cmp.Or(pr.Fork, &pr.Repository) }

// Remotes implements scm.Platform. Bitbucket keeps no ref for a pull request.
func (p *Platform) Remotes(_ context.Context, pr scm.PullRequest) (target, head scm.Remote, err error) {
	user := "x-token-auth"
	if p.opts.Email != "" {
		user = "x-bitbucket-api-token-auth"
	}
	remote := func(repo scm.Repository, branch string) scm.Remote {
		return scm.Remote{URL: p.opts.GitURL + "/" + repo.Name + ".git", Ref: "refs/heads/" + branch, Username: user, Password: p.opts.Token}
	}
	return remote(pr.Repository, pr.Target), remote(source(pr), pr.Branch), nil
}

// CanWrite implements scm.Platform.
func (p *Platform) CanWrite(ctx context.Context, repo scm.Repository, user scm.User) (bool, error) {
	if len(p.opts.Writers) > 0 {
		return slices.ContainsFunc(p.opts.Writers, func(uuid string) bool {
			return strings.EqualFold(strings.Trim(uuid, "{}"), strings.Trim(user.ID, "{}"))
		}), nil
	}
	type grant struct {
		Permission string
		User       account
	}
	workspace, slug, _ := strings.Cut(repo.Name, "/")
	grants, err := all[grant](ctx, p.api, fmt.Sprintf("%s/workspaces/%s/permissions/repositories/%s?q=%s",
		p.opts.APIURL, workspace, slug, url.QueryEscape(fmt.Sprintf("user.uuid=%q", user.ID))))
	if rest.Denied(err) {
		return false, fmt.Errorf("make Certus's account an admin of %s, or list its writers under bitbucket.writers: %w", repo.Name, err)
	}
	return slices.ContainsFunc(grants, func(g grant) bool {
		return g.User.UUID == user.ID && (g.Permission == "write" || g.Permission == "admin")
	}), err
}

// Publish implements scm.Platform.
func (p *Platform) Publish(ctx context.Context, pr scm.PullRequest, check scm.Check) error {
	return conversation.Publish(ctx, page{thread{p, pr.Repository}, pr}, pr, check)
}

// Reply implements scm.Platform.
func (p *Platform) Reply(ctx context.Context, ref scm.Ref, to scm.Command, text string) error {
	return conversation.Reply(ctx, thread{p, ref.Repository}, ref.Number, to, text)
}
