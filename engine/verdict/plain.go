package verdict

import (
	"cmp"
	"strings"

	"certus/engine/record"
)

// Reasons and statuses keep the specification's terms, which programs match.
// What a person reads puts these words first.

var glosses = map[record.Term]string{
	record.TermVacuous:      "also passes without your change",
	record.TermUnexecuted:   "some changed lines never ran",
	record.TermDeterminism:  "differs from run to run",
	record.TermRefused:      "Certus found no way to check it",
	record.TermMissing:      "no answer was recorded",
	record.TermAsymmetry:    "the two machines were not set up alike",
	record.TermNoControl:    "nothing fails without your change",
	record.TermLowGrade:     "the evidence is too indirect",
	record.TermModelOnly:    "only a model has claimed this",
	record.TermClaimRemoved: "a claim that guarded later changes is gone",
	record.TermSurvivors:    "the tests miss a deliberate fault",
}

// termOf returns the term that opens a reason, or "".
func termOf(reason string) record.Term {
	for term := range glosses {
		if term.Opens(reason) {
			return term
		}
	}
	return ""
}

// Plainly puts plain words before the specification's term that starts a reason.
func Plainly(reason string) string {
	term := termOf(reason)
	if term == "" {
		return reason
	}
	spelt := string(term)
	if term == record.TermDeterminism { // Its count belongs to it.
		spelt, _, _ = strings.Cut(reason, ":")
	}
	return glosses[term] + " (" + spelt + ")" + reason[len(spelt):]
}

// Under words a reason that stands under a verdict's headline, and does not repeat what that says.
func Under(headline, reason string) string {
	if reason == "" || !strings.Contains(headline, strings.TrimRight(reason, ". \n")) {
		return Plainly(reason)
	}
	return cmp.Or(glosses[termOf(reason)], "see above")
}

// Word is the plain word for an obligation's status or a reading's outcome. Any other name stays as it is.
func Word[T ~string](term T) string {
	switch string(term) {
	case string(record.ObligationDischarged):
		return "proved"
	case string(record.ObligationUnjudged):
		return "not judged"
	case string(record.Satisfied):
		return "passes"
	case string(record.Refuted):
		return "fails"
	}
	return string(term)
}

// DoubtfulGuards says, a sentence each, which guards tell nothing of the change.
// One that stops the run is left out, since it is among the obligations.
func DoubtfulGuards(v record.Verdict) (sentences []string) {
	stops := map[string]bool{}
	for _, j := range v.Obligations {
		stops[j.ID] = true
	}
	for _, g := range v.Guards {
		words := map[string]string{
			record.GuardFlaky: " is flaky: ", record.GuardUnread: " gave no answer: ", record.GuardStale: " was failing already: ",
		}[g.Result]
		if words != "" && !stops[g.ID] {
			sentences = append(sentences, g.ID+words+g.Reason)
		}
	}
	return sentences
}
