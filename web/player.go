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

func (s *server) player(v visit, stored *ledger.Stored) {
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
	s.log.Error("read evidence", "path", r.URL.Path, "error", err)
	switch {
	case errors.Is(err, ledger.ErrAltered):
		http.Error(w, "a stored artifact does not match its hash", http.StatusUnprocessableEntity)
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "no such object; it may have been collected", http.StatusNotFound)
	default:
		http.Error(w, "the evidence cannot be read; the server's log says why", http.StatusInternalServerError)
	}
}

func (s *server) bundle(v visit, stored *ledger.Stored) {
	bundle := s.projected(v.w, v.r, stored)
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

// object serves a segment or an artifact to whoever holds a grant, as bytes that
// no browser will render.
func (s *server) object(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if err := s.grants.check(r.FormValue("grant"), id, lifecycle.Side(r.PathValue("side")), time.Now()); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	stored, err := s.loadRecent(r.Context(), id)
	if err != nil {
		s.broken(w, r, err)
		return
	}
	bundle := s.projected(w, r, stored)
	if bundle == nil {
		return
	}
	// Read to the end first: a mismatch shows only there, too late for a status.
	if err := copyObject(io.Discard, bundle, r.PathValue("sha256")); err != nil {
		s.broken(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	_ = copyObject(w, bundle, r.PathValue("sha256")) // the player checks what arrives
}

func copyObject(w io.Writer, bundle *replay.Bundle, sha256 string) error {
	r, err := bundle.Open(sha256)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

func (s *server) export(v visit, stored *ledger.Stored) {
	bundle := s.projected(v.w, v.r, stored)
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
