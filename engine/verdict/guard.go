package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// TwinsDiffer reports whether a guard of the claim held on BASE and did not on
// HEAD in this trial. Only repeats can tell a regression from a flake.
func TwinsDiffer(c record.Claim, t *record.Trial) bool {
	return slices.ContainsFunc(c.Obligations, func(ob record.Obligation) bool {
		base, readBase := reading(&t.Base, ob.ID)
		head, readHead := reading(&t.Head, ob.ID)
		return ob.Guard && readBase && base.Outcome == record.Satisfied && (!readHead || head.Outcome == record.Refuted)
	})
}

// guard is a judged guard. Its item joins the obligations only if it is not
// discharged: a guard can stop a run, and never pass one.
type guard struct {
	*item
	result, why string
}

// readGuard takes no guard as already broken on the word of a twin that the change altered.
func (j *judge) readGuard(it *item) guard {
	g, settled := j.weighTests(it)
	if !settled {
		g = j.weigh(it)
	}
	excused := it.is(record.ObligationDischarged) && (g.result == record.GuardStale || g.result == record.GuardUnread)
	if excused && len(it.claim.Shared) > 0 && it.Head != nil && it.Head.Outcome != record.Satisfied {
		return unchecked(it, fmt.Sprintf("it holds on neither twin, and both have the change's %s, so it may have held before", list(it.claim.Shared)))
	}
	return g
}

func (j *judge) weigh(it *item) guard {
	if it.ob.Invalid != "" {
		return guard{it, record.GuardUnread, it.ob.Invalid}
	}
	trials := j.run.TrialsOf(it.claim)
	base, head := count(trials, lifecycle.Base, it.ID), count(trials, lifecycle.Head, it.ID)
	if refusal := j.run.Oracles[it.ID].Refusal; refusal != nil {
		// HEAD's evidence can get an oracle withdrawn, and must not silence a guard that way.
		if len(base.satisfied) > 0 || it.Base == nil && j.wasAdmitted(it.ID) {
			return unchecked(it, "its oracle was withdrawn: "+refusal.Reason)
		}
		if refusal.Circumstantial {
			return unchecked(it, "no oracle could be built in this run: "+refusal.Reason)
		}
		return guard{it, record.GuardUnread, record.TermRefused.With(refusal.Reason)}
	}
	it.Grade = lowestGrade(head)
	regressions := regressions(trials, it.ID)
	cases, steady := commonCases(regressions)

	switch n := agreeing(base, head); {
	case n > 0 && len(head.refuted) > 0:
		return j.flaky(it, record.Determinism(n, len(trials)))
	case !steady:
		return j.flaky(it, "different tests failed in each repeat")
	case len(regressions) >= min(2, j.repeats()) && j.asymmetry == "":
		broke := regressions[0]
		broke.Cases = cases
		it.fail("held on BASE, but " + refutation(broke))
		return guard{it, record.GuardBroken, it.Reason}
	case len(regressions) > 0:
		return unchecked(it, "HEAD refuted it, and that could not be confirmed: "+cmp.Or(j.asymmetry, j.shortfall(it, trials)))
	case len(head.satisfied) > 0 && len(base.satisfied) > 0:
		return guard{it, record.GuardHeld, ""}
	case len(base.refuted) > 0 && len(base.satisfied) == 0:
		return guard{it, record.GuardStale, "it does not hold on BASE"}
	case len(trials) == 0:
		return unchecked(it, j.tooFew(0))
	case len(base.satisfied) > 0 || cutShort(trials[0], it.ID):
		return unchecked(it, j.shortfall(it, trials))
	default:
		// It ran its course and BASE gave no answer, so nothing is known to have held.
		return guard{it, record.GuardUnread, gap(trials[0], it.ID)}
	}
}

func (j *judge) wasAdmitted(id string) bool {
	return slices.ContainsFunc(j.run.Entries, func(e record.Entry) bool {
		return e.Oracle != nil && e.Oracle.Obligation == id && e.Oracle.Refusal == nil
	})
}

// unchecked is a guard that may have held on BASE and is not known to on HEAD.
// A change that hangs the test suite must not pass for having silenced it.
func unchecked(it *item, why string) guard {
	it.inconclusive(missing, record.TermMissing.With(why))
	return guard{it, record.GuardUnread, why}
}

func (j *judge) flaky(it *item, why string) guard {
	j.remark("flaky-guard", it, fmt.Sprintf("The guard %s is flaky (%s), so it was not held against this change.", it.ID, why))
	return guard{it, record.GuardFlaky, why}
}

// regressions returns HEAD's refutations from the trials in which BASE held.
func regressions(trials []*record.Trial, id string) []record.Reading {
	var found []record.Reading
	for _, t := range trials {
		base, readBase := reading(&t.Base, id)
		head, readHead := reading(&t.Head, id)
		if readBase && readHead && base.Outcome == record.Satisfied && head.Outcome == record.Refuted {
			found = append(found, head)
		}
	}
	return found
}

// commonCases returns the tests that refute in every one of the readings. Steady
// is false if they name tests and share none.
func commonCases(readings []record.Reading) (cases []string, steady bool) {
	seen, named := map[string]int{}, false
	for _, r := range readings {
		for _, c := range slices.Compact(slices.Sorted(slices.Values(r.Cases))) {
			named = true
			if seen[c]++; seen[c] == len(readings) {
				cases = append(cases, c)
			}
		}
	}
	return cases, !named || len(cases) > 0
}

// cutShort reports whether a trial ended before its evidence was all recorded and read.
func cutShort(t *record.Trial, id string) bool {
	if mishap(t) != "" {
		return true
	}
	for _, side := range lifecycle.Sides {
		twin := t.Side(side)
		if r, ok := twin.Readings[id]; !ok || r.Outcome == record.NotReached {
			return true
		}
	}
	for _, e := range t.Head.Steps {
		if e.Observation.Missing != "" {
			return true
		}
	}
	return false
}

// readRule judges a policy rule's obligation. Here the guards are the whole
// proof, so one that gave no steady answer is a gap in it.
func (j *judge) readRule(it *item) {
	first := map[string]guard{}
	for _, g := range slices.Backward(j.guards) {
		first[g.result] = g
		if g.result == record.GuardHeld {
			it.Grade = lower(it.Grade, g.Grade)
		}
	}
	if g, ok := first[record.GuardBroken]; ok {
		it.fail(fmt.Sprintf("a policy rule expects no change in behaviour, and the guard %s broke", g.ID))
	} else if j.asymmetry != "" {
		it.inconclusive(asymmetric, j.asymmetry)
	} else if g, ok := first[record.GuardFlaky]; ok {
		it.inconclusive(unsteady, fmt.Sprintf("%s, in the guard %s", g.why, g.ID))
	} else if g, ok := first[record.GuardUnread]; ok {
		it.inconclusive(missing, record.TermMissing.With(fmt.Sprintf("the guard %s was not read: %s", g.ID, g.why)))
	} else if it.Grade == nil {
		it.inconclusive(missing, record.TermMissing.With("no test or standing claim holds on BASE, so nothing shows that behaviour is preserved"))
	}
}
