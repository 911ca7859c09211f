package verdict

import (
	"fmt"
	"slices"

	"certus/engine/record"
	"certus/engine/verdict/debt"
	"certus/sandbox/lifecycle"
)

// cause is why an obligation is not discharged. The order is that in which a
// reader should deal with them, since an earlier one often brings on a later.
type cause int

const (
	refuted cause = iota
	invalid
	asymmetric
	weakened
	lacking
	unsteady
	refused
	missing
	draftRefuted
	vacuous
	unproving
	checksNothing
	differs
	reconfigures
	loosened
	unexecuted
	survives
	removes
	unmutated
	unsearched
	lowGrade
	unguarded
	none
)

// item is an obligation on its way to a status. It stays discharged only if no
// row of the judging table claims it.
type item struct {
	record.Judgement
	claim record.Claim
	ob    record.Obligation
	cause cause
	// control says that BASE refuted it in every repeat.
	control bool
	// owed is the debt that merging would record for it.
	owed *record.Debt
}

func (it *item) is(status record.ObligationStatus) bool { return it.Status == status }

func (it *item) inconclusive(c cause, reason string) {
	it.Status, it.cause, it.Reason = record.ObligationInconclusive, c, reason
}

func (it *item) fail(reason string) {
	it.Status, it.cause, it.Reason = record.ObligationFailed, refuted, reason
}

func (j *judge) newItem(c record.Claim, ob record.Obligation) *item {
	trials := j.run.TrialsOf(c)
	it := &item{claim: c, ob: ob, cause: none, Judgement: record.Judgement{
		ID: ob.ID, Claim: c.ID, Status: record.ObligationDischarged, Path: c.Path, Line: ob.Line, Guard: ob.Guard,
		Base: telling(trials, lifecycle.Base, ob.ID), Head: telling(trials, lifecycle.Head, ob.ID),
	}}
	if it.Line == 0 {
		it.Line = c.Line
	}
	if oracle := j.run.Oracles[ob.ID]; oracle.Rung != "" && oracle.Refusal == nil {
		it.Rung = &oracle.Rung
	}
	return it
}

// read applies the rows of the table that need only the obligation's own evidence.
func (j *judge) read(it *item) {
	switch refusal := j.run.Oracles[it.ID].Refusal; {
	case it.ob.Invalid != "":
		it.Status, it.cause, it.Reason = record.ObligationUnjudged, invalid, it.ob.Invalid
	case it.ob.Defer != nil && it.claim.Source == record.Drafted:
		it.inconclusive(missing, "a draft cannot defer: "+it.ob.Defer.Reason)
	case it.ob.Defer != nil:
		j.carry(it, *it.ob.Defer)
	case refusal != nil:
		// Whatever an oracle read before it was withdrawn is no evidence.
		it.inconclusive(refused, record.TermRefused.With(refusal.Reason))
	default:
		j.readTrials(it, j.run.TrialsOf(it.claim))
	}
}

func (j *judge) readTrials(it *item, trials []*record.Trial) {
	base, head := count(trials, lifecycle.Base, it.ID), count(trials, lifecycle.Head, it.ID)
	it.Grade = lowestGrade(base, head)
	it.control = len(trials) > 0 && len(base.refuted) == len(trials)
	if n := agreeing(base, head); n > 0 {
		it.inconclusive(unsteady, record.Determinism(n, len(trials)))
		return
	}
	// Unlike twins can refute a comparison by themselves.
	if len(head.refuted) > 0 && (j.asymmetry == "" || len(it.ob.Preserves) == 0) {
		if it.claim.Source == record.Drafted {
			it.inconclusive(draftRefuted, "HEAD refutes this draft: "+refutation(head.refuted[0]))
			j.remark("draft-refuted", it, fmt.Sprintf("A model drafted the claim %q, and HEAD refutes it: %s", it.claim.Sentence, refutation(head.refuted[0])))
			return
		}
		it.fail(refutation(head.refuted[0]))
		return
	}
	if j.asymmetry != "" {
		it.inconclusive(asymmetric, j.asymmetry)
	} else if it.heedDoubt() {
		return
	} else if why := j.shortfall(it, trials); why != "" {
		it.inconclusive(missing, record.TermMissing.With(why))
		if len(trials) == 0 && j.run.BootFailure == nil {
			it.Status, it.Reason = record.ObligationUnjudged, "planned, and never run"
		}
	}
}

// shortfall says why the trials do not make up a whole proof, or "".
func (j *judge) shortfall(it *item, trials []*record.Trial) string {
	for _, t := range trials {
		if why := gap(t, it.ID); why != "" {
			return why
		}
	}
	if len(trials) < j.repeats() {
		return j.tooFew(len(trials))
	}
	// Against an older commit, a statement that this change did nothing for can look proved.
	if owed, ok := debt.Find(j.run.Header.Debt, it.claim, it.ob); it.claim.Control != "" && (!ok || owed.Base != it.claim.Control) {
		return "it ran against " + short(it.claim.Control) + " in place of BASE, and pays no debt from there"
	}
	return ""
}

func (j *judge) tooFew(ran int) string {
	why := fmt.Sprintf("only %d of %d repeats ran", ran, j.repeats())
	if f := j.run.BootFailure; f != nil {
		why += ": " + f.Message
	}
	return why
}

// checkControl applies the BASE row. A waived obligation is no one's control,
// or a waiver would turn a vacuous plan into a proof.
func checkControl(it *item, all []*item) {
	onlyPreserves := len(it.ob.Preserves) > 0 && len(it.ob.Expect) == 0 && it.ob.Assert == ""
	if !it.is(record.ObligationDischarged) || onlyPreserves || it.ob.OverGuards {
		return
	}
	if !slices.ContainsFunc(all, func(other *item) bool {
		return other.Claim == it.Claim && other.control && !other.is(record.ObligationWaived)
	}) {
		it.inconclusive(vacuous, string(record.TermVacuous))
	}
}

func (j *judge) checkGrade(it *item) {
	if minimum := j.run.Header.Policy.MinGrade; it.is(record.ObligationDischarged) && minimum != "" && it.Grade.Below(minimum) {
		it.inconclusive(lowGrade, fmt.Sprintf("grade %s is below the policy's minimum of %s", *it.Grade, minimum))
	}
}
