// Package github is Certus as a GitHub App, on github.com or Enterprise Server.
package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
	installation "github.com/google/go-github/v88/github" // the version in ghinstallation's API
	"github.com/palantir/go-githubapp/githubapp"

	"certus/scm"
	"certus/scm/internal/rest"
)

const pageSize = 100

// Options are a GitHub App's credentials.
type Options struct {
	// APIURL is https://HOST/api/v3 for Enterprise Server, and empty for github.com.
	APIURL        string
	AppID         int64
	PrivateKey    []byte // PEM
	WebhookSecret scm.Secret
}

// Platform implements scm.Platform.
type Platform struct {
	appID   int64
	secret  scm.Secret
	web     string
	creator githubapp.ClientCreator
	app     *gh.Client

	// installations holds a *gh.Client, and so a token, for each installation.
	installations sync.Map
}

// New checks the options. It makes no request.
func New(opts Options) (*Platform, error) {
	api, err := parseAPI(opts.APIURL)
	if err != nil {
		return nil, err
	}
	if opts.AppID <= 0 || opts.WebhookSecret == "" {
		return nil, errors.New("github: app_id and webhook_secret are required")
	}
	p := &Platform{appID: opts.AppID, secret: opts.WebhookSecret, web: webURL(api)}
	p.creator = githubapp.NewClientCreator(api.String(), "", opts.AppID, opts.PrivateKey,
		githubapp.WithClientUserAgent("certus"),
		githubapp.WithClientTimeout(rest.Timeout),
		githubapp.WithTransport(rest.Transport{Base: api}),
		githubapp.WithClientMiddleware(p.watchTokens))
	if p.app, err = p.creator.NewAppClient(); err != nil {
		return nil, fmt.Errorf("github: the private key: %w", err)
	}
	return p, nil
}

// WebURL returns the address of GitHub's pages, where people sign in.
func (p *Platform) WebURL() string { return p.web }

func parseAPI(address string) (*url.URL, error) {
	api, err := rest.ParseBase(cmp.Or(address, "https://api.github.com"))
	if err != nil {
		return nil, fmt.Errorf("github: api_url: %w", err)
	}
	return api, nil
}

// webURL returns the address of the pages and of git. Enterprise Server puts
// its API under a path; github.com and ghe.com put it on a subdomain.
func webURL(api *url.URL) string {
	if api.Path == "" {
		return api.Scheme + "://" + strings.TrimPrefix(api.Host, "api.")
	}
	return strings.TrimSuffix(api.String(), "/api/v3")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// watchTokens drops the cached tokens when GitHub refuses one before its time.
func (p *Platform) watchTokens(next http.RoundTripper) http.RoundTripper {
	if tokens, ok := next.(*ghinstallation.Transport); ok {
		// With no options it would send null, where GitHub's description wants an object.
		tokens.InstallationTokenOptions = &installation.InstallationTokenOptions{}
	}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if rest.Status(err) == http.StatusUnauthorized {
			p.installations.Clear()
		}
		if err == nil {
			// Seeing none remain, go-github would refuse the next request itself,
			// with an error that bypasses rest.Transport and its waits.
			resp.Header.Del("X-RateLimit-Reset")
		}
		return resp, err
	})
}

// repository is a client that acts on one repository.
type repository struct {
	*gh.Client
	owner, name string
}

func (p *Platform) open(repo scm.Repository) (repository, error) {
	owner, name, _ := strings.Cut(repo.Name, "/")
	client, ok := p.installations.Load(repo.Installation)
	if !ok {
		fresh, err := p.creator.NewInstallationClient(repo.Installation)
		if err != nil {
			return repository{}, fmt.Errorf("github: installation %d: %w", repo.Installation, err)
		}
		client, _ = p.installations.LoadOrStore(repo.Installation, fresh)
	}
	return repository{client.(*gh.Client), owner, name}, nil
}

// all gathers every page of a list.
func all[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	for page := 1; page != 0; {
		some, resp, err := list(gh.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, err
		}
		items, page = append(items, some...), resp.NextPage
	}
	return items, nil
}
