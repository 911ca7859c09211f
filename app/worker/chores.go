package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"certus/app/store"
)

const (
	choreInterval = time.Hour
	// history is how long deliveries, sent checks, incidents and unused mirrors are kept.
	history = 30 * 24 * time.Hour
	// copyLife is how long a host keeps its own copy of a run that is in the bucket.
	copyLife = 24 * time.Hour
	// expiryBatch bounds the runs that lose their artifacts in one round of chores.
	expiryBatch = 2000
)

// doChores starts with a round at once, which clears what a killed process left.
func (w *Worker) doChores(ctx context.Context) {
	for {
		now := time.Now()
		w.reportChore(ctx, errors.Join(w.collect(), pruneMirrors(w.Mirrors, now.Add(-history)), w.Ledgers.Tidy(ctx, now.Add(-copyLife)), w.expire(ctx)))
		if !sleep(ctx, choreInterval) {
			return
		}
	}
}

func (w *Worker) reportChore(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		w.letGo(ctx, func(tx *store.Tx) { w.incident(tx, choreIncident, "", err.Error()) })
	}
}

func (w *Worker) collect() (err error) {
	if w.Prover != nil {
		_, err = w.Prover.Collect(int64(w.Config.Cache.MaxSize))
	}
	return err
}

// expire applies retention, on one host in each interval.
func (w *Worker) expire(ctx context.Context) error {
	var runs []store.Run
	err := w.DB.Update(ctx, func(tx *store.Tx) {
		if tx.Elapsed("retention", choreInterval*9/10) {
			tx.Forget(tx.Now().Add(-history))
			runs = tx.ExpiredRuns(tx.Now().Add(-time.Duration(w.Config.Retention.Artifacts)), expiryBatch)
		}
	})
	if err != nil {
		return err
	}
	var failures []error
	for _, run := range runs {
		if err := w.Ledgers.Expire(ctx, run); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d expired runs kept their artifacts; the first: %w", len(failures), len(runs), failures[0])
	}
	return nil
}
