package store

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Expire removes a run's artifacts, and keeps its ledger and signed verdicts.
func (l *Ledgers) Expire(ctx context.Context, run Run) error {
	if _, err := l.Load(ctx, run.ID); err != nil {
		return err
	}
	if err := l.Local.DropArtifacts(run.ID); err != nil {
		return err
	}
	sealed, err := l.Keep(ctx, run)
	if err != nil {
		return err
	}
	sealed.Kept = KeptLedger
	return l.db.Update(ctx, func(tx *Tx) {
		if now := tx.Run(run.ID); now != nil {
			now.Sealed = sealed
			tx.PutRun(*now)
		}
	})
}

// Discard removes this host's copy of a run, if it has one.
func (l *Ledgers) Discard(id string) error {
	if err := l.Local.Remove(id); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Tidy discards this host's copies of runs that ended before the time and that
// nothing needs: those in the bucket, and those that a killed worker left unsealed.
// One that was sealed and never reported keeps only its ledger.
func (l *Ledgers) Tidy(ctx context.Context, before time.Time) error {
	copies, err := l.Local.List()
	if err != nil {
		return err
	}
	for _, local := range copies {
		var run *Run
		if err := l.db.View(ctx, func(tx *Tx) { run = tx.Run(local.Header.Run) }); err != nil {
			return err
		}
		if run == nil || run.Active() || !run.Ended.Before(before) {
			continue
		}
		switch abandoned := run.Sealed.Kept == KeptNothing && local.Err == nil; {
		case abandoned && local.Verdict != nil:
			err = l.Local.DropArtifacts(run.ID)
		case abandoned, l.bucket != nil && run.Sealed.Archive != "":
			err = l.Discard(run.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
