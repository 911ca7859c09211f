// Package web serves the run list, the run page, the Substrate view and the
// player. Pages are rendered on the server; only the player needs a script.
package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"html/template"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/web/access"
	"certus/web/manual"
)

// Runs is where the pages find runs.
type Runs interface {
	// List gives every run, newest first, in batches. An error ends it.
	List(context.Context) iter.Seq2[[]Summary, error]
	// Find takes a whole ID, and gives fs.ErrNotExist for any other. It is asked
	// before the visitor is admitted, so it must be cheap.
	Find(ctx context.Context, id string) (Standing, error)
	// Load gives fs.ErrNotExist for a run that has no ledger.
	Load(ctx context.Context, id string) (*ledger.Stored, error)
	// Size is the number of bytes in the ledger of a run that was loaded.
	Size(id string) (int64, error)
}

// Phase is where a run stands while it has no verdict.
type Phase int

// The phases. A run in one of the last three will never have a verdict.
const (
	Running Phase = iota
	Queued
	Skipped
	Canceled
	Unfinished
)

func (p Phase) String() string {
	return [...]string{"running", "queued", "skipped", "no verdict", "no verdict"}[p]
}

func (p Phase) live() bool { return p == Running || p == Queued }

// Standing is what is known of a run without reading its ledger.
type Standing struct {
	Repository access.Repository
	// Verdicts counts those signed, so it rises with each ruling.
	Verdicts int
	// Ended says why no more of the run will come, for where its ledger does not.
	// It is empty while the run may be going.
	Ended string
	Phase Phase
	// Asked is what the run was asked to prove, for its page while it has no ledger.
	Asked record.Header
}

// Summary is a row of the run list.
type Summary struct {
	ID          string
	Repository  access.Repository
	Title, Head string
	Number      int
	Started     time.Time
	// Status is empty for a run with no verdict. Headline then says why, unless
	// the run is still going.
	Status   record.Status
	Headline string
	Phase    Phase
}

// Access identifies visitors, and its routes serve /auth/.
type Access interface {
	Routes(access.Explain) http.Handler
	Visitor(http.ResponseWriter, *http.Request) access.Visitor
}

// Options is what the pages need. Runs and Access are required.
type Options struct {
	Runs   Runs
	Access Access
	// PublicURL may have a path, which a proxy takes off before requests get here.
	PublicURL string
	// Key signs grants. Without one, grants are good on this process alone.
	Key []byte
	// Pending says what the operator has yet to set up, above the list.
	Pending string
	Log     *slog.Logger
}

// Recorded content is never markup, and this is the second line of defence.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type server struct {
	runs    Runs
	access  Access
	log     *slog.Logger
	pending string
	// root is the path that every link starts with.
	root    string
	assets  assets
	pages   map[string]*template.Template
	grants  grants
	bundles bundles
	loading singleflight.Group
}

// New returns the handler of /, /runs/, /assets/, /auth/ and /manual/.
func New(o Options) http.Handler {
	s := &server{
		runs: o.Runs, access: o.Access, log: cmp.Or(o.Log, slog.Default()), pending: o.Pending,
		assets: loadAssets(), grants: grants{o.Key},
	}
	if len(o.Key) == 0 {
		s.grants.key = []byte(rand.Text())
	}
	if address, err := url.Parse(o.PublicURL); err == nil {
		s.root = strings.TrimSuffix(address.Path, "/")
	}
	s.pages = parsePages(s.root, s.assets)

	mux := http.NewServeMux()
	mux.Handle("/auth/", o.Access.Routes(s.signInFailed))
	mux.Handle("GET /manual/", manual.Handler())
	mux.HandleFunc("GET /assets/{name}", s.assets.serve)
	mux.HandleFunc("GET /{$}", s.visit(s.list))
	mux.HandleFunc("GET /runs/{id}", s.visit(s.withRun(s.load, s.run)))
	mux.HandleFunc("GET /runs/{id}/substrate", s.visit(s.withRun(s.load, s.substrate)))
	mux.HandleFunc("GET /runs/{id}/replay", s.visit(s.withRun(s.loadRecent, s.player)))
	mux.HandleFunc("GET /runs/{id}/export", s.visit(s.withRun(s.loadRecent, s.export)))
	mux.HandleFunc("GET /runs/{id}/value", s.visit(s.withRun(s.loadRecent, s.value)))
	mux.HandleFunc("GET /runs/{id}/bundles/{side}", s.visit(s.withRun(s.loadRecent, s.bundle)))
	mux.HandleFunc("GET /runs/{id}/bundles/{side}/export", s.visit(s.withRun(s.loadRecent, s.export)))
	mux.HandleFunc("GET /runs/{id}/bundles/{side}/objects", s.objects)
	mux.HandleFunc("GET /runs/{id}/bundles/{side}/objects/{sha256}", s.object)
	mux.HandleFunc("/", s.visit(func(v visit) {
		s.message(v, http.StatusNotFound, "No such page", "The address leads nowhere.")
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// visit is one request, and who made it.
type visit struct {
	w http.ResponseWriter
	r *http.Request
	access.Visitor
}

func (s *server) visit(handle func(visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { handle(visit{w, r, s.access.Visitor(w, r)}) }
}

// page is what every template gets.
type page struct {
	// Name is the template's, and Next the address that signing in leads to.
	Name, Next, Title string
	Visitor           access.Visitor
	// Live pages reload themselves.
	Live bool
	// Run is set on the three pages of a run.
	Run  *runHeading
	Body any
}

func (s *server) render(v visit, status int, p page) {
	p.Visitor, p.Next = v.Visitor, cmp.Or(p.Next, v.r.URL.RequestURI())
	var html bytes.Buffer
	if err := s.pages[p.Name].Execute(&html, p); err != nil {
		s.log.Error("render a page", "path", v.r.URL.Path, "error", err)
		http.Error(v.w, "The page could not be rendered. This is a defect in Certus.", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the visitor left
}

func (s *server) message(v visit, status int, title, text string) {
	s.render(v, status, page{Name: "message", Title: title, Body: text})
}

func (s *server) signInFailed(w http.ResponseWriter, r *http.Request, f access.Failure) {
	if f.Err != nil {
		s.log.Error("sign in", "way", f.Way.ID, "error", f.Err)
	}
	s.render(visit{w, r, s.access.Visitor(w, r)}, f.Status, page{Name: "signin", Title: "Signing in with " + f.Way.Label + " did not work", Next: f.Next, Body: f})
}
