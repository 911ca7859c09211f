package verdict

import (
	"fmt"
	"slices"
	"time"

	"certus/config"
	"certus/engine/record"
)

func (j *judge) gate(status record.Status, a account) record.Gate {
	if status == record.Blocked {
		return record.Gate{
			Reasons: []string{"nothing was tested, because the environment did not boot: mend that and run again"},
			Waived:  j.waiveAll != nil,
		}
	}
	standing := slices.Concat(j.removedClaims(), j.modelOnlyClaims(), j.survivors(), j.debtLimits(a))
	reasons := append([]string{}, slices.Concat(j.unproved(status), j.lowGrades(), j.noControl(status), standing)...)
	gate := record.Gate{Pass: len(reasons) == 0, Reasons: reasons}
	if !gate.Pass && status != record.Failed {
		gate.Waived = j.waiveAll != nil || j.allWaived() && len(standing) == 0
	}
	return gate
}

func (j *judge) allWaived() bool {
	return len(j.items) > 0 && len(j.with(record.ObligationWaived)) == len(j.items)
}

func (j *judge) unproved(status record.Status) []string {
	open := append(j.with(record.ObligationInconclusive), j.with(record.ObligationUnjudged)...)
	switch {
	case status == record.Failed:
		return []string{fmt.Sprintf("%s failed: mend the code, or the claim if that is what is wrong", list(ids(j.with(record.ObligationFailed))))}
	case status != record.Inconclusive:
		return nil
	case len(open) > 0:
		return []string{fmt.Sprintf("nothing was established for %s: mend the proof, or have a reviewer defer or waive it", list(ids(open)))}
	case j.allWaived():
		return []string{"every obligation is waived: only a proof passes the gate"}
	default:
		return []string{"nothing was proved: add a test or a claim, or have a reviewer waive all"}
	}
}

func (j *judge) lowGrades() []string {
	var reasons []string
	for _, it := range j.items {
		if it.cause == lowGrade {
			reasons = append(reasons, fmt.Sprintf("%s by %s (%s, and min_grade is %s): observe the effect itself, with an http, exec or sql step",
				record.TermLowGrade, it.ID, *it.Grade, j.run.Header.Policy.MinGrade))
		}
	}
	return reasons
}

func (j *judge) noControl(status record.Status) []string {
	excused := j.first(func(it *item) bool {
		return it.is(record.ObligationDischarged) && (it.control || it.ob.OverGuards)
	})
	// Where an obligation is still open, that is the thing to mend.
	if excused != nil || !j.run.Header.Policy.RequireNegativeControl || status == record.Failed ||
		status == record.Inconclusive && j.first(func(it *item) bool { return it.cause == vacuous || it.cause == unproving }) == nil {
		return nil
	}
	return []string{record.TermNoControl.With("add an obligation or a test that fails on BASE, or a policy rule that expects no change in behaviour")}
}

func (j *judge) removedClaims() []string {
	var reasons []string
	for _, c := range j.run.Claims {
		if c.Removed {
			reasons = append(reasons, fmt.Sprintf("%s (%s: %q): restore it, or have a reviewer waive all", record.TermClaimRemoved, c.Path, c.Sentence))
		}
	}
	return reasons
}

func (j *judge) modelOnlyClaims() []string {
	var reasons []string
	for _, c := range j.run.Claims {
		if c.ModelOnly && j.run.Header.Policy.ModelOnlyClaims != "allow" &&
			j.first(func(it *item) bool { return it.Claim == c.ID && !it.is(record.ObligationWaived) }) != nil {
			reasons = append(reasons, fmt.Sprintf("%s (%q): commit it under %s, or set model_only_claims: allow", record.TermModelOnly, c.Sentence, config.ClaimsDir))
		}
	}
	return reasons
}

func (j *judge) debtLimits(a account) []string {
	// Debt that is past its limits could otherwise only be paid all at once.
	if len(a.paid) > 0 && len(a.added) == 0 {
		return nil
	}
	var reasons []string
	limits := j.run.Header.Policy.Debt
	if len(a.open) > limits.MaxOpen {
		reasons = append(reasons, fmt.Sprintf("too much debt (%d open, and debt.max_open is %d): prove some of what `certus debt` lists", len(a.open), limits.MaxOpen))
	}
	for _, d := range a.open {
		if age := j.run.Header.Started.Sub(d.Since); age > time.Duration(limits.MaxAge) {
			reasons = append(reasons, fmt.Sprintf("debt too old (%s, and debt.max_age is %s): prove %q under the feature %s",
				Span(age), Span(time.Duration(limits.MaxAge)), d.Statement, d.Feature))
		}
	}
	return reasons
}
