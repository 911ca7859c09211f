package web

import (
	"slices"
	"sync"
	"time"

	"certus/engine/ledger"
	"certus/engine/record"
	"certus/engine/replay"
	"certus/sandbox/lifecycle"
)

// Limits on the runs that are kept in memory for the player. The newest is kept
// whatever its size, or each seek in it would read its ledger.
const (
	cacheBytes = 256 << 20
	cacheLife  = GrantLife
)

// footprint estimates the memory of a run with both its bundles: three copies of
// the ledger's text, and the structures of each entry.
func footprint(run *record.Run, ledgerBytes int64) int64 {
	return 3*ledgerBytes + 400*int64(len(run.Entries))
}

// Project makes the bundle of one side of a stored run.
func Project(stored *ledger.Stored, side lifecycle.Side) (*replay.Bundle, error) {
	if len(stored.Seals) == 0 {
		return nil, replay.ErrOpen
	}
	return replay.Project(stored.Run, ledgerRoot(stored), stored.Blobs, side)
}

func ledgerRoot(sealed *ledger.Stored) string { return sealed.Seals[0].Predicate.Ledger.Hash }

// bundles keeps recently read sealed runs, newest first, so that a seek reads no ledger.
type bundles struct {
	mu   sync.Mutex
	runs []*cachedRun
}

// cachedRun is one read of a run. Reads of the same evidence share projections.
type cachedRun struct {
	stored *ledger.Stored
	bytes  int64
	expiry *time.Timer
	*projections
}

func (r *cachedRun) id() string { return r.stored.Run.Header.Run }

// basis is all that a run's bundles depend on. A ruling changes none of it.
type basis struct {
	root      string
	collected bool
}

func basisOf(sealed *ledger.Stored) basis {
	of, entries := basis{root: ledgerRoot(sealed)}, sealed.Run.Entries
	// Retention drops a run's artifacts together, so the first speaks for all.
	if i := slices.IndexFunc(entries, func(e record.Entry) bool { return e.Artifact != nil }); i >= 0 {
		r, err := sealed.Open(entries[i].Artifact.Blob)
		if of.collected = err != nil; err == nil {
			r.Close()
		}
	}
	return of
}

// projections makes each side's bundle once, when it is first wanted.
type projections struct {
	of      basis
	sides   map[lifecycle.Side]func() (*replay.Bundle, error)
	started sync.Once
}

func newProjections(sealed *ledger.Stored) *projections {
	p := &projections{of: basisOf(sealed), sides: map[lifecycle.Side]func() (*replay.Bundle, error){}}
	for _, side := range lifecycle.Sides {
		p.sides[side] = sync.OnceValues(func() (*replay.Bundle, error) { return Project(sealed, side) })
	}
	return p
}

// remember keeps the latest read of a sealed run, whose ledger has the given size.
func (b *bundles) remember(sealed *ledger.Stored, ledgerBytes int64) {
	run := &cachedRun{stored: sealed, bytes: footprint(sealed.Run, ledgerBytes), projections: newProjections(sealed)}
	b.mu.Lock()
	defer b.mu.Unlock()
	kept, bytes := []*cachedRun{run}, run.bytes
	for _, old := range b.runs {
		if old.id() != run.id() && bytes+old.bytes <= cacheBytes {
			kept, bytes = append(kept, old), bytes+old.bytes
			continue
		}
		old.expiry.Stop()
		if old.of == run.of {
			run.projections = old.projections
		}
	}
	// The timer holds only the ID: a stopped one may linger, and must not hold the run.
	id := run.id()
	b.runs, run.expiry = kept, time.AfterFunc(cacheLife, func() { b.forget(id) })
}

func (b *bundles) forget(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(id); i >= 0 {
		b.runs[i].expiry.Stop()
		b.runs = slices.Delete(b.runs, i, i+1)
	}
}

func (b *bundles) index(id string) int {
	return slices.IndexFunc(b.runs, func(r *cachedRun) bool { return r.id() == id })
}

func (b *bundles) find(id string) *cachedRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := b.index(id); i >= 0 {
		return b.runs[i]
	}
	return nil
}

// prepare projects both sides before the player asks for them.
func (b *bundles) prepare(stored *ledger.Stored) {
	run := b.find(stored.Run.Header.Run)
	if run == nil {
		return
	}
	run.started.Do(func() {
		for _, project := range run.sides {
			go func() {
				// The request for the bundle meets the same error or panic, and can report it.
				defer func() { _ = recover() }()
				_, _ = project()
			}()
		}
	})
}

func (b *bundles) project(stored *ledger.Stored, side lifecycle.Side) (*replay.Bundle, error) {
	id := stored.Run.Header.Run
	run := b.find(id)
	if run == nil || run.sides[side] == nil {
		return Project(stored, side)
	}
	bundle, err := run.sides[side]()
	if err != nil {
		b.forget(id) // the cause may pass
	}
	return bundle, err
}
