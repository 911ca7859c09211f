package web

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

func TestTheCacheKeepsToItsBytesAndItsLife(t *testing.T) {
	s := newSite(t, nil)
	a, b, c := s.record(t, record.Blocked), s.record(t, record.Blocked), s.record(t, record.Blocked)
	synctest.Test(t, func(t *testing.T) {
		var cache bundles
		holds := func(when string, want ...*ledger.Stored) {
			synctest.Wait()
			cache.mu.Lock()
			defer cache.mu.Unlock()
			if !slices.EqualFunc(cache.runs, want, func(r *cachedRun, s *ledger.Stored) bool { return r.stored == s }) {
				t.Errorf("%s, it holds %d runs, and not the %d expected", when, len(cache.runs), len(want))
			}
		}
		cache.remember(a, cacheBytes)
		holds("with one past the budget", a)
		for _, run := range []*ledger.Stored{a, b, c} {
			cache.remember(run, cacheBytes/8)
		}
		holds("with room for two", c, b)

		time.Sleep(cacheLife / 2)
		cache.remember(b, 1)
		time.Sleep(cacheLife / 2)
		holds("with one read again", b)
		time.Sleep(cacheLife / 2)
		holds("when nobody has asked for a while")
	})
}

func TestALoadedRunIsChargedForItsLedger(t *testing.T) {
	s := newSite(t, nil)
	stored, pages := s.record(t, record.Verified), &server{runs: Local(s.store)}
	info, err := os.Stat(s.file(stored, "ledger.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pages.load(t.Context(), stored.Run.Header.Run, 0); err != nil {
		t.Fatal(err)
	}
	if got, want := pages.bundles.runs[0].bytes, footprint(stored.Run, info.Size()); got != want {
		t.Errorf("it is charged %d bytes, want %d", got, want)
	}
}

func TestABundleIsKeptUntilItsEvidenceChanges(t *testing.T) {
	s := newSite(t, nil)
	stored, pages := s.record(t, record.Inconclusive), &server{runs: Local(s.store)}
	view := func() *replay.Bundle {
		read, err := pages.load(t.Context(), stored.Run.Header.Run, 0)
		if err != nil {
			t.Fatal(err)
		}
		bundle, err := pages.bundles.project(read, lifecycle.Head)
		if err != nil {
			t.Fatal(err)
		}
		return bundle
	}
	first := view()
	if s.deferClaim(t, stored); view() != first {
		t.Error("the same ledger was projected again")
	}
	if err := s.store.DropArtifacts(stored.Run.Header.Run); err != nil {
		t.Fatal(err)
	}
	if !view().Manifest.Lanes[0].Collected {
		t.Error("the bundle outlived its artifacts")
	}
}
