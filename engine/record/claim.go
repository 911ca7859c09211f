package record

import "certus/config"

// Source says where a claim came from.
type Source string

// The sources. Standing claims and BASE's tests are guards.
const (
	Declared  Source = "declared"
	FromTests Source = "tests"
	FromRule  Source = "rule"
	Drafted   Source = "drafted"
	Standing  Source = "standing"
	BaseTests Source = "base_tests"
	// ClaimsNothing is the claim that a change keeps behaviour, which it is given for making no other.
	ClaimsNothing Source = "unclaimed"
)

// Claim is a claim as it was planned. An experiment records it again, with the
// same ID and a higher Round, and only the last round is judged.
type Claim struct {
	ID       string `json:"id"`
	Round    int    `json:"round,omitempty"`
	Source   Source `json:"source"`
	Sentence string `json:"sentence"`
	Feature  string `json:"feature,omitempty"`
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	// ModelOnly says that a model drafted both the sentence and the plan.
	ModelOnly bool `json:"model_only,omitempty"`
	// Removed marks a standing claim that the change deletes. It is not run.
	Removed bool `json:"removed,omitempty"`
	// Control is the commit that stands in for BASE, for a claim that pays debt.
	Control string `json:"control,omitempty"`
	// Experiment is set for a claim that runs the repository's tests.
	Experiment Experiment `json:"experiment,omitempty"`
	// Runs is how many trials an experiment starts with, if more than one.
	Runs int `json:"runs,omitempty"`
	// PartOf names the guard whose tests this claim runs, some or all.
	PartOf string `json:"part_of,omitempty"`
	// Overlay lists the paths that both twins get as HEAD has them, or as BASE does
	// where the experiment says so. One that this side lacks is removed from both.
	Overlay []string `json:"overlay,omitempty"`
	// Settings lists the files of which they get only the test runners' part.
	Settings []string `json:"settings,omitempty"`
	// Grafts lists the source files of which they get only the tests.
	Grafts []string `json:"grafts,omitempty"`
	// Shared lists the change's edits that reach BASE's twin too, for a claim with
	// guards. With any, what that twin does is not simply what BASE did.
	Shared []string `json:"shared,omitempty"`
	// Inputs are files that Certus made for the plan, by workspace path.
	Inputs map[string]Blob `json:"inputs,omitempty"`
	// Listing is what BASE performs in place of the plan, in a survey.
	Listing []config.Step `json:"listing,omitempty"`
	// Plan is empty for a claim with nothing to drive.
	Plan        []config.Step `json:"plan,omitempty"`
	Obligations []Obligation  `json:"obligations"`
}

// Obligation is one checkable part of a claim. Its ID is unique in the run.
type Obligation struct {
	config.Obligation
	// Guard marks what already held on BASE: it can fail a run, never pass one.
	Guard bool `json:"guard,omitempty"`
	// Invalid holds the problems of a claim file that could not be read.
	Invalid string `json:"invalid,omitempty"`
	// Tests is set when a test runner's report is the evidence.
	Tests *TestSelection `json:"tests,omitempty"`
	// OverGuards marks a policy rule's obligation: that every guard still holds.
	OverGuards bool `json:"over_guards,omitempty"`
	// Unclaimed is set for the obligation of a change that claims nothing, which asks more than that.
	Unclaimed *Unclaimed `json:"unclaimed,omitempty"`
}
