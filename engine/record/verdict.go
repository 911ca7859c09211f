package record

import (
	"slices"

	"certus/config"
	"certus/sandbox/lifecycle"
)

// Status is a run's verdict.
type Status string

// The five statuses.
const (
	Verified         Status = "VERIFIED"
	VerifiedWithDebt Status = "VERIFIED_WITH_DEBT"
	Failed           Status = "FAILED"
	Inconclusive     Status = "INCONCLUSIVE"
	Blocked          Status = "BLOCKED"
)

// ObligationStatus is how one obligation ended.
type ObligationStatus string

// The statuses of an obligation.
const (
	ObligationDischarged   ObligationStatus = "discharged"
	ObligationFailed       ObligationStatus = "failed"
	ObligationInconclusive ObligationStatus = "inconclusive"
	ObligationDeferred     ObligationStatus = "deferred"
	ObligationWaived       ObligationStatus = "waived"
	ObligationUnjudged     ObligationStatus = "unjudged"
)

// Trouble ranks a status for a reader. It is 0 unless the status holds a merge, and highest for a failure.
func (s ObligationStatus) Trouble() int {
	return 1 + slices.Index([]ObligationStatus{ObligationUnjudged, ObligationInconclusive, ObligationFailed}, s)
}

// Verdict is the judgement of a closed run. It is what `--json` prints.
type Verdict struct {
	Run       string               `json:"run"`
	Status    Status               `json:"status"`
	Isolation *lifecycle.Isolation `json:"isolation"`
	// Headline says what happened, and Next what to do about it.
	Headline string `json:"headline"`
	Next     string `json:"next,omitempty"`
	// HeldFor is the first thing that holds the merge, if anything does.
	HeldFor Cause `json:"held_for,omitempty"`
	// Unclaimed is set for a change that was taken to claim that it keeps behaviour.
	Unclaimed *Preservation `json:"unclaimed,omitempty"`
	// EvidenceRoot is nil for a run in which nothing was driven.
	EvidenceRoot *string       `json:"evidence_root"`
	PolicyDigest string        `json:"policy_digest"`
	Gate         Gate          `json:"gate"`
	Obligations  []Judgement   `json:"obligations"`
	Guards       []GuardResult `json:"guards,omitempty"`
	Unexecuted   []Node        `json:"unexecuted,omitempty"`
	Unmeasured   []string      `json:"unmeasured,omitempty"`
	// Mutants is nil if none were asked for.
	Mutants *MutantReport `json:"mutants,omitempty"`
	// Search is nil unless the change claims nothing and edits a statement.
	Search *Search `json:"search,omitempty"`
	// Debt is what stays owed under the run's feature keys, its own deferrals
	// included, and Paid the open debt that it proved. Both count once it merges.
	Debt []Debt `json:"debt,omitempty"`
	Paid []Debt `json:"paid,omitempty"`
	// Rulings holds those that took effect.
	Rulings     []Ruling               `json:"rulings,omitempty"`
	BootFailure *lifecycle.BootFailure `json:"boot_failure"`
	// BrokeBoot says, in words, that the change itself caused a block.
	BrokeBoot string    `json:"broke_boot,omitempty"`
	Findings  []Finding `json:"findings"`
	Timings   Timings   `json:"timings"`
}

// Gate says whether policy lets the change merge.
type Gate struct {
	Pass bool `json:"pass"`
	// Reasons each say what would clear them.
	Reasons []string `json:"reasons"`
	// Waived lets the merge proceed without proof, while Pass stays false.
	Waived bool `json:"waived,omitempty"`
}

// Judgement is the status of one obligation, or of a guard that broke or went unchecked.
type Judgement struct {
	ID     string           `json:"id"`
	Claim  string           `json:"claim"`
	Status ObligationStatus `json:"status"`
	Grade  *config.Grade    `json:"grade"`
	Rung   *config.Rung     `json:"rung"`
	Reason string           `json:"reason"`
	Path   string           `json:"path,omitempty"`
	Line   int              `json:"line,omitempty"`
	Guard  bool             `json:"guard,omitempty"`
	// Base and Head are the readings that best explain the status.
	Base *Reading `json:"base,omitempty"`
	Head *Reading `json:"head,omitempty"`
}

// The results of a guard. GuardStale did not hold on BASE either. GuardPaid and
// GuardOwed are for a standing obligation that is open debt, and was tried again.
const (
	GuardHeld   = "held"
	GuardBroken = "broken"
	GuardFlaky  = "flaky"
	GuardUnread = "unread"
	GuardStale  = "stale"
	GuardPaid   = "paid"
	GuardOwed   = "owed"
)

// GuardResult is how a guard fared.
type GuardResult struct {
	ID     string `json:"id"`
	Claim  string `json:"claim"`
	Result string `json:"result"`
	Reason string `json:"reason,omitempty"`
	// Scope says how many of its tests ran and why, under `guards: affected`.
	Scope string `json:"scope,omitempty"`
}
