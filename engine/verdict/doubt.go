package verdict

import (
	"fmt"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// These rules read what the experiments on a run's tests concluded. A ledger of
// an earlier edition holds no doubt and no experiment, and is not touched by them.

// heedDoubt makes an obligation inconclusive if HEAD's reading is in doubt.
func (it *item) heedDoubt() bool {
	if it.Head == nil || it.Head.Outcome != record.Unreadable {
		return false
	}
	c, doubted := map[record.Doubt]cause{record.Wavers: unsteady, record.Weakened: weakened, record.Lacking: lacking}[it.Head.Doubt]
	if doubted {
		it.inconclusive(c, it.Head.Reason)
	}
	return doubted
}

// unproven reports whether the tests that fail on BASE execute none of the change.
func (it *item) unproven() bool { return it.Base != nil && it.Base.Doubt == record.Unproving }

func checkProvingTests(it *item) {
	if it.is(record.ObligationDischarged) && it.unproven() {
		it.inconclusive(unproving, it.Base.Reason)
	}
}

// weighTests judges a guard whose reading already rests on all the repeats that it needed.
func (j *judge) weighTests(it *item) (g guard, settled bool) {
	if it.claim.Experiment == "" || it.Head == nil || j.run.Oracles[it.ID].Refusal != nil {
		return g, false
	}
	it.Grade = lowestGrade(count(j.run.TrialsOf(it.claim), lifecycle.Head, it.ID))
	switch {
	case it.Head.Outcome == record.Refuted && j.asymmetry != "":
		return unchecked(it, fmt.Sprintf("%s, and that could not be confirmed: %s", refutation(*it.Head), j.asymmetry)), true
	case it.Head.Outcome == record.Refuted:
		it.fail("held on BASE, but " + refutation(*it.Head))
		return guard{it, record.GuardBroken, it.Reason}, true
	case it.heedDoubt() && it.cause == unsteady:
		return guard{it, record.GuardFlaky, it.Reason}, true
	case it.cause != none:
		return guard{it, record.GuardUnread, it.Reason}, true
	case it.Head.Outcome != record.Satisfied && it.Base.Outcome == record.Satisfied:
		return unchecked(it, "on HEAD, "+it.Head.Reason), true
	case it.Head.Doubt == record.WaversOnBoth:
		return j.flaky(it, it.Head.Reason), true
	}
	return g, false
}
