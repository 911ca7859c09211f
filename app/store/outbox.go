package store

import "certus/scm"

// Outgoing is the newest check of a run, on its way to the platform or sent.
type Outgoing struct {
	PullRequest scm.PullRequest `json:"pull_request"`
	Check       scm.Check       `json:"check"`
	// Revision counts the checks posted for the run.
	Revision int   `json:"revision"`
	Sent     bool  `json:"sent,omitempty"`
	Retry    Retry `json:"retry,omitzero"`
}

// Post puts a check in the outbox, in place of its run's last one. A wait that
// the platform has caused carries over, so progress cannot hammer it.
func (tx *Tx) Post(pr scm.PullRequest, check scm.Check) {
	out := Outgoing{PullRequest: pr, Check: check, Revision: 1}
	if old := tx.Outgoing(check.ID); old != nil {
		out.Revision, out.Retry = old.Revision+1, old.Retry
	}
	tx.putOutgoing(out)
	tx.wake(pr.Key())
}

// Outgoing returns a run's newest check, or nil if it has had none.
func (tx *Tx) Outgoing(run string) *Outgoing {
	return first(decoded[Outgoing](tx, "SELECT data FROM checks WHERE run = $1", run))
}

// Outbox returns the subject's unsent checks, the oldest run's first.
func (tx *Tx) Outbox(subject string) []Outgoing {
	return decoded[Outgoing](tx, "SELECT data FROM checks WHERE subject = $1 AND state = 'pending' ORDER BY queued_at", subject)
}

// Tried records how sending went. A check posted meanwhile stays unsent.
func (tx *Tx) Tried(out Outgoing) {
	if newest := tx.Outgoing(out.Check.ID); newest != nil {
		newest.Sent, newest.Retry = out.Sent && newest.Revision == out.Revision, out.Retry
		tx.putOutgoing(*newest)
	}
}

func (tx *Tx) putOutgoing(out Outgoing) {
	tx.put("checks", "run subject state queued_at", out, out.Check.ID, out.PullRequest.Key(), pendingOrDone(out.Sent), out.Check.Started)
}
