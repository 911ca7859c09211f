// Package worker turns stored events into runs, and runs into checks.
//
// Each pull request is attended by one worker at a time, which reads its inbox
// and sends its outbox. Proofs go on beside that, each under a lease of its own.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"certus/app/store"
	"certus/config"
	"certus/engine"
	"certus/sandbox/snapshot"
	"certus/scm"
)

// Prover is the engine.
type Prover interface {
	Prove(context.Context, engine.Request) (*engine.Result, error)
	// Collect shrinks the cache to the size, and removes what killed processes left.
	Collect(maxBytes int64) (snapshot.Collection, error)
}

// Platforms finds the client for a platform.
type Platforms interface {
	Get(context.Context, scm.Kind) (scm.Platform, error)
}

// Options are what a worker is made of.
type Options struct {
	Config    *config.Server
	DB        *store.DB
	Ledgers   *store.Ledgers
	Platforms Platforms
	// Prover is nil on a host that only handles events and checks.
	Prover Prover
	// Mirrors is the folder for fetched repositories.
	Mirrors string
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Tick is the unit of every poll and back-off. Zero is one second, or less
	// under a short worker.lost_after.
	Tick time.Duration
}

// Waits, in ticks.
const (
	progressTicks   = 15
	maxBackoffTicks = 600
)

const (
	attendSlots = 8
	attendBatch = 1000
	// flushTime is how long a stopping worker goes on sending checks.
	flushTime = 5 * time.Second
)

// Worker is one process's share of the work.
type Worker struct {
	Options
	name      string
	lease     time.Duration
	admission *admission
	metrics   metrics

	databaseDown atomic.Bool
}

// New returns a worker that does nothing until Run.
func New(options Options) (*Worker, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	w := &Worker{Options: options, name: fmt.Sprintf("%s:%d", host, os.Getpid()), lease: time.Duration(options.Config.Worker.LostAfter)}
	if w.Tick == 0 {
		w.Tick = min(time.Second, w.lease/10)
	}
	if w.admission, err = newAdmission(w.Config.Worker, w.Tick); err != nil {
		return nil, err
	}
	w.metrics = newMetrics(w.Metrics, w.DB)
	return w, nil
}

// Run works until ctx ends, and then drains: it starts no more proofs, gives those
// under way worker.drain to finish, or until hurry ends, and hands back the rest.
func (w *Worker) Run(ctx, hurry context.Context) error {
	group, intake := errgroup.WithContext(ctx)
	attending, stopAttending := context.WithCancel(context.WithoutCancel(ctx))
	proving, stopProving := context.WithCancel(hurry)
	defer stopProving()
	context.AfterFunc(intake, func() { time.AfterFunc(time.Duration(w.Config.Worker.Drain), stopProving) })

	group.Go(func() error {
		return w.poll(attending, attendSlots, (*store.Tx).DueSubjects, attendBatch, func(subject string) { w.attend(attending, subject) })
	})
	group.Go(func() error { w.doChores(intake); return nil })
	group.Go(func() error {
		defer stopAttending()
		defer w.flush(hurry)
		if w.Prover == nil {
			<-intake.Done()
			return nil
		}
		// Which run is fairest is known only once a slot is free, so Claim chooses.
		slots := w.admission.slots()
		return w.poll(intake, slots, (*store.Tx).DueRuns, slots, func(string) { w.proveNext(intake, proving) })
	})
	return group.Wait()
}

// poll works on what is due, so many at once, until ctx ends and the calls under
// way return. Work takes a lease first, since another worker may have seen the same.
func (w *Worker) poll(ctx context.Context, slots int, due func(*store.Tx, int) []string, batch int, work func(string)) error {
	var working errgroup.Group
	working.SetLimit(slots)
	for sleep(ctx, w.Tick/4) {
		var found []string
		err := w.DB.View(ctx, func(tx *store.Tx) { found = due(tx, batch) })
		if ctx.Err() != nil {
			break
		}
		switch wasDown := w.databaseDown.Swap(err != nil); {
		case err != nil && !wasDown:
			w.Log.Error("the database is not answering; work resumes when it does", "error", err)
		case err == nil && wasDown:
			w.Log.Info("the database is back")
		}
		for _, id := range found {
			working.Go(func() error { work(id); return nil })
		}
	}
	return working.Wait()
}

// flush waits a moment for the last runs' checks to go out. Any that do not are
// left to the next worker.
func (w *Worker) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	for {
		var backlog store.Backlog
		if w.DB.View(ctx, func(tx *store.Tx) { backlog = tx.Backlog() }) != nil || backlog.Checks == 0 || !sleep(ctx, w.Tick/4) {
			return
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// The kinds of incident, beside those that a sandbox reports.
const (
	runIncident      = "run"
	platformIncident = "platform"
	choreIncident    = "maintenance"
)

func (w *Worker) incident(tx *store.Tx, kind, run, message string) {
	w.Log.Error("incident", "kind", kind, "run", run, "error", message)
	w.metrics.incidents.WithLabelValues(kind).Inc()
	tx.AddIncident(store.Incident{Kind: kind, Host: w.name, Run: run, Message: message})
}

func (w *Worker) attempt(run store.Run) scm.Attempt {
	return scm.Attempt{ID: run.ID, Started: run.Queued, URL: w.Config.PublicURL + "/runs/" + run.ID}
}
