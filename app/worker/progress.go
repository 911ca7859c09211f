package worker

import (
	"context"
	"sync"
	"time"

	"certus/app/store"
	"certus/engine/record"
	"certus/sandbox/lifecycle"
	"certus/scm/report"
)

// progress gathers a run's entries as the engine makes them.
type progress struct {
	mu        sync.Mutex
	entries   []record.Entry
	incidents []lifecycle.Incident
}

// observe is called with the ledger locked, so it only takes note.
func (j *job) observe(e record.Entry) {
	j.metrics.observe(e)
	p := &j.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Output == nil {
		p.entries = append(p.entries, e)
	}
	// A lost guest is the verdict's to report, and is often the repository's doing.
	if e.Incident != nil && e.Incident.Kind != lifecycle.Lost {
		p.incidents = append(p.incidents, *e.Incident)
	}
}

func (p *progress) takeEntries() (entries []record.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entries, p.entries = p.entries, nil
	return entries
}

func (p *progress) takeIncidents() (incidents []lifecycle.Incident) {
	p.mu.Lock()
	defer p.mu.Unlock()
	incidents, p.incidents = p.incidents, nil
	return incidents
}

// watch shows the run's progress until stop is called. Its context ends when the
// run is canceled.
func (j *job) watch(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		var run record.Run
		var looked time.Time
		for sleep(watched, j.Tick) {
			held := true
			if j.DB.View(watched, func(tx *store.Tx) { held = tx.Held(j.run) != nil }) == nil && !held {
				cancel()
			}
			for _, e := range j.progress.takeEntries() {
				run.Add(e)
			}
			if len(run.Entries) > 0 && time.Since(looked) >= progressTicks*j.Tick {
				looked = time.Now()
				j.show(watched, &run)
			}
		}
	})
	return watched, func() {
		cancel()
		watching.Wait()
	}
}

func (j *job) show(ctx context.Context, sofar *record.Run) {
	check := report.Running(j.attempt(j.run), sofar)
	// A failure costs nothing that the next look does not make up.
	_ = j.DB.Update(ctx, func(tx *store.Tx) {
		run, last := tx.Held(j.run), tx.Outgoing(j.run.ID)
		if run != nil && (last == nil || last.Check.Title != check.Title || last.Check.Summary != check.Summary) {
			post(tx, run.PullRequest, check)
		}
	})
}
