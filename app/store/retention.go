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
// One that was sealed and never reported keeps only its ledger.
func (e *Evidence) Tidy(ctx context.Context, before time.Time) error {
	copies, err := e.Local.List()
	if err != nil {
		return err
	}
	for _, local := range copies {
		var run *Run
		if err := e.db.View(ctx, func(tx *Tx) { run = tx.Run(local.Header.Run) }); err != nil {
			return err
		}
		if run == nil || run.Active() || !run.Ended.Before(before) {
			continue
		}
		switch abandoned := run.Sealed.Kept == KeptNothing && local.Err == nil; {
		case abandoned && local.Verdict != nil:
			err = e.Local.DropArtifacts(run.ID)
		case abandoned, e.bucket != nil && run.Sealed.Archive != "":
			err = e.Discard(run.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
