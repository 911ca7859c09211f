package store

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"certus/config"
)

const (
	eventsQueue = "events"
	runsQueue   = "runs"
)

// attendJob asks for a turn at a subject.
type attendJob struct {
	Subject string `json:"subject"`
}

func (attendJob) Kind() string { return "attend" }
func (attendJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: eventsQueue, MaxAttempts: 1}
}

// proveJob names no run: which one is fairest is known only when a worker is free.
type proveJob struct{}

func (proveJob) Kind() string { return "prove" }
func (proveJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: runsQueue, MaxAttempts: 1}
}

func (tx *Tx) enqueue(job river.JobArgs) {
	if tx.err == nil {
		_, tx.err = tx.db.jobs.InsertTx(tx.ctx, tx.sql, job, nil)
	}
}

// maxNudges bounds the jobs that one Nudge queues for subjects.
const maxNudges = 100

// Nudge queues jobs for work that has come due with none: a retry whose wait is
// over, or whatever a lost worker held.
func (db *DB) Nudge(ctx context.Context) error {
	var jobs []river.JobArgs
	err := db.View(ctx, func(tx *Tx) {
		idle := func(queue string) bool {
			return len(column[int](tx, "SELECT 1 FROM river_job WHERE state = 'available' AND queue = $1 LIMIT 1", queue)) == 0
		}
		if idle(eventsQueue) {
			for _, subject := range column[string](tx, "SELECT subject FROM turns WHERE "+turnIsDue+" ORDER BY due_at LIMIT $2", tx.Now(), maxNudges) {
				jobs = append(jobs, attendJob{subject})
			}
		}
		if idle(runsQueue) && len(column[int](tx, "SELECT 1 FROM runs r WHERE "+runIsDue+" LIMIT 1", tx.Now())) > 0 {
			jobs = append(jobs, proveJob{})
		}
	})
	if err != nil || len(jobs) == 0 {
		return err
	}
	return db.Update(ctx, func(tx *Tx) {
		for _, job := range jobs {
			tx.enqueue(job)
		}
	})
}

// Consumer says how a process takes jobs from one queue.
type Consumer struct {
	Slots int
	Poll  time.Duration
	Log   *slog.Logger
}

// ConsumeSubjects calls attend for subjects that may be due, until ctx ends and
// the calls under way return.
func (db *DB) ConsumeSubjects(ctx context.Context, c Consumer, attend func(subject string)) error {
	return consume(ctx, db, c, eventsQueue, func(job attendJob) { attend(job.Subject) })
}

// ConsumeRuns calls prove when a run may be due, until ctx ends and the calls
// under way return.
func (db *DB) ConsumeRuns(ctx context.Context, c Consumer, prove func()) error {
	return consume(ctx, db, c, runsQueue, func(proveJob) { prove() })
}

func consume[Job river.JobArgs](ctx context.Context, db *DB, c Consumer, queue string, work func(Job)) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[Job]) error {
		work(job.Args)
		return nil
	}))
	client, err := river.NewClient[*sql.Tx](db.driver, &river.Config{
		Queues:  map[string]river.QueueConfig{queue: {MaxWorkers: c.Slots}},
		Workers: workers, Logger: slog.New(troubleOnly{c.Log.Handler()}),
		PollOnly: true, FetchPollInterval: c.Poll, FetchCooldown: min(c.Poll, 10*time.Millisecond),
		// Every process consumes events, so those clients are enough to tidy the queue.
		LeaderElectionDisabled:      queue != eventsQueue,
		JobTimeout:                  2 * config.MaxRunTime,
		CompletedJobRetentionPeriod: 10 * time.Minute,
	})
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	if err := client.Start(lasting); err != nil {
		return &Error{err}
	}
	<-ctx.Done()
	return client.Stop(lasting)
}

// troubleOnly drops River's routine lines, one of which comes every five seconds.
type troubleOnly struct{ slog.Handler }

func (h troubleOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
