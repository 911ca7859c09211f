package record

import (
	"fmt"
	"strings"
)

// Term opens a reason. Reasons are signed and stored as text, which other programs
// match, so a term never changes. Whatever writes or reads one uses these names.
type Term string

// The terms of an obligation's reason, and then of the gate's.
const (
	TermVacuous     Term = "plan does not exercise the change"
	TermUnexecuted  Term = "changed nodes not executed"
	TermDeterminism Term = "determinism"
	TermRefused     Term = "synthesis refused"
	TermMissing     Term = "evidence missing"
	TermAsymmetry   Term = "twins provisioned differently"

	TermNoControl    Term = "negative control not demonstrated"
	TermLowGrade     Term = "minimum grade not met"
	TermModelOnly    Term = "model-only claim"
	TermClaimRemoved Term = "standing claim removed"
	TermSurvivors    Term = "mutants survived"
)

// With makes a reason of the term and what it is about.
func (t Term) With(detail string) string { return string(t) + ": " + detail }

// Opens reports whether a reason starts with the term.
func (t Term) Opens(reason string) bool { return strings.HasPrefix(reason, string(t)) }

// Determinism is the reason for repeats of which only some agree.
func Determinism(agreeing, repeats int) string {
	return fmt.Sprintf("%s %d/%d", TermDeterminism, agreeing, repeats)
}
