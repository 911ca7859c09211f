package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"certus/app/store"
	"certus/engine/record"
	"certus/engine/verdict"
	"certus/scm"
	"certus/scm/report"
)

// maxRulings bounds the waivers and deferrals of one pull request.
const maxRulings = 1000

// command carries out a /certus comment, if that is still to do, and answers it.
func (t *turn) command(ctx context.Context, platform scm.Platform, d *store.Delivery) error {
	if d.Reply == "" {
		if err := t.carryOut(ctx, platform, d); err != nil {
			return err
		}
	}
	if err := platform.Reply(ctx, d.Event.Ref, *d.Event.Command, d.Reply); err != nil {
		return err
	}
	return t.conclude(ctx, d, "", nil)
}

func (t *turn) carryOut(ctx context.Context, platform scm.Platform, d *store.Delivery) error {
	event := d.Event
	switch allowed, err := platform.CanWrite(ctx, event.Ref.Repository, event.Sender); {
	case err != nil:
		return err
	case !allowed:
		return t.conclude(ctx, d, "Only someone with write access to the repository can give Certus commands.", nil)
	case event.Command.Problem != "":
		return t.conclude(ctx, d, event.Command.Problem, nil)
	}
	now, err := t.pullRequest(ctx, platform, event.Ref)
	switch {
	case err != nil:
		return err
	case now.Phase != scm.Open:
		return t.conclude(ctx, d, fmt.Sprintf("This pull request is %s, so nothing has changed.", now.Phase), nil)
	case event.Command.Verb == scm.VerbRerun:
		return t.conclude(ctx, d, fmt.Sprintf("A new run of %.12s is queued.", now.Head), func(tx *store.Tx) { t.apply(tx, now, true) })
	default:
		return t.rule(ctx, now, d)
	}
}

// writtenBy is the latest that a command can have been written. A delivery that
// was sent again arrives long after that.
func writtenBy(d *store.Delivery) time.Time {
	const clockSkew = 10 * time.Second
	if written := d.Event.Command.Written; !written.IsZero() && written.Add(clockSkew).Before(d.Received) {
		return written.Add(clockSkew)
	}
	return d.Received
}

// rule signs a waiver or deferral into the run that the reviewer was looking at.
func (t *turn) rule(ctx context.Context, now scm.PullRequest, d *store.Delivery) error {
	var run *store.Run
	var standing []record.Ruling
	if err := t.DB.Update(ctx, func(tx *store.Tx) { run, standing = t.apply(tx, now, false), tx.Pull(t.subject).Rulings }); err != nil {
		return err
	}
	command := d.Event.Command
	refuse := func(why string) error {
		return t.conclude(ctx, d, fmt.Sprintf("Certus did not %s anything: %s.", command.Verb, why), nil)
	}
	switch {
	case run.Active(), run != nil && run.Ended.After(writtenBy(d)):
		// Otherwise a push just before the comment would be waived unseen.
		return refuse(fmt.Sprintf("%.12s had no verdict yet. Read it when it comes, then comment again", now.Head))
	case run == nil || run.Sealed.Kept == store.KeptNothing:
		return refuse(fmt.Sprintf("%.12s has no verdict. Comment /certus rerun to get one", now.Head))
	case len(standing) >= maxRulings:
		return refuse(fmt.Sprintf("a pull request may have at most %d waivers and deferrals", maxRulings))
	}
	stored, err := t.Ledgers.Load(ctx, run.ID)
	if err != nil {
		return err
	}
	ruling := record.Ruling{
		Action: record.RulingAction(command.Verb), Obligation: command.Obligation, Reason: command.Reason,
		By: d.Event.Sender.Login, At: d.Received, Diff: stored.Run.Change.Digest,
	}
	if err := verdict.Refuse(stored.Run, standing, ruling); err != nil {
		return refuse(err.Error())
	}
	rulings := append(slices.Clone(standing), ruling)
	amended, err := t.Ledgers.Local.Amend(run.ID, rulings)
	if err != nil {
		return err
	}
	if run.Sealed, err = t.Ledgers.Keep(ctx, *run); err != nil {
		return &scm.RetryError{Err: err} // it is signed, so it must not be given up as if nothing had changed
	}
	reply := fmt.Sprintf("Recorded, for as long as the diff stays the same. The verdict is now %s: %s", amended.Status, amended.Headline)
	return t.conclude(ctx, d, reply, func(tx *store.Tx) {
		pull := tx.Pull(t.subject)
		pull.Rulings = rulings
		tx.PutPull(pull)
		run.Headline = amended.Headline
		tx.PutRun(*run)
		post(tx, run.PullRequest, report.Verdict(t.attempt(*run), stored.Run, amended))
		t.Log.Info("ruling recorded", "run", run.ID, "action", ruling.Action, "obligation", ruling.Obligation, "by", ruling.By)
	})
}

// rulingsFor returns the rulings that may bear on a run. A group gets those of
// every pull request that could be in it: the verdict uses only any that were
// made on the very same diff.
func rulingsFor(tx *store.Tx, pr scm.PullRequest) []record.Ruling {
	if pr.Group == nil {
		return tx.Pull(pr.Key()).Rulings
	}
	var rulings []record.Ruling
	for _, pull := range tx.OpenPulls(pr.Repository) {
		if pull.Target == pr.Target {
			rulings = append(rulings, pull.Rulings...)
		}
	}
	slices.SortStableFunc(rulings, func(a, b record.Ruling) int { return a.At.Compare(b.At) })
	return rulings
}
