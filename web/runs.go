package web

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"

	"certus/engine/ledger"
	"certus/web/access"
)

// Local serves the runs of one data folder.
func Local(store *ledger.Store) Runs { return local{store} }

type local struct{ store *ledger.Store }

func (l local) Load(_ context.Context, id string) (*ledger.Stored, error) { return l.store.Load(id) }

func (local) RepositoryID(context.Context, string) (string, error) { return "", nil }

func (l local) List(context.Context) ([]Summary, error) {
	runs, err := l.store.List()
	rows := make([]Summary, len(runs))
	for i, run := range runs {
		h := run.Header
		rows[i] = Summary{ID: h.Run, Repository: access.Repository{Name: h.Repository}, Title: h.PullRequest.Title, Number: h.PullRequest.Number, Head: h.Head, Started: h.Started}
		if run.Err != nil {
			rows[i].Headline = "It cannot be read: " + run.Err.Error()
		} else if run.Verdict != nil {
			rows[i].Status, rows[i].Headline = run.Verdict.Status, run.Verdict.Headline
		}
	}
	return rows, err
}

// load reads a run afresh, since a ruling may have amended its verdict.
func (s *server) load(ctx context.Context, id string) (*ledger.Stored, error) {
	stored, err := s.runs.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	// A prefix would let a stranger feel for IDs.
	if stored.Run.Header.Run != id {
		return nil, fs.ErrNotExist
	}
	s.bundles.remember(stored)
	return stored, nil
}

// loadRecent is for what depends on a sealed ledger alone.
func (s *server) loadRecent(ctx context.Context, id string) (*ledger.Stored, error) {
	if stored := s.bundles.recent(id); stored != nil {
		return stored, nil
	}
	// A player asks for many objects at once, and one read serves them all.
	stored, err, _ := s.loading.Do(id, func() (any, error) { return s.load(context.WithoutCancel(ctx), id) })
	return stored.(*ledger.Stored), err
}

// withRun is the one door to a run's pages.
func (s *server) withRun(load func(context.Context, string) (*ledger.Stored, error), handle func(visit, *ledger.Stored)) func(visit) {
	return func(v visit) {
		stored, err := load(v.r.Context(), v.r.PathValue("id"))
		if err != nil {
			s.unloaded(v, err)
			return
		}
		id, err := s.runs.RepositoryID(v.r.Context(), stored.Run.Header.Run)
		if err != nil {
			s.unlisted(v, err)
		} else if s.admit(v, access.Repository{Name: stored.Run.Header.Repository, ID: id}) {
			handle(v, stored)
		}
	}
}

// admit reports whether the visitor may read the repository, and answers if not.
func (s *server) admit(v visit, repository access.Repository) bool {
	ok, err := v.CanRead(v.r.Context(), repository)
	switch {
	case ok:
	case err != nil:
		s.message(v, http.StatusBadGateway, "Your access could not be checked", err.Error()+".")
	default:
		s.deny(v)
	}
	return ok
}

// deny answers alike for a run that is private and one that does not exist.
func (s *server) deny(v visit) {
	if len(v.Names) == 0 && (len(v.SignIn) > 0 || v.Hint != "") {
		s.message(v, http.StatusUnauthorized, "Sign in to see this run", cmp.Or(v.Hint, "Evidence is shown only to people who can read its repository."))
		return
	}
	s.message(v, http.StatusNotFound, "No such run", "It does not exist, has been removed, or belongs to a repository that you cannot read.")
}

// unloaded explains a run with no readable ledger, to those who may know of it.
func (s *server) unloaded(v visit, cause error) {
	id := v.r.PathValue("id")
	rows, err := s.runs.List(v.r.Context())
	if err != nil {
		s.unlisted(v, err)
		return
	}
	i := slices.IndexFunc(rows, func(row Summary) bool { return row.ID == id })
	switch {
	case i < 0:
		s.deny(v)
	case !s.admit(v, rows[i].Repository):
	case !errors.Is(cause, fs.ErrNotExist):
		s.log.Error("load a run", "run", id, "error", cause)
		s.message(v, http.StatusInternalServerError, "This run cannot be shown", cause.Error())
	case rows[i].Status != "" || rows[i].Headline != "":
		s.message(v, http.StatusGone, "This run has no ledger", rows[i].Headline)
	default:
		s.message(v, http.StatusAccepted, "No evidence yet", "The run is waiting for a worker, or is going on another machine. This page will update itself.")
	}
}

func (s *server) unlisted(v visit, err error) {
	s.log.Error("list runs", "error", err)
	s.message(v, http.StatusInternalServerError, "Runs cannot be read", "The server's log says why.")
}
