package server

import (
	"context"
	"errors"
	"time"

	"certus/app/store"
	"certus/scm"
)

const (
	recoveryInterval = 5 * time.Minute
	// recoveredSetting is when GitHub's log of deliveries was last read through.
	recoveredSetting = "github-recovered"
	// githubMemory is how long GitHub keeps that log.
	githubMemory = 72 * time.Hour
	// livelyFor is how recently a pull request must have been heard of to be read again at start.
	livelyFor = 14 * 24 * time.Hour
)

// recoverMissed makes up for the webhooks that came while nobody answered.
func (s *Server) recoverMissed(ctx context.Context) {
	warn := func(err error) {
		if err != nil && ctx.Err() == nil && !errors.Is(err, errNotConfigured) {
			s.Log.Warn("missed webhooks could not be looked for", "error", err)
		}
	}
	warn(s.db.Update(ctx, func(tx *store.Tx) {
		// These platforms cannot be asked to send again.
		for _, pull := range tx.OpenPullsSince(tx.Now().Add(-livelyFor)) {
			if _, ok := s.platforms.others[pull.Repository.Platform]; ok {
				tx.Remind(pull.Ref, scm.Changed)
				if pull.Repository.Platform == scm.GitLab {
					// A pipeline that began meanwhile lacks the verdict, and would let it merge.
					tx.Remind(pull.Ref, scm.Republish)
				}
			}
		}
	}))
	for {
		warn(s.askGitHubAgain(ctx))
		select {
		case <-ctx.Done():
			return
		case <-time.After(recoveryInterval):
		}
	}
}

func (s *Server) askGitHubAgain(ctx context.Context) error {
	app, err := s.platforms.githubApp(ctx)
	if err != nil {
		return err
	}
	var last, now time.Time
	if err := s.db.View(ctx, func(tx *store.Tx) { last, now = store.Setting[time.Time](tx, recoveredSetting), tx.Now() }); err != nil {
		return err
	}
	// The overlap allows for a delivery that reaches GitHub's log late.
	since := last.Add(-recoveryInterval)
	if now.Sub(since) > githubMemory {
		since = now.Add(-githubMemory)
	}
	asked, err := app.Recover(ctx, since)
	if asked > 0 {
		s.Log.Info("asked GitHub to send missed webhooks again", "count", asked)
	}
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx *store.Tx) { tx.PutSetting(recoveredSetting, now) })
}
