package web

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay/replaytest"
)

// watched counts reads of ledgers, and holds each until the gate, if any, is closed.
type watched struct {
	Runs
	loads atomic.Int32
	gate  chan struct{}
}

func (w *watched) Load(ctx context.Context, id string) (*ledger.Stored, error) {
	if w.loads.Add(1); w.gate != nil {
		<-w.gate
	}
	return w.Runs.Load(ctx, id)
}

func (s *site) watch() *watched {
	runs := &watched{Runs: Local(s.store)}
	s.Config.Handler = New(Options{Runs: runs, Access: s.token})
	return runs
}

// deferClaim turns an INCONCLUSIVE sample's obligation into debt.
func (s *site) deferClaim(t *testing.T, stored *ledger.Stored) {
	ruling := record.Ruling{Action: "defer", Obligation: "discounted", By: "writer", Reason: "later", At: time.Now(), Diff: "diff"}
	if v, err := s.store.Amend(stored.Run.Header.Run, []record.Ruling{ruling}); err != nil || v.Status != record.VerifiedWithDebt {
		t.Fatalf("the ruling gave %s: %v", v.Status, err)
	}
}

func TestNoLedgerIsReadForAStrangerOrAPrefix(t *testing.T) {
	s := newSite(t, nil)
	id, runs := s.record(t, record.Verified).Run.Header.Run, s.watch()
	for _, page := range []string{"", "/substrate", "/replay", "/bundles/head", "/bundles/head/export"} {
		get(t, s.URL+"/runs/"+id+page).expect(t, http.StatusUnauthorized)
		get(t, s.URL+"/runs/"+id[:1]+page).expect(t, http.StatusUnauthorized)
		get(t, s.URL+"/runs/"+id[:1]+page+"?token="+s.token.Secret).expect(t, http.StatusNotFound)
	}
	if n := runs.loads.Load(); n != 0 {
		t.Errorf("%d ledgers were read", n)
	}
	for _, twin := range []string{"twin-a", "twin-b"} {
		broker, err := s.store.Create(record.Header{Run: twin}, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer broker.Abort()
	}
	if _, err := runs.Find(t.Context(), "twin"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a prefix of two runs gave %v", err)
	}
}

func TestVisitorsWhoComeTogetherShareOneReadUnlessARulingCameBetween(t *testing.T) {
	s := newSite(t, nil)
	stored := s.record(t, record.Inconclusive)
	synctest.Test(t, func(t *testing.T) {
		runs := &watched{Runs: Local(s.store), gate: make(chan struct{})}
		handler := New(Options{Runs: runs, Access: s.token})
		visit := func(want int32, pages ...string) {
			for _, page := range pages {
				go handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, s.link(stored, page), nil))
			}
			if synctest.Wait(); runs.loads.Load() != want {
				t.Errorf("%d reads, want %d", runs.loads.Load(), want)
			}
		}
		visit(1, "", "", "/substrate", "/replay")
		s.deferClaim(t, stored)
		visit(2, "")
		close(runs.gate)
	})
}

func TestTheReplayTabShowsARulingAtOnce(t *testing.T) {
	s := newSite(t, nil)
	stored, runs := s.record(t, record.Inconclusive), s.watch()
	for range 2 {
		get(t, s.link(stored, "/replay")).expect(t, http.StatusOK, "<title>INCONCLUSIVE")
	}
	s.deferClaim(t, stored)
	get(t, s.link(stored, "/replay")).expect(t, http.StatusOK, "<title>VERIFIED WITH DEBT")
	if n := runs.loads.Load(); n != 2 {
		t.Errorf("%d reads for 2 verdicts", n)
	}
}

func TestAKilledRunIsNotShownAsRunning(t *testing.T) {
	s := newSite(t, nil)
	recorder := replaytest.Begin(t, s.store, replaytest.Sample{})
	run := &ledger.Stored{Run: recorder.Run()}
	pages := []string{s.link(run, ""), s.link(run, "/substrate"), s.link(run, "/replay"), s.URL + "/?token=" + s.token.Secret}
	for _, page := range pages {
		get(t, page).expect(t, http.StatusOK, "data-live")
	}
	// A killed writer leaves its entries, in a file that nobody has locked.
	path := s.file(run, "ledger.jsonl")
	entries, err := os.ReadFile(path)
	if err := errors.Join(err, os.Remove(path), os.WriteFile(path, entries, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		a := get(t, page)
		text := strings.ToLower(a.body)
		if !strings.Contains(text, "no verdict") || strings.Contains(text, "data-live") || strings.Contains(text, "running") {
			t.Errorf("%s shows %s", page, a.body)
		}
	}
	get(t, pages[0]).expect(t, http.StatusOK, interrupted, "Orders over 100")
}

func TestADamagedHeaderIsExplainedOnlyToWhoMayReadEverything(t *testing.T) {
	s := newSite(t, nil)
	stored := s.record(t, record.Verified)
	if err := os.WriteFile(s.file(stored, "ledger.jsonl"), []byte("{\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	get(t, s.link(stored, "")).expect(t, http.StatusInternalServerError, "cannot be shown", "entry 0")
	get(t, s.URL+"/runs/"+stored.Run.Header.Run).expect(t, http.StatusUnauthorized)
}
