package server

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"certus/app/store"
	"certus/config"
	"certus/scm"
	"certus/scm/azure"
	"certus/scm/bitbucket"
	"certus/scm/github"
	"certus/scm/gitlab"
)

var errNotConfigured = errors.New("this server is not set up for it")

// githubAppSetting holds the credentials that the setup page was given.
const githubAppSetting = "github-app"

// platforms holds a client for each platform in the server's file.
type platforms struct {
	db     *store.DB
	others map[scm.Kind]scm.Platform
	// github is nil if the file has no place for it. Its app is set later when
	// the credentials are to come from the setup page, on this host or another.
	github *config.GitHubSettings
	app    atomic.Pointer[githubApp]
}

type githubApp struct {
	*github.Platform
	credentials github.Credentials
}

func newPlatforms(settings *config.Server, db *store.DB) (*platforms, error) {
	p := &platforms{db: db, others: map[scm.Kind]scm.Platform{}, github: settings.GitHub}
	var problems []error
	add := func(kind scm.Kind) func(scm.Platform, error) {
		return func(platform scm.Platform, err error) { p.others[kind], problems = platform, append(problems, err) }
	}
	if c := settings.GitLab; c != nil {
		add(scm.GitLab)(gitlab.New(gitlab.Options{URL: c.URL, Token: secret(c.Token), WebhookSecret: secret(c.WebhookSecret), SkipBlocked: c.SkipBlocked}))
	}
	if c := settings.Bitbucket; c != nil {
		add(scm.Bitbucket)(bitbucket.New(bitbucket.Options{
			APIURL: c.APIURL, GitURL: c.GitURL, Email: c.Email, Token: secret(c.Token), WebhookSecret: secret(c.WebhookSecret),
			Writers: c.Writers, FailHeld: c.FailHeld, PassBlocked: c.PassBlocked,
		}))
	}
	if c := settings.Azure; c != nil {
		add(scm.Azure)(azure.New(azure.Options{URL: c.URL, Token: secret(c.Token), WebhookSecret: secret(c.WebhookSecret), Writers: c.Writers}))
	}
	if p.github == nil && len(p.others) == 0 {
		p.github = &config.GitHubSettings{} // an empty file leads to the setup page
	}
	if c := p.github; c != nil && c.AppID != 0 {
		problems = append(problems, p.useApp(github.Credentials{
			AppID: c.AppID, PrivateKey: c.PrivateKey.Value, WebhookSecret: c.WebhookSecret.Value, ClientID: c.ClientID, ClientSecret: c.ClientSecret.Value,
		}))
	}
	return p, errors.Join(problems...)
}

func secret(c config.Credential) scm.Secret { return scm.Secret(c.Value) }

func (p *platforms) useApp(c github.Credentials) error {
	platform, err := github.New(github.Options{APIURL: p.github.APIURL, AppID: c.AppID, PrivateKey: []byte(c.PrivateKey), WebhookSecret: scm.Secret(c.WebhookSecret)})
	if err == nil {
		p.app.CompareAndSwap(nil, &githubApp{platform, c})
	}
	return err
}

// Get implements worker.Platforms.
func (p *platforms) Get(ctx context.Context, kind scm.Kind) (scm.Platform, error) {
	if platform, ok := p.others[kind]; ok {
		return platform, nil
	}
	if kind != scm.GitHub {
		return nil, fmt.Errorf("%s: %w", kind, errNotConfigured)
	}
	app, err := p.githubApp(ctx)
	if err != nil {
		return nil, err
	}
	return app.Platform, nil
}

func (p *platforms) githubApp(ctx context.Context) (*githubApp, error) {
	if p.app.Load() == nil && p.github != nil {
		var saved *github.Credentials
		err := p.db.View(ctx, func(tx *store.Tx) { saved = store.Setting[*github.Credentials](tx, githubAppSetting) })
		if err == nil && saved != nil {
			err = p.useApp(*saved)
		}
		if err != nil {
			return nil, err
		}
	}
	if app := p.app.Load(); app != nil {
		return app, nil
	}
	return nil, fmt.Errorf("%s: %w", scm.GitHub, errNotConfigured)
}
