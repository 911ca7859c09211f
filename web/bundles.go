package web

import (
	"slices"
	"sync"
	"time"

	"certus/engine/ledger"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

// Limits on the runs that are kept in memory for the player. The newest is kept
// whatever its size.
const (
	cachedRuns    = 16
	cachedEntries = 500_000
	cacheLife     = GrantLife
)

// Project makes the bundle of one side of a stored run.
func Project(stored *ledger.Stored, side lifecycle.Side) (*replay.Bundle, error) {
	if len(stored.Seals) == 0 {
		return nil, replay.ErrOpen
	}
	return replay.Project(stored.Run, stored.Seals[0].Predicate.Ledger.Hash, stored.Blobs, side)
}

// bundles keeps recently viewed sealed runs, so that a seek reads no ledger.
type bundles struct {
	mu   sync.Mutex
	runs []*cachedRun
}

type cachedRun struct {
	stored *ledger.Stored
	loaded time.Time
	sides  map[lifecycle.Side]func() (*replay.Bundle, error)
}

// remember replaces what is kept of a run: its artifacts may since have been collected.
func (b *bundles) remember(stored *ledger.Stored) {
	if len(stored.Seals) == 0 {
		return
	}
	run := &cachedRun{stored, time.Now(), map[lifecycle.Side]func() (*replay.Bundle, error){}}
	for _, side := range lifecycle.Sides {
		run.sides[side] = sync.OnceValues(func() (*replay.Bundle, error) { return Project(stored, side) })
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	kept, entries := []*cachedRun{run}, len(stored.Run.Entries)
	for _, old := range b.runs {
		size := len(old.stored.Run.Entries)
		if old.id() != run.id() && old.fresh() && len(kept) < cachedRuns && entries+size <= cachedEntries {
			kept, entries = append(kept, old), entries+size
		}
	}
	b.runs = kept
}

func (r *cachedRun) id() string  { return r.stored.Run.Header.Run }
func (r *cachedRun) fresh() bool { return time.Since(r.loaded) < cacheLife }

func (b *bundles) find(id string) *cachedRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.runs, func(r *cachedRun) bool { return r.id() == id && r.fresh() }); i >= 0 {
		return b.runs[i]
	}
	return nil
}

func (b *bundles) recent(id string) *ledger.Stored {
	if run := b.find(id); run != nil {
		return run.stored
	}
	return nil
}

// prepare projects both sides before the player asks for them.
func (b *bundles) prepare(stored *ledger.Stored) {
	if run := b.find(stored.Run.Header.Run); run != nil {
		for _, project := range run.sides {
			go func() {
				// The request for the bundle meets the same error or panic, and can report it.
				defer func() { _ = recover() }()
				_, _ = project()
			}()
		}
	}
}

func (b *bundles) project(stored *ledger.Stored, side lifecycle.Side) (*replay.Bundle, error) {
	if run := b.find(stored.Run.Header.Run); run != nil && run.sides[side] != nil {
		return run.sides[side]()
	}
	return Project(stored, side)
}
