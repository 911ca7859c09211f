package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"certus/engine/ledger"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

// playerView tells the player where its bundles are.
type playerView struct {
	// Bundles is the address that a side's name is added to. An export has none.
	Bundles string
	// Difference is where the twins first part.
	Difference *replay.Place
}

func (s *server) player(v visit, stored admittedRun) {
	s.bundles.prepare(stored.Stored)
	s.render(v, http.StatusOK, runPage("replay", stored, playerView{
		Bundles:    s.root + "/runs/" + stored.Run.Header.Run + "/bundles/",
		Difference: replay.FirstDifference(stored.Run),
	}))
}

// projected returns the bundle that a request names, or answers with why there is none.
func (s *server) projected(w http.ResponseWriter, r *http.Request, stored *ledger.Stored) *replay.Bundle {
	side := lifecycle.Side(r.PathValue("side"))
	if !slices.Contains(lifecycle.Sides[:], side) {
		http.Error(w, "the side is base or head", http.StatusNotFound)
		return nil
	}
	bundle, err := s.bundles.project(stored, side)
	if errors.Is(err, replay.ErrOpen) {
		http.Error(w, err.Error(), http.StatusConflict)
	} else if err != nil {
		s.broken(w, r, err)
	}
	return bundle
}

func (s *server) broken(w http.ResponseWriter, r *http.Request, err error) {
	status, reason := s.explain(r, err)
	http.Error(w, reason, status)
}

// explain logs why evidence could not be read, and says as much as a visitor may know.
func (s *server) explain(r *http.Request, err error) (status int, reason string) {
	s.log.Error("read evidence", "path", r.URL.Path, "error", err)
	switch {
	case errors.Is(err, ledger.ErrAltered):
		return http.StatusUnprocessableEntity, "a stored artifact does not match its hash"
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound, "no such object; it may have been collected"
	default:
		return http.StatusInternalServerError, "the evidence cannot be read; the server's log says why"
	}
}

func (s *server) bundle(v visit, stored admittedRun) {
	bundle := s.projected(v.w, v.r, stored.Stored)
	if bundle == nil {
		return
	}
	v.w.Header().Set("Content-Type", "application/json")
	// The manifest travels as a string, so that the player can hash its very bytes.
	_ = json.NewEncoder(v.w).Encode(struct {
		Digest   string `json:"digest"`
		Manifest string `json:"manifest"`
		Grant    string `json:"grant"`
	}{bundle.Digest, string(bundle.Encoded), s.grants.mint(bundle.Manifest.Run, bundle.Manifest.Side, time.Now())})
}

func (s *server) export(v visit, stored admittedRun) {
	bundle := s.projected(v.w, v.r, stored.Stored)
	if bundle == nil {
		return
	}
	if err := Export(io.Discard, bundle); errors.Is(err, ErrTooLarge) {
		http.Error(v.w, err.Error(), http.StatusUnprocessableEntity)
		return
	} else if err != nil {
		s.broken(v.w, v.r, err)
		return
	}
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="certus-%s-%s.html"`, bundle.Manifest.Run, bundle.Manifest.Side))
	_ = Export(v.w, bundle) // the visitor left
}
