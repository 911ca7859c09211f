package verdict

import (
	"slices"

	"certus/engine/record"
)

// heading is a lasting name for some causes, with what it means.
type heading struct {
	name   record.Cause
	words  string
	causes []cause
}

const (
	heldByFailure record.Cause = "failed"
	// heldByPolicy is for a proved change whose gate has a reason outstanding.
	heldByPolicy record.Cause = "policy"
)

var headings = []heading{
	{heldByFailure, "a test or claim fails", []cause{refuted}},
	{record.HeldByDifference, "an input is answered differently, and no test says so", []cause{differs}},
	{record.HeldUnexecuted, "a changed statement never ran", []cause{unexecuted}},
	{record.HeldBySurvivor, "the tests would not notice a mistake in a changed statement", []cause{survives}},
	{"checks_nothing", "the new tests check nothing of the new code", []cause{checksNothing}},
	{"weakened_test", "an old test may ask less than it did", []cause{weakened, loosened}},
	{"removes_code", "code is taken away that no test misses", []cause{removes}},
	{"edits_certus", "the change edits .certus", []cause{reconfigures}},
	{"not_mutated", "not every mutant could be tried", []cause{unmutated}},
	{"not_searched", "BASE and HEAD could not be compared on new inputs", []cause{unsearched}},
	{"no_guard", "no test or standing claim guards the change", []cause{unguarded}},
	{"holds_on_base", "the tests or claims hold without the change too", []cause{vacuous}},
	{"no_proving_test", "the tests that fail on BASE run none of the change", []cause{unproving}},
	{"unsteady", "the runs of a test or claim disagree", []cause{unsteady}},
	{"evidence_missing", "a test or claim gave no answer", []cause{missing, asymmetric}},
	{"not_supplied", "part of the checkout is missing", []cause{lacking}},
	{"invalid_claim", "a claim file is invalid", []cause{invalid}},
	{"no_oracle", "no oracle could be built", []cause{refused}},
	{"draft_refuted", "HEAD refutes a model's draft", []cause{draftRefuted}},
	{"low_grade", "the evidence is under min_grade", []cause{lowGrade}},
	{"nothing_proved", "the change has no test or claim of its own", []cause{none}},
	{heldByPolicy, "the change is proved, and the gate has a further reason", nil},
}

func (c cause) name() record.Cause {
	return headings[slices.IndexFunc(headings, func(h heading) bool { return slices.Contains(h.causes, c) })].name
}

// Explain words a cause.
func Explain(name record.Cause) string {
	if i := slices.IndexFunc(headings, func(h heading) bool { return h.name == name }); i >= 0 {
		return headings[i].words
	}
	return string(name)
}

// heldFor names the first thing that holds the merge, or is "" if nothing does.
// Stored verdicts of earlier editions name none.
func (j *judge) heldFor(v record.Verdict) record.Cause {
	worst := j.worst().cause
	switch {
	case j.run.Header.Rules <= record.ByExperiment, v.Gate.Pass, v.Gate.Waived, v.Status == record.Blocked:
		return ""
	case Verified(v):
		return heldByPolicy
	case worst == none && (j.asymmetry != "" || !booted(j.run)):
		return missing.name()
	}
	return worst.name()
}
