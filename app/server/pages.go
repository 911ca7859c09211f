package server

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"

	"certus/app/store"
	"certus/app/worker"
	"certus/engine/ledger"
	"certus/scm"
	"certus/web"
	"certus/web/access"
)

const (
	// pagesKeySetting is the key to sessions and grants, which every host must share.
	pagesKeySetting = "pages-key"
	listedRuns      = 500
)

// pages builds the site on first use, so that a sign-in provider's outage keeps
// no webhook out, and again once the setup page has made the GitHub App.
type pages struct {
	*Server

	mu      sync.Mutex
	site    http.Handler
	siteApp *githubApp
}

func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	site, err := p.current(r.Context())
	if err != nil {
		p.Log.Error("the pages cannot be served", "error", err)
		http.Error(w, "The pages cannot be served just now. The server's log says why.", http.StatusServiceUnavailable)
		return
	}
	site.ServeHTTP(w, r)
}

func (p *pages) current(ctx context.Context) (http.Handler, error) {
	app, err := p.platforms.githubApp(ctx)
	if err != nil && !errors.Is(err, errNotConfigured) {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.site != nil && p.siteApp == app {
		return p.site, nil
	}
	options := p.accessOptions(app)
	if err := p.db.Update(ctx, func(tx *store.Tx) {
		if options.Key = store.Setting[[]byte](tx, pagesKeySetting); options.Key == nil {
			options.Key = make([]byte, access.MinKeyBytes)
			rand.Read(options.Key)
			tx.PutSetting(pagesKeySetting, options.Key)
		}
	}); err != nil {
		return nil, err
	}
	gate, err := access.New(context.WithoutCancel(ctx), options)
	if err != nil {
		return nil, err
	}
	p.site, p.siteApp = web.New(web.Options{Runs: p, Access: gate, PublicURL: options.PublicURL, Key: options.Key, Log: p.Log}), app
	return p.site, nil
}

func (p *pages) accessOptions(app *githubApp) access.Options {
	options := access.Options{PublicURL: p.Config.PublicURL, Public: p.Config.Pages.Public, OIDC: p.Config.Pages.OIDC}
	if app != nil && app.credentials.ClientID != "" {
		options.GitHub = &access.Forge{URL: app.WebURL(), APIURL: p.platforms.github.APIURL, ClientID: app.credentials.ClientID, ClientSecret: app.credentials.ClientSecret}
	}
	if c := p.Config.GitLab; c != nil && c.ClientID != "" {
		options.GitLab = &access.Forge{URL: c.URL, ClientID: c.ClientID, ClientSecret: c.ClientSecret.Value}
	}
	return options
}

// Load implements web.Runs.
func (p *pages) Load(ctx context.Context, id string) (*ledger.Stored, error) {
	return p.ledgers.Load(ctx, id)
}

// Size implements web.Runs. A run that was loaded is in this host's folder.
func (p *pages) Size(id string) (int64, error) { return web.Local(p.ledgers.Local).Size(id) }

// Find implements web.Runs. A run that the server did not queue has no row.
func (p *pages) Find(ctx context.Context, id string) (web.Standing, error) {
	var run *store.Run
	if err := p.db.View(ctx, func(tx *store.Tx) { run = tx.Run(id) }); err != nil {
		return web.Standing{}, err
	}
	if run == nil {
		return web.Local(p.ledgers.Local).Find(ctx, id)
	}
	return web.Standing{Repository: repositoryOf(run.PullRequest), Verdicts: run.Sealed.Verdicts, Ended: run.Headline}, nil
}

func repositoryOf(pr scm.PullRequest) access.Repository {
	return access.Repository{Name: worker.FullName(pr, pr.Repository), ID: pr.Repository.ID}
}

// List implements web.Runs.
func (p *pages) List(ctx context.Context) (rows []web.Summary, err error) {
	err = p.db.View(ctx, func(tx *store.Tx) {
		for _, run := range tx.RecentRuns(listedRuns) {
			pr := run.PullRequest
			rows = append(rows, web.Summary{
				ID: run.ID, Repository: repositoryOf(pr), Title: pr.Title, Head: pr.Head, Number: pr.Number,
				Started: run.Queued, Status: run.Sealed.Status, Headline: run.Headline,
			})
		}
	})
	return rows, err
}
