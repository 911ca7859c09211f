package server

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"net/http"
	"strings"
	"sync"

	"certus/app/store"
	"certus/app/worker"
	"certus/engine/ledger"
	"certus/engine/record"
	"certus/scm"
	"certus/scm/report"
	"certus/web"
	"certus/web/access"
)

const (
	// pagesKeySetting is the key to sessions and grants, which every host must share.
	pagesKeySetting = "pages-key"
	// listBatch is how many runs one transaction reads for the list.
	listBatch    = 500
	setupPending = "Setup is not finished: this server has no GitHub App yet. Its operator should open the link that `certus serve` printed when it last started."
)

// pages builds the site on first use, and again once the setup page has made the GitHub App.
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
	gate, err := access.New(options)
	if err != nil {
		return nil, err
	}
	site := web.Options{Runs: p, Access: gate, PublicURL: options.PublicURL, Key: options.Key, Log: p.Log}
	if app == nil && p.platforms.github != nil {
		site.Pending = setupPending
	}
	p.site, p.siteApp = web.New(site), app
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
	pr, repository := run.PullRequest, repositoryOf(run.PullRequest)
	phase, headline := phaseOf(run)
	return web.Standing{
		Repository: repository, Verdicts: run.Sealed.Verdicts, Ended: headline, Phase: phase,
		Asked: record.Header{
			Run: id, Repository: repository.Name, Head: pr.Head, Started: run.Queued,
			PullRequest: record.PullRequest{Number: pr.Number, URL: pr.URL, Title: pr.Title},
		},
	}, nil
}

// phaseOf says where a run stands, and why if it has ended. One that finished with no verdict has its check's title for a headline.
func phaseOf(run *store.Run) (web.Phase, string) {
	switch {
	case run.State == store.Queued:
		return web.Queued, run.Headline
	case run.Active():
		return web.Running, run.Headline
	case run.State == store.Canceled:
		return web.Canceled, run.Headline
	}
	if why, ok := strings.CutPrefix(run.Headline, report.SkippedWord+": "); ok {
		return web.Skipped, why
	}
	return web.Unfinished, strings.TrimPrefix(run.Headline, report.BrokenWord+": ")
}

func repositoryOf(pr scm.PullRequest) access.Repository {
	return access.Repository{Name: worker.FullName(pr, pr.Repository), ID: pr.Repository.ID}
}

// List implements web.Runs.
func (p *pages) List(ctx context.Context) iter.Seq2[[]web.Summary, error] {
	return func(yield func([]web.Summary, error) bool) {
		for last := (*store.Run)(nil); ; {
			var runs []store.Run
			err := p.db.View(ctx, func(tx *store.Tx) { runs = tx.RunsBefore(last, listBatch) })
			rows := make([]web.Summary, len(runs))
			for i, run := range runs {
				pr := run.PullRequest
				phase, headline := phaseOf(&run)
				rows[i] = web.Summary{
					ID: run.ID, Repository: repositoryOf(pr), Title: pr.Title, Head: pr.Head, Number: pr.Number,
					Started: run.Queued, Status: run.Sealed.Status, Headline: headline, Phase: phase,
				}
			}
			if !yield(rows, err) || err != nil || len(runs) < listBatch {
				return
			}
			last = &runs[len(runs)-1]
		}
	}
}
