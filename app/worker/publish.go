package worker

import (
	"context"
	"errors"
	"fmt"

	"certus/app/store"
	"certus/scm"
)

func (t *turn) sendOutbox(ctx context.Context) error {
	var outbox []store.Outgoing
	if err := t.DB.View(ctx, func(tx *store.Tx) { outbox = tx.Outbox(t.subject) }); err != nil {
		return err
	}
	for _, out := range outbox {
		due, err := t.isDue(ctx, out.PullRequest.Repository, out.Retry)
		if err == nil && due {
			err = t.send(ctx, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send publishes a check and records how that went. Its own error is the database's.
func (t *turn) send(ctx context.Context, out store.Outgoing) error {
	call, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	platform, err := t.Platforms.Get(call, out.PullRequest.Repository.Platform)
	if err == nil {
		err = platform.Publish(call, out.PullRequest, out.Check)
		if _, passing := scm.RetryAfter(err); err != nil && !passing && out.Check.State.Final() && out.Retry.Failures >= maxRefusals-1 {
			// If it is the report that the platform objects to, the check must still end.
			if platform.Publish(call, out.PullRequest, bare(out.Check)) == nil {
				t.Log.Error("the platform refused a report, so its check shows only the verdict", "run", out.Check.ID, "error", err)
				err = nil
			}
		}
	}
	return t.DB.Update(ctx, func(tx *store.Tx) {
		// "Not found" may only be access that is being changed, and giving up on an
		// open pull request's verdict would leave its check running.
		pull := tx.Pull(t.subject)
		gone := errors.Is(err, scm.ErrNotFound) && (pull.Phase != scm.Open || pull.Run != out.Check.ID)
		if out.Sent = err == nil || t.failed(tx, out.PullRequest.Ref, &out.Retry, gone, err); out.Sent {
			out.Retry = store.Retry{}
		}
		tx.Tried(out)
	})
}

func bare(check scm.Check) scm.Check {
	check.Summary, check.Annotations = fmt.Sprintf("The report could not be shown here. See <%s>.", check.URL), nil
	return check
}

// post queues a check. Publish holds one that passes while another pull request
// on its commit has not, so those that this one may release are sent again.
func post(tx *store.Tx, pr scm.PullRequest, check scm.Check) {
	old := tx.Outgoing(check.ID)
	tx.Post(pr, check)
	if check.Permits() && (old == nil || !old.Check.Permits()) {
		for _, other := range siblings(tx, pr) {
			resend(tx, other)
		}
	}
}

func resend(tx *store.Tx, out store.Outgoing) {
	if out.Check.Permits() {
		tx.Post(out.PullRequest, out.Check)
	}
}

// leaveCommit hands a commit back to the pull requests that still have it as
// their head. A platform shows the check that began last, so one that began
// before the leaving run needs a new run.
func leaveCommit(tx *store.Tx, left store.Run) {
	for _, other := range siblings(tx, left.PullRequest) {
		if other.Check.Started.Before(left.Queued) {
			tx.Remind(other.PullRequest.Ref, scm.Rerun)
		} else {
			resend(tx, other)
		}
	}
}

// siblings returns the checks of the other open pull requests with the same head.
func siblings(tx *store.Tx, pr scm.PullRequest) (checks []store.Outgoing) {
	if pr.Repository.Platform == scm.Azure {
		return nil // its statuses belong to the pull request
	}
	for _, pull := range tx.OpenPullsAt(pr.Repository, pr.Head) {
		if out := tx.Outgoing(pull.Run); out != nil && pull.Key() != pr.Key() {
			checks = append(checks, *out)
		}
	}
	return checks
}
