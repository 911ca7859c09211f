package store

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Expire removes a run's artifacts, and keeps its ledger and signed verdicts.
func (e *Evidence) Expire(ctx context.Context, run Run) error {
	if _, err := e.Load(ctx, run.ID); err != nil {
		return err
	}
	if err := e.Local.DropArtifacts(run.ID); err != nil {
		return err
	}
	sealed, err := e.Keep(ctx, run)
	if err != nil {
		return err
	}
	sealed.Kept = KeptLedger
	return e.db.Update(ctx, func(tx *Tx) {
		if now := tx.Run(run.ID); now != nil {
			now.Sealed = sealed
			tx.PutRun(*now)
		}
	})
}

// Discard removes this host's copy of a run, if it has one.
func (e *Evidence) Discard(id string) error {
	if err := e.Local.Remove(id); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Tidy discards this host's copies of runs that ended before the time and that
// nothing needs: those in the bucket, and those that a killed worker left unsealed.
func (e *Evidence) Tidy(ctx context.Context, before time.Time) error {
	copies, err := e.Local.List()
	if err != nil {
		return err
	}
	for _, local := range copies {
		if local.Verdict != nil && e.bucket == nil {
			continue
		}
		var run *Run
		if err := e.db.View(ctx, func(tx *Tx) { run = tx.Run(local.Header.Run) }); err != nil {
			return err
		}
		if run == nil || run.Active() || !run.Ended.Before(before) {
			continue
		}
		abandoned := run.Sealed.Kept == KeptNothing && local.Verdict == nil && local.Err == nil
		if abandoned || e.bucket != nil && run.Sealed.Archive != "" {
			if err := e.Discard(run.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
