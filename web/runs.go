package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"certus/engine/ledger"
	"certus/web/access"
)

// admittedRun is a run that the visitor may read.
type admittedRun struct {
	*ledger.Stored
	standing Standing
}

// loader gives a read of a run that has at least so many verdicts.
type loader func(ctx context.Context, id string, verdicts int) (*ledger.Stored, error)

// load reads a run afresh, which checks it against its signatures. Requests that
// come together share one read, unless a verdict was signed between them.
func (s *server) load(ctx context.Context, id string, verdicts int) (*ledger.Stored, error) {
	stored, err, _ := s.loading.Do(fmt.Sprint(id, "/", verdicts), func() (any, error) {
		stored, err := s.runs.Load(context.WithoutCancel(ctx), id)
		if err != nil || len(stored.Seals) == 0 {
			return stored, err
		}
		size, err := s.runs.Size(id)
		if err == nil {
			s.bundles.remember(stored, size)
		}
		return stored, err
	})
	return stored.(*ledger.Stored), err
}

// loadRecent spares the player a read that would find nothing new.
func (s *server) loadRecent(ctx context.Context, id string, verdicts int) (*ledger.Stored, error) {
	if run := s.bundles.find(id); run != nil && len(run.stored.Verdicts) >= verdicts {
		return run.stored, nil
	}
	return s.load(ctx, id, verdicts)
}

// withRun is the one door to a run's pages. No ledger is read for a stranger.
func (s *server) withRun(load loader, handle func(visit, admittedRun)) func(visit) {
	return func(v visit) {
		ctx, id := v.r.Context(), v.r.PathValue("id")
		standing, err := s.runs.Find(ctx, id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			s.deny(v)
		case err != nil:
			s.unlisted(v, err)
		case s.admit(v, standing.Repository):
			if stored, err := load(ctx, id, standing.Verdicts); err != nil {
				s.unloaded(v, standing, err)
			} else {
				handle(v, admittedRun{stored, standing})
			}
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

// unloaded explains a run with no readable ledger.
func (s *server) unloaded(v visit, standing Standing, cause error) {
	switch {
	case !errors.Is(cause, fs.ErrNotExist):
		s.log.Error("load a run", "run", v.r.PathValue("id"), "error", cause)
		s.message(v, http.StatusInternalServerError, "This run cannot be shown", cause.Error())
	case standing.Verdicts > 0:
		s.message(v, http.StatusGone, "This run's ledger is gone", "Its verdict said: "+standing.Ended)
	default:
		heading := newRunHeading(standing.Asked, standing)
		status, text := http.StatusAccepted, "The run is starting, or is going on another machine. Its evidence will appear here."
		if !standing.Phase.live() {
			status, text = http.StatusGone, heading.Stopped
		} else if standing.Phase == Queued {
			text = "Waiting for a free worker."
		}
		s.render(v, status, page{Name: "unrecorded", Title: heading.Title, Live: standing.Phase.live(), Run: heading, Body: text})
	}
}

func (s *server) unlisted(v visit, err error) {
	s.log.Error("list runs", "error", err)
	s.message(v, http.StatusInternalServerError, "Runs cannot be read", "The server's log says why.")
}
