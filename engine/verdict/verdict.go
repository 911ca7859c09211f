// Package verdict judges a run. It is pure: a ledger and reviewers' rulings go
// in, and the same verdict always comes out. docs/verdicts.md gives the rules.
//
// A stored run must keep verifying, so a change to what these rules decide needs
// a new record.Edition, with the old rules kept for the old one. Wording is free.
package verdict

import (
	"slices"

	"certus/engine/record"
	"certus/sandbox/lifecycle"
)

// judge holds one judgement as it is worked out.
type judge struct {
	run *record.Run
	// boot is set for a BLOCKED run.
	boot      *lifecycle.BootFailure
	brokeBoot string
	// asymmetry is set, as a reason, if any pair of twins was unlike.
	asymmetry string

	rulings  []record.Ruling
	applied  map[int]bool
	waiveAll *record.Ruling
	waived   map[string]bool

	// items is what the fold reads.
	items            []*item
	guards, reopened []guard
	unexecuted       []record.Node
	findings         []record.Finding
	mutants          *record.MutantReport
	// coverageNote follows the list of unexecuted nodes.
	coverageNote string
	// owedCode and paidCode are the debts of statements that never ran.
	owedCode, paidCode []record.Debt
	preservation       *record.Preservation
}

// Judge returns a run's verdict. Rulings that do not apply to it are passed over.
// The ledger fills in EvidenceRoot and PolicyDigest, which depend on its bytes.
func Judge(run *record.Run, rulings []record.Ruling) record.Verdict {
	j := judgeAll(run, rulings)
	account := j.account()
	status := j.fold(account)
	v := record.Verdict{
		Run: run.Header.Run, Status: status, Gate: j.gate(status, account), Obligations: []record.Judgement{},
		Unexecuted: j.unexecuted, Unmeasured: dataFiles(run.Change), Debt: account.own, Paid: account.paid,
		Mutants: j.mutants, Search: run.Search, Rulings: j.appliedRulings(), BootFailure: j.boot, BrokeBoot: j.brokeBoot,
		Findings: append([]record.Finding{}, slices.Concat(run.Findings, j.findings)...),
	}
	if run.Header.Isolation != "" {
		v.Isolation = new(run.Header.Isolation)
	}
	if run.Close != nil {
		v.Timings = run.Close.Timings
	}
	for _, it := range j.items {
		v.Obligations = append(v.Obligations, it.Judgement)
	}
	for _, g := range slices.Concat(j.guards, j.reopened) {
		v.Guards = append(v.Guards, record.GuardResult{ID: g.ID, Claim: g.Claim, Result: g.result, Reason: g.why, Scope: scopeOf(run, g.item)})
	}
	v.HeldFor, v.Unclaimed = j.heldFor(v), j.preservation
	v.Headline, v.Next = j.summary(v)
	return v
}

// Proved reports whether a run, as far as it has got, would be verified.
func Proved(run *record.Run) bool {
	j := judgeAll(run, nil)
	return Verified(record.Verdict{Status: j.fold(j.account())})
}

func judgeAll(run *record.Run, rulings []record.Ruling) *judge {
	run = heedHealth(run)
	j := &judge{run: run, applied: map[int]bool{}, waived: map[string]bool{}}
	j.rulings = slices.DeleteFunc(slices.Clone(rulings), func(r record.Ruling) bool { return admit(run, r) != nil })
	j.waiveAll = j.ruling(record.Waive, record.WaiveAll)
	if message, ok := incident(run.Trials, lifecycle.Asymmetry); ok {
		j.asymmetry = record.TermAsymmetry.With(message)
	}
	own, guards, owed := j.gather()
	if j.boot, j.brokeBoot = blockedBy(run); j.boot != nil {
		j.block(own)
		return j
	}

	for _, it := range guards {
		j.guards = append(j.guards, j.readGuard(it))
	}
	j.readOwn(own)
	j.reopen(owed)
	for _, g := range j.guards {
		if !g.is(record.ObligationDischarged) {
			j.items = append(j.items, g.item)
		}
	}

	// The remaining rows look across obligations, where a waived one counts for nothing.
	j.applyWaivers()
	j.mutants = j.reportMutants()
	for _, it := range j.items {
		checkControl(it, j.items)
	}
	j.checkCoverage()
	j.checkUnclaimed()
	for _, it := range j.items {
		checkProvingTests(it)
		j.checkGrade(it)
	}
	j.checkAssertions()
	j.applyDeferrals()
	for _, it := range j.with(record.ObligationDischarged) {
		it.Reason = proof(it)
	}
	return j
}

// gather sorts the run's obligations into the change's own, guards, and open debt tried again.
func (j *judge) gather() (own, guards, owed []*item) {
	for _, c := range j.run.Claims {
		if c.Removed {
			continue
		}
		for _, ob := range c.Obligations {
			ob.Guard = ob.Guard || c.Source == record.BaseTests
			switch old := ob.Guard || c.Source == record.Standing; {
			case old && ob.Defer != nil:
				// It never held, and its debt was recorded when it merged.
			case ob.Guard:
				guards = append(guards, j.newItem(c, ob))
			case old:
				owed = append(owed, j.newItem(c, ob))
			default:
				own = append(own, j.newItem(c, ob))
			}
		}
	}
	return own, guards, owed
}

func (j *judge) readOwn(own []*item) {
	spokenFor := slices.ContainsFunc(own, func(it *item) bool { return it.claim.Source == record.Declared || it.ob.OverGuards })
	claimsNothing := slices.ContainsFunc(own, isUnclaimed)
	for _, it := range own {
		if it.ob.OverGuards {
			continue
		}
		j.read(it)
		// With no gap and no disagreement, one BASE reading speaks for them all.
		if spokenFor && it.claim.Source == record.FromTests && it.is(record.ObligationDischarged) && (it.Base.Outcome == record.Satisfied || it.unproven()) {
			it.Guard = true
			j.guards = append(j.guards, guard{it, record.GuardHeld, ""})
		}
	}
	for _, it := range own {
		if it.ob.OverGuards && !claimsNothing {
			j.readRule(it)
		}
		if !it.Guard && (!claimsNothing || !it.isIdleDraft()) {
			j.items = append(j.items, it)
		}
	}
}

// block leaves every obligation unjudged. BLOCKED does not hold a merge, so what
// the author deferred is still owed.
func (j *judge) block(own []*item) {
	for _, it := range own {
		if it.ob.Defer != nil && it.claim.Source == record.Declared {
			j.carry(it, *it.ob.Defer)
		}
		it.Status, it.Reason = record.ObligationUnjudged, "the environment did not boot"
		if it.ob.Invalid != "" {
			it.Reason = it.ob.Invalid
		}
		it.Base, it.Head, it.Rung = nil, nil, nil
	}
	j.items = own
}

// fold takes the first rule that matches.
func (j *judge) fold(a account) record.Status {
	some := func(s record.ObligationStatus) bool { return len(j.with(s)) > 0 }
	switch {
	case j.boot != nil:
		return record.Blocked
	case some(record.ObligationFailed):
		return record.Failed
	case some(record.ObligationInconclusive), some(record.ObligationUnjudged), j.asymmetry != "", !booted(j.run):
		return record.Inconclusive
	case some(record.ObligationDeferred), some(record.ObligationDischarged) && len(a.own) > 0:
		return record.VerifiedWithDebt
	case some(record.ObligationDischarged):
		return record.Verified
	default:
		return record.Inconclusive
	}
}

func (j *judge) repeats() int { return max(j.run.Header.Policy.Repeats, 1) }

func (j *judge) with(status record.ObligationStatus) []*item {
	return slices.DeleteFunc(slices.Clone(j.items), func(it *item) bool { return !it.is(status) })
}

func (j *judge) first(match func(*item) bool) *item {
	if i := slices.IndexFunc(j.items, match); i >= 0 {
		return j.items[i]
	}
	return nil
}

func (j *judge) remark(rule string, it *item, message string) {
	j.findings = append(j.findings, record.Finding{Rule: rule, Level: record.Warning, Path: it.Path, Line: it.Line, Message: message})
}
